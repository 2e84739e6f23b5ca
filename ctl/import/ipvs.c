// SPDX-License-Identifier: GPL-2.0
/* From IPVS's virtual services to ours. */
#include "import/ipvs.h"

#include <stdarg.h>
#include <stdlib.h>
#include "base/file.h"
#include "base/units.h"
#include "state/codec.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LARGEST_FILE = 64 << 20 };

struct import {
	json_t *losses;
	json_t *by_label; /* each a service, or null for one that is left out */
	json_t *servers;  /* a set of "LABEL ADDRESS" */
	json_t *emptied;  /* a set of the labels that have lost a real server */

	/* Of the rule at hand. */
	struct ipvs_rule rule;
	struct listener listener;
	struct address_text label;
};

static PRINTF(2, 3) void lose(struct import *import, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	json_array_append_new(import->losses, json_sprintf("%s: %s", import->label.s, text));
}

/* Port 0 is every port, which only ipvsadm writes that way. */
static int parse_address(const char *text, struct endpoint *endpoint)
{
	AUTOFREE char *copy = xstrdup(text);
	char *port = strrchr(copy, ':');

	if (port && !strcmp(port, ":0"))
		*port = '\0';
	if (endpoint_parse(copy, endpoint))
		return fail(
			"'%.80s' is not a numeric address and port; save with `ipvsadm-save -n`",
			text);
	return 0;
}

static int name_service(struct import *import)
{
	const char *const *fields = import->rule.fields;
	const char *address = fields[IPVS_TCP] ?: fields[IPVS_UDP];
	struct endpoint endpoint;

	import->listener = (struct listener){};
	if (!address) {
		snprintf(import->label.s, sizeof(import->label.s), "%s %s%s",
			 fields[IPVS_MARK] ? "fwmark" : "sctp",
			 fields[IPVS_MARK] ?: fields[IPVS_SCTP],
			 fields[IPVS_MARK_IPV6] ? " (IPv6)" : "");
		return 0;
	}
	if (parse_address(address, &endpoint))
		return -1;
	import->listener = (struct listener){ endpoint.address, endpoint.port,
					      fields[IPVS_TCP] ? IPPROTO_TCP : IPPROTO_UDP };
	import->label = listener_text(&import->listener);
	return 0;
}

static bool is_among(const char *word, const char *const *list)
{
	while (*list && strcmp(*list, word) != 0)
		list++;
	return *list;
}

static const char *choose_hash(struct import *import)
{
	const char *const *fields = import->rule.fields;
	const char *scheduler = fields[IPVS_SCHEDULER] ?: "wlc";
	const char *flags = fields[IPVS_SCHEDULER_FLAGS] ?: "";
	bool hashes = is_among(scheduler, (const char *const[]){ "sh", "mh", NULL });
	bool takes_turns = is_among(scheduler, (const char *const[]){ "rr", "wrr", NULL });
	bool by_packet =
		fields[IPVS_ONE_PACKET] && fields[IPVS_UDP] && !hashes && !fields[IPVS_PERSISTENT];
	const char *hash = "flow";

	if (fields[IPVS_PERSISTENT] ||
	    (hashes && !strstr(flags, "-port") && !strstr(flags, "flag-2")))
		hash = "source";
	else if (by_packet)
		hash = "round-robin";
	if (!hashes && !(takes_turns && by_packet))
		lose(import, "scheduler %.20s becomes `hash: %s`, which goes by weight alone",
		     scheduler, hash);
	return hash;
}

static json_t *service_name(const struct listener *listener)
{
	struct address_text address = ip_text(&listener->address);

	for (char *colon = address.s; (colon = strchr(colon, ':'));)
		*colon = '_';
	return json_sprintf("%s-%s-%s%.0u", listener->protocol == IPPROTO_TCP ? "tcp" : "udp",
			    address.s, listener->port ? "" : "all", listener->port);
}

/* In seconds. Without a number, ipvsadm sets 360. */
static int add_persistence(json_t *service, const char *seconds)
{
	int64_t timeout_ms;

	if (duration_parse(*seconds ? seconds : "360", &timeout_ms))
		return fail_within("--persistent");
	return json_object_set_new(service, "affinity-timeout",
				   json_string(duration_text(timeout_ms).s));
}

