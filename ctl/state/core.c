// SPDX-License-Identifier: LGPL-2.1
/* The settings that every service has. Stored state omits defaults, so they are fixed. */
#include <inttypes.h>
#include <xxhash.h>
#include "base/units.h"
#include "state/setting.h"

const char *const forward_names[] = { "l2", "ipip", "gue", NULL };
const char *const hash_names[] = { "flow",  "source", "round-robin", "redis",
				   "kafka", "solr",   "ketama",	     NULL };

static int add_listener(void *target, const char *text)
{
	struct service *service = target;
	struct listener listener;

	if (listener_parse(text, &listener))
		return -1;
	if (!ip_is_unicast(&listener.address))
		return fail("'%s' is not one unicast address; name the address that clients use",
			    text);
	if (service->listener_count == MAX_LISTENERS)
		return fail("a service can listen on at most %d addresses", MAX_LISTENERS);
	for (size_t i = 0; i < service->listener_count; i++)
		if (!listener_compare(&service->listeners[i], &listener))
			return fail("'%s' is listed twice", text);
	*APPEND(service->listeners, service->listener_count) = listener;
	return 0;
}

static int parse_listen(void *target, const json_t *value)
{
	return value_each_word(value, add_listener, target);
}

/* A list of one is written as its item. */
static json_t *shortest(json_t *list)
{
	json_t *result = json_incref(json_array_size(list) > 1 ? list : json_array_get(list, 0));

	json_decref(list);
	return result;
}

static json_t *format_listen(const void *target)
{
	const struct service *service = target;
	json_t *list = json_array();

	for (size_t i = 0; i < service->listener_count; i++)
		json_array_append_new(list, json_string(listener_text(&service->listeners[i]).s));
	return shortest(list);
}

static int parse_forward(void *target, const json_t *value)
{
	int index = value_choice(value, forward_names);

	((struct service *)target)->forward = MAX(index, 0);
	return MIN(index, 0);
}

static json_t *format_forward(const void *target)
{
	const struct service *service = target;

	return service->forward != FORWARD_L2 ? json_string(forward_names[service->forward]) : NULL;
}

static int parse_hash(void *target, const json_t *value)
{
	int index = value_choice(value, hash_names);

	((struct service *)target)->hash = MAX(index, 0);
	return MIN(index, 0);
}

static json_t *format_hash(const void *target)
{
	const struct service *service = target;

	return service->hash != HASH_FLOW ? json_string(hash_names[service->hash]) : NULL;
}

static int parse_slots(void *target, const json_t *value)
{
	struct service *service = target;

	return value_count(value, 1, service->listener_count ? MAX_SLOTS : MAX_MAP_SLOTS,
			   &service->slots);
}

static json_t *format_slots(const void *target)
{
	const struct service *service = target;

	return service->slots != service->default_slots ? json_integer(service->slots) : NULL;
}

static int parse_seed(void *target, const json_t *value)
{
	struct service *service = target;
	const char *text = value_text(value);

	if (text && number_parse(text, 0, UINT64_MAX, &service->seed))
		service->seed = XXH64(text, strlen(text), 0);
	return text ? 0 : -1;
}

static json_t *format_seed(const void *target)
{
	const struct service *service = target;

	return service->seed ? json_sprintf("0x%016" PRIx64, service->seed) : NULL;
}

static int parse_gue_port(void *target, const json_t *value)
{
	uint64_t port;

	if (value_number(value, 1, UINT16_MAX, &port))
		return -1;
	((struct service *)target)->gue_port = port;
	return 0;
}

static json_t *format_gue_port(const void *target)
{
	const struct service *service = target;

	return service->gue_port != DEFAULT_GUE_PORT ? json_integer(service->gue_port) : NULL;
}

static int add_source(void *target, const char *text)
{
	struct service *service = target;
	struct prefix prefix, *slot;

	if (prefix_parse(text, &prefix))
		return -1;
	if (!prefix.length || !ip_is_unicast(&prefix.address))
		return fail("'%s' holds addresses that cannot be a source", text);
	slot = &service->source[!ip_is_v4(&prefix.address)];
	if (slot->length)
		return fail("'%s' is the second prefix of its family; give one of each", text);
	*slot = prefix;
	return 0;
}

static int parse_source(void *target, const json_t *value)
{
	return value_each_word(value, add_source, target);
}

static json_t *format_source(const void *target)
{
	const struct service *service = target;
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(service->source); i++)
		if (service->source[i].length)
			json_array_append_new(list,
					      json_string(prefix_text(&service->source[i]).s));
	return shortest(list);
}

static const struct setting settings[] = {
	{ "listen", "ADDRESS:PORT/PROTO", "Where clients connect; a shard map has none",
	  .parse = parse_listen, .format = format_listen, .list = true },
	{ "forward", "MODE", "l2 (default), ipip or gue", .parse = parse_forward,
	  .format = format_forward },
	{ "hash", "HASH", "flow (default), source, round-robin; redis, kafka, solr, ketama",
	  .parse = parse_hash, .format = format_hash },
	{ "slots", "COUNT", "The size of the table (65536)", .parse = parse_slots,
	  .format = format_slots },
	{ "seed", "SECRET", "A number or a phrase that seeds the flow hash", .parse = parse_seed,
	  .format = format_seed, .verbatim = true },
	{ "gue-port", "PORT", "The backends' UDP port under gue (19523)", .parse = parse_gue_port,
	  .format = format_gue_port },
	{ "source", "PREFIX", "Outer sources, varied by flow (the director's address)",
	  .parse = parse_source, .format = format_source, .list = true },
	{},
};

struct service *service_new(void)
{
	struct service initial = {
		.default_slots = DEFAULT_SLOTS,
		.gue_port = DEFAULT_GUE_PORT,
		.idle_ms = TIMEOUT_UNSET,
		.udp_idle_ms = TIMEOUT_UNSET,
		.affinity_ms = TIMEOUT_UNSET,
		.drain_ms = TIMEOUT_UNSET,
	};

	return xmemdup(&initial, sizeof(initial));
}

const struct service_part core_part = {
	.settings = settings,
	.backend_settings = core_backend_settings,
};
