// SPDX-License-Identifier: LGPL-2.1
#include "state/shard_map.h"

#include <stdlib.h>
#include "placement/continuum.h"
#include "placement/deal.h"
#include "state/undecodable.h"

static const char *only_map_name(struct state *state)
{
	const char *name = NULL;

	for (size_t i = 0; i < state_count(state); i++) {
		const struct service *service = state_settings(state, i);

		if (state_can_listen(state, i))
			continue;
		if (!service)
			return NULL;
		if (name) {
			(void)fail("name one of its shard maps, such as '%s' or '%s'", name,
				   service->name);
			return NULL;
		}
		name = service->name;
	}
	if (!name)
		(void)fail("there is no shard map: a service without 'listen'");
	return name;
}

const struct service *shard_map_choose(struct state *state, const char *name)
{
	const struct service *service;

	name = name ? name : only_map_name(state);
	service = name ? state_lookup(state, name) : NULL;
	if (!service || !service->listener_count)
		return service;
	(void)fail("service '%s' has 'listen', so it is not a shard map", name);
	return NULL;
}

static void lay_ketama(const struct service *service, struct layout *layout)
{
	AUTOFREE struct host_text *hosts = xcalloc(service->backend_count, sizeof(*hosts));
	AUTOFREE struct ketama_server *servers = xcalloc(service->backend_count, sizeof(*servers));

	for (size_t i = 0; i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];

		hosts[i] = shard_host(backend);
		servers[i] = (struct ketama_server){ hosts[i].s, backend->port, backend->weight };
	}
	continuum_build_ketama(servers, service->backend_count, layout);
}

static void cut_slots(const struct service *service, struct layout *layout)
{
	static const enum scheme schemes[] = {
		[HASH_FLOW] = SCHEME_PLAIN,	   [HASH_SOURCE] = SCHEME_PLAIN,
		[HASH_ROUND_ROBIN] = SCHEME_TURNS, [HASH_REDIS] = SCHEME_REDIS,
		[HASH_KAFKA] = SCHEME_KAFKA,	   [HASH_SOLR] = SCHEME_SOLR,
	};

	layout_init(layout, schemes[service->hash], service->slots);
	if (layout->ends && service->shard.solr_ends)
		memcpy(layout->ends, service->shard.solr_ends, layout->count * sizeof(uint32_t));
	else if (layout->ends)
		key_solr_ends(layout->ends, layout->count);
	layout_finish(layout);
}

int shard_lay_out(const struct service *service, const struct shard_map *before,
		  struct layout *layout)
{
	size_t count = service->backend_count;
	AUTOFREE struct ring_member *members = xcalloc(count, sizeof(*members));

	if (service->hash == HASH_KETAMA) {
		lay_ketama(service, layout);
		return 0;
	}
	if (service->shard.placement == PLACEMENT_RANGE)
		return shard_lay_ranges(service, layout);

	for (size_t i = 0; i < count; i++) {
		const struct backend *backend = &service->backends[i];

		members[i].identity = ring_identity(&backend->address, backend->port);
		members[i].weight = shard_weight(backend);
	}
	cut_slots(service, layout);
	if (service->shard.placement == PLACEMENT_SLOTS)
		return shard_lay_slots(service, members, before, layout);
	if (service->shard.placement == PLACEMENT_MODULO)
		deal_modulo(members, count, layout->owners, layout->count);
	else if (service->hash == HASH_ROUND_ROBIN)
		layout->count = ring_build_turns(members, count, layout->owners, layout->count);
	else if (service->shard.vnodes)
		continuum_build(members, count, service->shard.vnodes, layout->owners,
				layout->count);
	else
		ring_build(members, count, layout->owners, layout->count);
	return 0;
}

