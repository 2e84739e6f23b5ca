// SPDX-License-Identifier: LGPL-2.1
/* The defaults of placement, and the combinations of settings that make no sense. */
#include <inttypes.h>
#include <stdlib.h>
#include "state/shard_map.h"
#include "state/shard_part.h"

enum placement shard_default_placement(const struct service *service)
{
	if (service->hash == HASH_REDIS)
		return PLACEMENT_SLOTS;
	if (service->hash == HASH_KAFKA || service->hash == HASH_SOLR)
		return PLACEMENT_MODULO;
	return PLACEMENT_RING;
}

int shard_complete(struct service *service)
{
	if (!service->shard.placement_given)
		service->shard.placement = shard_default_placement(service);
	if (service->hash == HASH_REDIS)
		service->default_slots = REDIS_SLOTS;
	else if (service->hash == HASH_SOLR)
		service->default_slots = service->shard.solr_end_count;
	else if (service->hash == HASH_KAFKA)
		service->default_slots = 0;
	return 0;
}

/* The first key of @table that @target sets, or NULL. */
static const char *first_set(const struct setting *table, const void *target)
{
	for (; table->key; table++) {
		json_auto_t *value = table->format(target);

		if (value)
			return table->key;
	}
	return NULL;
}

static int check_listening(const struct service *service)
{
	const char *key = first_set(shard_part.settings, service);

	if (service->shard.placement != PLACEMENT_RING)
		return fail(
			"placement '%s' is for a shard map, which has no 'listen'; flows are placed by 'ring'",
			placement_names[service->shard.placement]);
	for (size_t i = 0; !key && i < service->backend_count; i++) {
		const struct shard_backend *shard = &service->backends[i].shard;

		if (shard->zone || shard->lists_slots || shard->starts || shard->replicas ||
		    shard->promoted)
			key = first_set(shard_backend_settings, &service->backends[i]);
	}
	return key ? fail("'%s' is for a shard map, which has no 'listen'", key) : 0;
}

/* A map would ignore these, and they more likely mean that 'listen' was forgotten. */
static int check_no_packet_settings(const struct service *service)
{
	static const char *const keys[] = { "forward", "seed", "gue-port", "source" };
	const struct setting *const tables[] = { core_part.settings, NULL };
	json_auto_t *given = settings_format(tables, service, FORM_CONFIG);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (json_object_get(given, keys[i]))
			return fail("'%s' is for packets, so it needs 'listen'", keys[i]);
	return 0;
}

static int check_pair(const struct service *service)
{
	enum placement placement = service->shard.placement;
	const char *name = placement_names[placement];
	bool plain_ring = placement == PLACEMENT_RING && !service->shard.vnodes;

	if (service->hash == HASH_SOURCE)
		return fail("hash 'source' hashes a client's address, so it needs 'listen'");
	if (service->shard.vnodes && placement != PLACEMENT_RING)
		return fail("'vnodes' is for placement 'ring', not '%s'", name);
	if (service->shard.vnodes)
		name = "vnodes";
	if (service->hash == HASH_KETAMA && !plain_ring)
		return fail(
			"hash 'ketama' brings libmemcached's own ring, so its placement cannot be '%s'",
			name);
	if (service->hash == HASH_ROUND_ROBIN && !plain_ring)
		return fail(
			"hash 'round-robin' takes turns and ignores keys, so its placement cannot be '%s'",
			name);
	if (service->hash != HASH_FLOW && placement == PLACEMENT_RANGE)
		return fail(
			"placement 'range' keeps keys in order, which hash '%s' would scramble; leave 'hash' out",
			hash_names[service->hash]);
	if (service->shard.solr_ends && service->hash != HASH_SOLR)
		return fail("'hash-ranges' is for hash 'solr', not '%s'",
			    hash_names[service->hash]);
	return 0;
}

static int check_slot_count(const struct service *service)
{
	uint32_t slots = service->slots;
	uint32_t limit = service->hash == HASH_SOLR ? MAX_SOLR_SHARDS : MAX_MAP_SLOTS;

	if (!slots)
		return fail("hash '%s' needs 'slots': the number of %s", hash_names[service->hash],
			    service->hash == HASH_SOLR ? "shards" : "partitions");
	if (slots > limit)
		return fail("%u slots are over the limit of %u", slots, limit);
	if (slots == service->default_slots)
		return 0;
	if (service->hash == HASH_REDIS)
		return fail("hash 'redis' always has %d slots, not %u", REDIS_SLOTS, slots);
	if (service->hash == HASH_KETAMA)
		return fail("hash 'ketama' does not round to slots; leave out 'slots: %u'", slots);
	if (service->shard.placement == PLACEMENT_RANGE)
		return fail("placement 'range' has a slot for each 'start'; leave out 'slots: %u'",
			    slots);
	if (service->shard.solr_ends)
		return fail("'slots' is %u, but 'hash-ranges' lists %zu", slots,
			    service->shard.solr_end_count);
	return 0;
}

static int check_backend(const struct service *service, const struct backend *backend)
{
	const struct shard_backend *shard = &backend->shard;
	const char *placement = placement_names[service->shard.placement];
	bool known = !shard->promoted || !backend_compare(shard->promoted, backend);

	/* A drain is not part of the exported map, so clients would never see it. */
	if (backend->drained)
		return fail("a shard map has no drains; set its weight to 0");
	if (shard->lists_slots && service->shard.placement != PLACEMENT_SLOTS)
		return fail("its 'slots' are for placement 'slots', not '%s'", placement);
	if (shard->starts && service->shard.placement != PLACEMENT_RANGE)
		return fail("'start' is for placement 'range', not '%s'", placement);
	for (size_t i = 0; i < shard->replica_count; i++)
		known |= !shard_follows(backend, i);
	if (!known)
		return fail("its primary, '%s', is none of its replicas", shard->promoted->written);
	return 0;
}

static int check_servers_are_distinct(const struct service *service)
{
	AUTOFREE const struct backend **servers = NULL;
	size_t count = 0;

	for (size_t i = 0; i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];
		bool rejoined = false;

		/* A primary that was replaced may come back as a replica. */
		for (size_t j = 0; j < backend->shard.replica_count; j++) {
			*APPEND(servers, count) = &backend->shard.replicas[j];
			rejoined |= !backend_compare(&backend->shard.replicas[j], backend);
		}
		if (!rejoined || !backend->shard.promoted)
			*APPEND(servers, count) = backend;
	}
	if (count)
		qsort(servers, count, sizeof(void *), backend_compare_indirect);
	for (size_t i = 1; i < count; i++)
		if (!backend_compare(servers[i - 1], servers[i]))
			return fail("replica '%s' is listed twice, or is a backend too",
				    servers[i]->written);
	return 0;
}

static int check_backends(const struct service *service)
{
	uint64_t points = 0;

	for (size_t i = 0; i < service->backend_count; i++) {
		if (check_backend(service, &service->backends[i]))
			return fail_within("backend '%s'", service->backends[i].written);
		points += (uint64_t)service->backends[i].weight * service->shard.vnodes;
	}
	if (points > MAX_VIRTUAL_NODES)
		return fail("'vnodes' times the weights is %" PRIu64 ", over the limit of %d",
			    points, MAX_VIRTUAL_NODES);
	return check_servers_are_distinct(service);
}

int shard_validate(const struct service *service)
{
	if (service->listener_count)
		return check_listening(service);
	if (check_no_packet_settings(service) || check_pair(service) || check_slot_count(service) ||
	    check_backends(service))
		return -1;
	return shard_check_claims(service);
}