static int add_service(struct import *import)
{
	const char *const *fields = import->rule.fields;
	json_t *service = json_null();

	if (json_object_get(import->by_label, import->label.s))
		return fail("%s is added twice", import->label.s);
	if (fields[IPVS_MARK]) {
		lose(import,
		     "left out: XDP runs before marks are set; list its addresses under `listen`");
	} else if (fields[IPVS_SCTP]) {
		lose(import, "left out: only TCP and UDP are balanced");
	} else {
		service = json_pack("{so ss ss}", "name", service_name(&import->listener), "listen",
				    import->label.s, "hash", choose_hash(import));
		if (fields[IPVS_PERSISTENT] && add_persistence(service, fields[IPVS_PERSISTENT])) {
			json_decref(service);
			return -1;
		}
		json_object_set_new(service, "backends", json_array());
		if (fields[IPVS_NETMASK])
			lose(import,
			     "the persistence netmask %.40s is dropped: each address is hashed alone",
			     fields[IPVS_NETMASK]);
		if (fields[IPVS_ENGINE])
			lose(import, "the persistence engine %.20s is dropped",
			     fields[IPVS_ENGINE]);
	}
	return json_object_set_new_nocheck(import->by_label, import->label.s, service);
}

static bool is_loopback(const struct slotlb_ip *ip)
{
	if (ip_is_v4(ip))
		return *(const uint8_t *)ip_bytes(ip) == IN_LOOPBACKNET;
	return !memcmp(ip, &in6addr_loopback, sizeof(*ip));
}

/* The way that the rule's real server is reached, as settings of a service. */
static json_t *forwarding_of(const char *const *fields, const struct endpoint *server)
{
	/* A fallback on the director itself works whichever way the others go. */
	if (is_loopback(&server->address))
		return json_object();
	if (!fields[IPVS_TUNNEL])
		return json_pack("{ss}", "forward", "l2");
	if (strcmp(fields[IPVS_TUNNEL_TYPE] ?: "ipip", "gue") != 0)
		return json_pack("{ss}", "forward", "ipip");
	return json_pack("{ss ss*}", "forward", "gue", "gue-port", fields[IPVS_TUNNEL_PORT]);
}

static const char *obstacle(const struct import *import, const json_t *service,
			    const struct endpoint *server)
{
	const char *const *fields = import->rule.fields;
	json_auto_t *forwarding = forwarding_of(fields, server);
	const char *key;
	json_t *value;

	if (fields[IPVS_NAT])
		return "it uses NAT (masquerading), and here replies bypass the director";
	if (fields[IPVS_TUNNEL_TYPE] &&
	    !is_among(fields[IPVS_TUNNEL_TYPE], (const char *const[]){ "ipip", "gue", NULL }))
		return "its tunnel is GRE or of another type than ipip and gue";
	if (!ip_is_unicast(&server->address) ||
	    !ip_compare(&server->address, &import->listener.address))
		return "a backend needs a unicast address of its own";
	if (server->port && import->listener.port && server->port != import->listener.port)
		return "its port is not the service's, and ports are never rewritten";
	json_object_foreach(forwarding, key, value)
		if (json_object_get(service, "forward") &&
		    !json_equal(value, json_object_get(service, key)))
			return "it is reached in another way than the first, and a service has only one";
	return NULL;
}

static void note_server_losses(struct import *import, const char *server)
{
	const char *const *fields = import->rule.fields;

	if (strcmp(fields[IPVS_UPPER] ?: "0", "0") != 0 ||
	    strcmp(fields[IPVS_LOWER] ?: "0", "0") != 0)
		lose(import,
		     "the connection thresholds of %s are dropped: connections are not counted",
		     server);
	if (fields[IPVS_CHECKSUM] || fields[IPVS_REMOTE_CHECKSUM])
		lose(import, "the tunnel checksum of %s is dropped: outer UDP headers carry none",
		     server);
}