static int follow_migration(struct shard_map *map, const struct migration *migration)
{
	if (shard_map_aim(map, migration->target))
		return -1;
	if (!map->aligned || migration->marked > map->layout.count || !shard_map_holds_data(map) ||
	    map->next.owners[0] == RING_NOBODY)
		return fail("its migration does not fit it: was one of them edited?");
	map->committed = migration->committed;
	map->marked = migration->marked;
	memcpy(map->layout.owners, map->next.owners, map->committed * sizeof(uint16_t));
	return 0;
}

int shard_map_init(struct shard_map *map, const struct service *service)
{
	const struct migration *migration = &service->shard.migration;

	*map = (struct shard_map){ .service = service };
	for (size_t i = 0; i < service->backend_count; i++)
		*APPEND(map->backends, map->backend_count) = &service->backends[i];
	if (shard_lay_out(service, NULL, &map->layout) ||
	    (migration->target && follow_migration(map, migration)))
		return fail_within("service '%s'", service->name);
	return 0;
}

static int compare_primaries(const void *a, const void *b)
{
	return backend_compare(shard_primary(*(const struct backend *const *)a),
			       shard_primary(*(const struct backend *const *)b));
}

/* Pairs the backends of the map and of its target that are still single and equal by @compare. */
static void pair_up(struct shard_map *map, bool *paired, comparison_fn_t compare)
{
	const struct service *target = map->target;
	AUTOFREE const struct backend **sorted = service_sorted_backends(target);

	qsort(sorted, target->backend_count, sizeof(void *), compare);
	for (size_t i = 0; i < map->backend_count; i++) {
		const struct backend **same = bsearch(
			&map->backends[i], sorted, target->backend_count, sizeof(void *), compare);

		if (paired[i] || !same || map->places[*same - target->backends] != RING_NOBODY)
			continue;
		map->places[*same - target->backends] = i;
		paired[i] = true;
	}
}

/*
 * The target may list a promoted replica under its own address. That server has the data already,
 * so backends go by their primaries first, and by their addresses only across a failover.
 */
void shard_map_place(struct shard_map *map, const struct service *target)
{
	AUTOFREE bool *paired = xcalloc(map->backend_count, sizeof(*paired));

	map->target = target;
	free(map->places);
	map->places = xcalloc(target->backend_count, sizeof(*map->places));
	memset(map->places, 0xff, target->backend_count * sizeof(*map->places));
	pair_up(map, paired, compare_primaries);
	pair_up(map, paired, backend_compare_indirect);
	for (size_t i = 0; i < target->backend_count; i++) {
		if (map->places[i] != RING_NOBODY)
			continue;
		map->places[i] = map->backend_count;
		*APPEND(map->backends, map->backend_count) = &target->backends[i];
	}
}

int shard_map_aim(struct shard_map *map, const struct service *target)
{
	struct layout *next = &map->next;

	layout_free(next);
	map->committed = map->marked = 0;
	shard_map_place(map, target);
	if (shard_lay_out(target, map, next))
		return -1;
	for (uint32_t cell = 0; cell < next->count; cell++)
		if (next->owners[cell] != RING_NOBODY)
			next->owners[cell] = map->places[next->owners[cell]];
	map->aligned = layout_align(&map->layout, next);
	return 0;
}

void shard_map_free(struct shard_map *map)
{
	layout_free(&map->next);
	layout_free(&map->layout);
	free(map->places);
	free(map->backends);
}

uint16_t *shard_map_zones(const struct shard_map *map)
{
	uint16_t *zones = xcalloc(map->backend_count, sizeof(*zones));
	AUTOFREE uint16_t *firsts = xcalloc(map->backend_count, sizeof(*firsts));
	size_t named = 0;

	/* A zone goes by the index of its first backend. */
	for (size_t i = 0; i < map->backend_count; i++) {
		const char *zone = map->backends[i]->shard.zone;
		size_t j = 0;

		while (zone && j < named && strcmp(map->backends[firsts[j]]->shard.zone, zone) != 0)
			j++;
		if (zone && j == named)
			firsts[named++] = i;
		zones[i] = zone ? firsts[j] : i;
	}
	return zones;
}
