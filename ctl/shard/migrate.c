// SPDX-License-Identifier: GPL-2.0
/*
 * The map itself holds the target and the progress, and one atomic write commits a batch and marks
 * the next. So clients always see a true map, and a run that is killed resumes with the batch that
 * was marked.
 */
#include "shard/migrate.h"

#include <stdlib.h>
#include <time.h>
#include "shard/copier.h"
#include "state/codec.h"

struct run {
	const struct migrate_options *options;
	struct state *state;
	const struct service *service;
	struct service *target;
	struct shard_map map;
	struct copier *copier;
	uint64_t epoch; /* as last read or written: any other means that someone else has written */
	uint32_t committed, marked;
};

static struct service *edit_own(struct state *state, const struct run *run)
{
	struct service *service = state_edit(state, run->service->name);

	if (service && service->shard.epoch != run->epoch) {
		(void)fail("the map was changed meanwhile; run the command again to go on");
		return NULL;
	}
	return service;
}

static int write_progress(struct state *state, void *context)
{
	const struct run *run = context;
	struct service *service = edit_own(state, run);
	struct migration *migration = service ? &service->shard.migration : NULL;

	if (!migration)
		return -1;
	if (!migration->target)
		migration->target = shard_copy(run->target);
	migration->committed = run->committed;
	migration->marked = run->marked;
	service->shard.epoch++;
	return migration->target ? 0 : -1;
}

static int write_target(struct state *state, void *context)
{
	const struct run *run = context;
	const struct service *service = edit_own(state, run);
	struct service *target = service ? shard_copy(run->target) : NULL;

	if (!target)
		return -1;
	shard_keep_promotions(target, service);
	target->shard.epoch++;
	return state_put(state, target);
}

static bool moves(const struct shard_map *map, uint32_t cell)
{
	return map->layout.owners[cell] != map->next.owners[cell];
}

/* The moves from the first cell that is not committed. It takes all that are already marked. */
static size_t next_batch(struct run *run, struct move **batch)
{
	const struct shard_map *map = &run->map;
	size_t count = 0;
	uint32_t cell;

	for (cell = run->committed; cell < map->layout.count; cell++) {
		if (cell >= run->marked && count >= run->options->batch)
			break;
		if (moves(map, cell))
			*APPEND(*batch, count) = (struct move){ cell, map->layout.owners[cell],
								map->next.owners[cell] };
	}
	run->marked = cell;
	return count;
}

static int copy_batch(struct run *run, const struct move *batch, size_t count)
{
	int64_t pause_ms = run->options->pause_ms;
	struct timespec pause = { pause_ms / 1000, pause_ms % 1000 * 1000000 };

	if (home_update(run->options->home, write_progress, run))
		return -1;
	run->epoch++;
	nanosleep(&pause, NULL);
	if (run->copier->copy(run->copier, &run->map, batch, count))
		return -1;
	run->committed = run->marked;
	return 0;
}

static int copy_all(struct run *run, uint32_t total, struct migrate_result *result)
{
	const struct migrate_options *options = run->options;
	struct copier *copier = options->hook ?
					copier_new_hook(options->hook, options->home->path) :
					copier_new_redis();

	run->copier = copier;
	if (copier->prepare && copier->prepare(copier, &run->map))
		return -1;
	for (uint32_t done = 0; done < total;) {
		AUTOFREE struct move *batch = NULL;
		size_t count = next_batch(run, &batch);

		options->progress(run->service->name, done, total);
		if (copy_batch(run, batch, count))
			return -1;
		done += count;
		result->moved += count;
	}
	options->progress(run->service->name, total, total);
	return copier->finish ? copier->finish(copier) : 0;
}

/* Returns how many cells have data to move, or -1. */
static int64_t count_moves(const struct shard_map *map)
{
	const struct service *from = map->service, *to = map->target;
	uint32_t count = 0;

	if (!shard_map_holds_data(map))
		return 0;
	if (!map->aligned || from->slots != to->slots ||
	    (from->hash == HASH_SOLR && map->layout.count != from->slots))
		return fail("the new map gives keys other slots, and only whole slots can move");
	if (map->next.owners[0] == RING_NOBODY)
		return fail("the new map has no backend with a weight to take the data");
	for (uint32_t cell = 0; cell < map->layout.count; cell++)
		count += moves(map, cell);
	return count;
}

static int aim(struct run *run, const struct service *goal)
{
	const struct migration *migration = &run->service->shard.migration;

	run->target = shard_copy(migration->target ? migration->target : goal);
	if (!run->target || shard_map_init(&run->map, run->service))
		return -1;
	run->epoch = run->service->shard.epoch;
	run->committed = migration->committed;
	run->marked = migration->marked;
	if (migration->target)
		return 0;
	shard_keep_promotions(run->target, run->service);
	return shard_pin_slots(run->target, run->service) ?: shard_map_aim(&run->map, run->target);
}

static void run_free(struct run *run)
{
	if (run->copier)
		run->copier->free(run->copier);
	shard_map_free(&run->map);
	service_free(run->target);
	state_free(run->state);
}

/* Returns 1 if it finished a migration to another map, and has yet to start on @goal. */
static int migrate_once(const struct migrate_options *options, const struct service *goal,
			struct migrate_result *result)
{
	CLEANUP(run_free)
	struct run run = { .options = options, .state = home_read(options->home) };
	int64_t total;

	run.service = run.state ? shard_map_choose(run.state, goal->name) : NULL;
	if (!run.service || aim(&run, goal))
		return -1;
	if (!shard_services_differ(run.service, run.target))
		return 0;
	total = count_moves(&run.map);
	if (total < 0 || (total && copy_all(&run, total, result)) ||
	    home_update(options->home, write_target, &run))
		return -1;
	result->changed = true;
	return run.service->shard.migration.target && !shard_migrates_to(run.service, goal);
}

int migrate(const struct migrate_options *options, const struct service *goal,
	    struct migrate_result *result)
{
	int again;

	if (goal->shard.migration.target)
		return fail("the new map '%s' is itself being migrated", goal->name);
	do
		again = migrate_once(options, goal, result);
	while (again > 0);
	return again;
}
