// SPDX-License-Identifier: GPL-2.0
#include "shard/forecast.h"

#include <stdlib.h>

/* Enough for a share to be right to a tenth of a percent. */
#define SAMPLE_KEYS 1000000

const char *const forecast_basis_names[] = { "slots", "hashes", "ranges", "sample", "keys" };

/* Returns how much moves. */
static inline double count(struct forecast_row *rows, uint16_t before, uint16_t after,
			   double amount)
{
	if (before != RING_NOBODY)
		rows[before].load[BEFORE] += amount;
	if (after != RING_NOBODY)
		rows[after].load[AFTER] += amount;
	return before != after ? amount : 0;
}

void forecast_add_key(struct forecast *forecast, const char *key, size_t size)
{
	const struct shard_map *map = &forecast->map;
	uint32_t before = layout_place(&map->layout, key, size, &forecast->turns[BEFORE]).cell;
	uint32_t after = before;

	if (!map->aligned)
		after = layout_place(&map->next, key, size, &forecast->turns[AFTER]).cell;
	forecast->moved +=
		count(forecast->rows, map->layout.owners[before], map->next.owners[after], 1);
	forecast->total++;
}

static void count_cells(struct forecast *forecast)
{
	const struct shard_map *map = &forecast->map;
	bool by_hash = map->layout.ends;
	double moved = 0;

	forecast->basis = by_hash ? BASIS_HASHES : map->layout.starts ? BASIS_RANGES : BASIS_SLOTS;
	for (uint32_t cell = 0; cell < map->layout.count; cell++)
		moved += count(forecast->rows, map->layout.owners[cell], map->next.owners[cell],
			       by_hash ? layout_share(&map->layout, cell) : 1);
	forecast->moved = moved;
	forecast->total = by_hash ? 1 : map->layout.count;
}

/* Turns are no one's home, so each side's cycle only gives its shares. */
static void count_turns(struct forecast *forecast)
{
	const struct layout *layouts[] = { &forecast->map.layout, &forecast->map.next };

	forecast->basis = BASIS_HASHES;
	forecast->total = 1;
	for (enum side side = BEFORE; side < SIDES; side++)
		for (uint32_t cell = 0; cell < layouts[side]->count; cell++)
			if (layouts[side]->owners[cell] != RING_NOBODY)
				forecast->rows[layouts[side]->owners[cell]].load[side] +=
					layout_share(layouts[side], cell);
}

static void count_sample(struct forecast *forecast)
{
	forecast->basis = BASIS_SAMPLE;
	for (uint64_t i = 0; i < SAMPLE_KEYS; i++) {
		uint64_t key = htobe64(i * UINT64_C(0x9e3779b97f4a7c15));

		forecast_add_key(forecast, (const char *)&key, sizeof(key));
	}
}

/* A side that has no service gets the other's settings, and no backends. */
static const struct service *stand_in(struct forecast *forecast, const struct service *other)
{
	forecast->nothing = *other;
	forecast->nothing.backend_count = 0;
	forecast->nothing.shard.migration.target = NULL;
	return &forecast->nothing;
}

static bool takes_turns(const struct shard_map *map)
{
	return map->layout.scheme == SCHEME_TURNS || map->next.scheme == SCHEME_TURNS;
}

/* Whether both are at the same point of one migration, as they are around an edit during it. */
static bool share_migration(const struct service *before, const struct service *after)
{
	const struct migration *a = &before->shard.migration, *b = &after->shard.migration;

	return a->target && a->committed == b->committed &&
	       !shard_services_differ(a->target, b->target);
}

/* The lists of a map that is being migrated say nothing of what has moved, or of who has joined. */
static void keep_progress(struct forecast *forecast, size_t backend_count, uint32_t committed)
{
	struct shard_map *map = &forecast->map;

	memcpy(map->next.owners, map->layout.owners, committed * sizeof(*map->next.owners));
	for (size_t i = map->service->backend_count; i < backend_count; i++)
		if (!forecast->rows[i].backend[AFTER])
			forecast->rows[i].backend[AFTER] = map->backends[i];
}

int forecast_init(struct forecast *forecast, const struct service *before,
		  const struct service *after)
{
	struct shard_map *map = &forecast->map;
	size_t backend_count;
	uint32_t cell_count;

	*forecast = (struct forecast){};
	if (before && after && shard_migrates_to(before, after))
		after = before->shard.migration.target;
	if (shard_map_init(map, before ? before : stand_in(forecast, after)))
		return -1;
	backend_count = map->backend_count;
	cell_count = map->layout.count;
	if (shard_map_aim(map, after ? after : stand_in(forecast, before)))
		return fail_within("service '%s'", map->service->name);

	forecast->rows = xcalloc(map->backend_count, sizeof(*forecast->rows));
	for (size_t i = 0; i < backend_count; i++)
		forecast->rows[i].backend[BEFORE] = map->backends[i];
	for (size_t i = 0; i < map->target->backend_count; i++)
		forecast->rows[map->places[i]].backend[AFTER] = &map->target->backends[i];
	if (map->aligned && map->layout.count == cell_count &&
	    share_migration(map->service, map->target))
		keep_progress(forecast, backend_count, map->service->shard.migration.committed);

	if (takes_turns(map))
		count_turns(forecast);
	else if (map->aligned)
		count_cells(forecast);
	else
		count_sample(forecast);
	return 0;
}

void forecast_free(struct forecast *forecast)
{
	free(forecast->rows);
	shard_map_free(&forecast->map);
}

void forecast_use_keys(struct forecast *forecast)
{
	forecast->basis = BASIS_KEYS;
	forecast->total = forecast->moved = 0;
	for (size_t i = 0; i < forecast->map.backend_count; i++)
		forecast->rows[i].load[BEFORE] = forecast->rows[i].load[AFTER] = 0;
}

bool forecast_has_moves(const struct forecast *forecast)
{
	const struct shard_map *map = &forecast->map;

	return shard_map_holds_data(map) && !takes_turns(map) && map->next.owners[0] != RING_NOBODY;
}

double forecast_least(const struct forecast *forecast)
{
	double gained = 0;

	for (size_t i = 0; i < forecast->map.backend_count; i++)
		gained += MAX(forecast->rows[i].load[AFTER] - forecast->rows[i].load[BEFORE], 0);
	return gained;
}

double forecast_peak(const struct forecast *forecast, enum side side)
{
	double total_weight = 0, peak = 0;

	for (size_t i = 0; i < forecast->map.backend_count; i++) {
		const struct forecast_row *row = &forecast->rows[i];
		uint32_t weight = row->backend[side] ? shard_weight(row->backend[side]) : 0;

		total_weight += weight;
		if (weight)
			peak = MAX(peak, row->load[side] / weight);
	}
	return forecast_fraction(forecast, peak * total_weight);
}
