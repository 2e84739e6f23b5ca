// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include "backend/setup.h"
#include "base/file.h"

#define RECORD_DIR "/run/slotlb"

enum { MAX_RECORD_SIZE = 16 << 20 };

static struct setup_address *find_address(const struct setup *setup, const struct slotlb_ip *ip)
{
	for (size_t i = 0; i < setup->address_count; i++)
		if (!ip_compare(&setup->addresses[i].ip, ip))
			return &setup->addresses[i];
	return NULL;
}

static struct prefix *find_peer(const struct setup *setup, const struct prefix *wanted)
{
	for (size_t i = 0; i < setup->peers.count; i++) {
		struct prefix *peer = &setup->peers.items[i];

		if (peer->length == wanted->length && !ip_compare(&peer->address, &wanted->address))
			return peer;
	}
	return NULL;
}

void setup_add_address(struct setup *setup, const struct slotlb_ip *ip, enum forward forward)
{
	struct setup_address *address = find_address(setup, ip);

	if (!address)
		address = APPEND(setup->addresses, setup->address_count);
	*address = (struct setup_address){ *ip, forward };
}

void setup_add_peer(struct setup *setup, const struct prefix *peer)
{
	if (!find_peer(setup, peer))
		*APPEND(setup->peers.items, setup->peers.count) = *peer;
}

void setup_merge(struct setup *setup, const struct setup *more)
{
	for (size_t i = 0; i < more->address_count; i++)
		setup_add_address(setup, &more->addresses[i].ip, more->addresses[i].forward);
	for (size_t i = 0; i < more->peers.count; i++)
		setup_add_peer(setup, &more->peers.items[i]);
	if (more->gue_port)
		setup->gue_port = more->gue_port;
}

void setup_adopt_modes(struct setup *setup, const struct setup *other)
{
	for (size_t i = 0; i < setup->address_count; i++) {
		const struct setup_address *known = find_address(other, &setup->addresses[i].ip);

		if (known)
			setup->addresses[i].forward = known->forward;
	}
}

int setup_subtract(struct setup *setup, const struct setup *less)
{
	for (size_t i = 0; i < less->address_count; i++) {
		struct setup_address *address = find_address(setup, &less->addresses[i].ip);

		if (!address)
			return fail("'%s' is not set up here", ip_text(&less->addresses[i].ip).s);
		*address = setup->addresses[--setup->address_count];
	}
	for (size_t i = 0; i < less->peers.count; i++) {
		struct prefix *peer = find_peer(setup, &less->peers.items[i]);

		if (!peer)
			return fail("'%s' is not a peer", prefix_text(&less->peers.items[i]).s);
		*peer = setup->peers.items[--setup->peers.count];
	}
	return 0;
}

bool setup_uses(const struct setup *setup, enum forward forward)
{
	for (size_t i = 0; i < setup->address_count; i++)
		if (setup->addresses[i].forward == forward)
			return true;
	return false;
}

int setup_check_size(const struct setup *setup)
{
	if (MAX(setup->address_count, setup->peers.count) > SLOTLB_MAX_PREFIXES)
		return fail("a backend takes at most %d service addresses and as many peers",
			    SLOTLB_MAX_PREFIXES);
	return 0;
}

int setup_validate(const struct setup *setup)
{
	if (setup_check_size(setup))
		return -1;
	if (setup_uses(setup, FORWARD_GUE) && !setup->peers.count)
		return fail(
			"gue accepts packets only from peers: name the directors and the other backends with --peer PREFIX");
	return 0;
}

int setup_parse_forward(const char *text, enum forward *forward)
{
	for (*forward = FORWARD_L2; *forward <= FORWARD_GUE; ++*forward)
		if (!strcmp(text, forward_names[*forward]))
			return 0;
	return fail("'%s' is not a forwarding mode: use l2, ipip or gue", text);
}

json_t *prefixes_json(const struct prefixes *prefixes)
{
	json_t *list = json_array();

	for (size_t i = 0; i < prefixes->count; i++)
		json_array_append_new(list, json_string(prefix_text(&prefixes->items[i]).s));
	return list;
}