static int add_server(struct import *import)
{
	json_t *service = json_object_get(import->by_label, import->label.s);
	AUTOFREE char *key = NULL;
	struct endpoint server;
	uint64_t weight;
	const char *why;

	if (!service)
		return fail("no -A rule for %s comes before this one", import->label.s);
	if (parse_address(import->rule.fields[IPVS_SERVER], &server) ||
	    number_parse(import->rule.fields[IPVS_WEIGHT] ?: "1", 0, INT32_MAX, &weight))
		return -1;
	if (json_is_null(service))
		return 0;
	why = obstacle(import, service, &server);
	if (why) {
		lose(import, "real server %s is left out: %s", endpoint_text(&server).s, why);
		return json_object_set(import->emptied, import->label.s, json_true());
	}
	key = xasprintf("%s %s", import->label.s, ip_text(&server.address).s);
	if (json_object_get(import->servers, key))
		return fail("real server %s is added twice", endpoint_text(&server).s);
	json_object_set(import->servers, key, json_true());
	note_server_losses(import, ip_text(&server.address).s);
	json_object_update_new(service, forwarding_of(import->rule.fields, &server));
	return json_array_append_new(json_object_get(service, "backends"),
				     json_pack("{ss sI}", "address", ip_text(&server.address).s,
					       "weight", (json_int_t)weight));
}

static int read_line(struct import *import, char *line)
{
	int found;

	for (const unsigned char *c = (unsigned char *)line; *c && *c != '#'; c++)
		if (*c > '~')
			return fail("byte 0x%02x is not ASCII, as all of ipvsadm's output is", *c);
	found = ipvs_parse_rule(line, &import->rule);
	if (found <= 0)
		return found;
	if (name_service(import))
		return -1;
	return import->rule.fields[IPVS_ADD_SERVICE] ? add_service(import) : add_server(import);
}

static void fit_weights(struct import *import, const json_t *backends)
{
	json_int_t most = 0, divisor;
	json_t *backend;
	size_t i;

	json_array_foreach(backends, i, backend)
		most = MAX(most, json_integer_value(json_object_get(backend, "weight")));
	divisor = DIV_ROUND_UP(most, UINT16_MAX);
	if (divisor <= 1)
		return;
	lose(import, "weights are divided by %lld, to be at most %d", divisor, UINT16_MAX);
	json_array_foreach(backends, i, backend) {
		json_t *weight = json_object_get(backend, "weight");

		json_integer_set(weight, DIV_ROUND_UP(json_integer_value(weight), divisor));
	}
}

static void keep_if_valid(struct import *import, json_t *services, json_t *service)
{
	CLEANUP(service_free_indirect) struct service *valid = service_decode(service, FORM_CONFIG);

	if (valid)
		json_array_append(services, service);
	else
		lose(import, "left out: %s", failure());
}

/* A service with none of its servers would take its packets from IPVS, only to drop them. */
static void collect(struct import *import, json_t *services)
{
	const char *label;
	json_t *service;

	json_object_foreach(import->by_label, label, service) {
		const json_t *backends = json_object_get(service, "backends");

		snprintf(import->label.s, sizeof(import->label.s), "%s", label);
		fit_weights(import, backends);
		if (!json_array_size(backends) && json_object_get(import->emptied, label))
			lose(import, "left out: none of its real servers can be carried over");
		else if (backends)
			keep_if_valid(import, services, service);
	}
}

int ipvs_import(const char *path, json_t *services, json_t *losses)
{
	json_auto_t *by_label = json_object(), *servers = json_object(), *emptied = json_object();
	struct import import = { losses, by_label, servers, .emptied = emptied };
	CLEANUP(buffer_free) struct buffer text = {};
	size_t number = 0;
	const char *ending;
	char *rest;

	if (file_read(path, LARGEST_FILE, &text))
		return -1;
	rest = text.size ? text.data : NULL;
	if (rest && strlen(rest) != text.size)
		return fail("%s has NUL bytes; if it is UTF-16, save it as UTF-8", path);
	if (rest && !strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		rest += strlen(BYTE_ORDER_MARK);
	ending = rest && strchr(rest, '\n') ? "\n" : "\r";
	for (char *line; (line = strsep(&rest, ending));) {
		number++;
		if (read_line(&import, line))
			return fail_within("%s:%zu", path, number);
	}
	if (!json_object_size(by_label))
		return fail("%s has no virtual service; is it the output of `ipvsadm-save -n`?",
			    path);
	collect(&import, services);
	return 0;
}