json_t *setup_addresses_json(const struct setup *setup)
{
	json_t *addresses = json_array();

	for (size_t i = 0; i < setup->address_count; i++)
		json_array_append_new(addresses,
				      json_pack("{ss ss}", "address",
						ip_text(&setup->addresses[i].ip).s, "forward",
						forward_names[setup->addresses[i].forward]));
	return addresses;
}

static int setup_from_json(struct setup *setup, json_t *json)
{
	json_t *addresses, *peers, *item;
	json_error_t error;
	size_t i;
	int port;

	if (json_unpack_ex(json, &error, 0, "{so so si}", "addresses", &addresses, "peers", &peers,
			   "gue_port", &port))
		return fail("%s", error.text);
	setup->gue_port = port;
	json_array_foreach(addresses, i, item) {
		struct setup_address *address = APPEND(setup->addresses, setup->address_count);
		const char *ip, *forward;

		if (json_unpack_ex(item, &error, 0, "{ss ss}", "address", &ip, "forward", &forward))
			return fail("%s", error.text);
		if (ip_parse(ip, &address->ip) || setup_parse_forward(forward, &address->forward))
			return -1;
	}
	json_array_foreach(peers, i, item)
		if (prefix_parse(json_string_value(item) ?: "",
				 APPEND(setup->peers.items, setup->peers.count)))
			return -1;
	return 0;
}

void setup_free(struct setup *setup)
{
	free(setup->addresses);
	free(setup->peers.items);
	*setup = (struct setup){};
}

/* Together, the boot's id and the namespace's cookie are never used again. */
static char *record_path(const char *directory)
{
	CLEANUP(close_indirect) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	CLEANUP(buffer_free) struct buffer boot = {};
	uint64_t cookie;
	socklen_t size = sizeof(cookie);

	if (getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size)) {
		(void)fail_errno(errno, "cannot identify this network namespace");
		return NULL;
	}
	if (file_read("/proc/sys/kernel/random/boot_id", MAX_RECORD_SIZE, &boot))
		return NULL;
	return xasprintf("%s/backend-%.8s-%" PRIu64 ".json", directory, boot.data, cookie);
}

static int record_parse(struct setup_record *record, const struct buffer *text)
{
	json_error_t error;
	json_t *json = json_loadb(text->data ?: "", text->size, 0, &error);
	int result = json ? setup_from_json(&record->setup, json) : fail("%s", error.text);

	json_object_update(record->changes, json_object_get(json, "changes"));
	json_decref(json);
	return result;
}

int setup_record_open(struct setup_record *record, bool writing)
{
	const char *given = secure_getenv("SLOTLB_STATE_DIR");
	const char *directory = given && *given ? given : RECORD_DIR;
	AUTOFREE char *lock_path = xasprintf("%s/backend.lock", directory);
	CLEANUP(buffer_free) struct buffer text = {};

	*record = (struct setup_record){ .changes = json_object(), .lock = -1 };
	record->path = record_path(directory);
	if (!record->path)
		return -1;
	if (writing && (record->lock = file_lock(lock_path)) < 0)
		return -1;
	if (file_read(record->path, MAX_RECORD_SIZE, &text))
		return errno == ENOENT ? 0 : -1;
	if (record_parse(record, &text))
		return fail_within("'%s' is damaged; remove it to start afresh", record->path);
	return 0;
}

int setup_record_save(const struct setup_record *record)
{
	const struct setup *setup = &record->setup;
	AUTOFREE char *text = NULL;
	json_t *json;

	if (!setup->address_count && !json_object_size(record->changes)) {
		if (unlink(record->path) && errno != ENOENT)
			return fail_errno(errno, "cannot remove '%s'", record->path);
		return 0;
	}
	json = json_pack("{so so si sO}", "addresses", setup_addresses_json(setup), "peers",
			 prefixes_json(&setup->peers), "gue_port", setup->gue_port, "changes",
			 record->changes);
	text = json_dumps(json, JSON_INDENT(1));
	json_decref(json);
	return text ? file_replace(record->path, text, strlen(text)) : fail("out of memory");
}

void setup_record_close(struct setup_record *record)
{
	setup_free(&record->setup);
	json_decref(record->changes);
	free(record->path);
	close_indirect(&record->lock);
}
