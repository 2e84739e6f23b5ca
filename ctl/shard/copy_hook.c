// SPDX-License-Identifier: GPL-2.0
/* Copying by the user's command, once for each pair of backends in a batch. */
#include <stdlib.h>
#include "shard/copier.h"
#include "shard/hook.h"

struct hook_copier {
	struct copier copier;
	const char *command, *file;
};

static int by_pair(const void *left, const void *right)
{
	const struct move *a = left, *b = right;

	if (a->from != b->from || a->to != b->to)
		return a->from != b->from ? a->from - b->from : a->to - b->to;
	return (a->cell > b->cell) - (a->cell < b->cell);
}

static char *slots_text(const struct layout *layout, const struct move *moves, size_t count)
{
	AUTOFREE struct slot_run *runs = NULL;
	size_t run_count = 0;

	for (size_t i = 0; i < count; i++)
		slot_runs_add(&runs, &run_count, moves[i].cell);
	for (size_t i = 0; i < run_count; i++) {
		runs[i].first = runs[i].first ? layout_slot(layout, runs[i].first - 1) + 1 : 0;
		runs[i].last = layout_slot(layout, runs[i].last);
	}
	return slot_runs_text(runs, run_count);
}

static int copy_pair(const struct hook_copier *self, const struct shard_map *map,
		     const struct move *moves, size_t count)
{
	const struct backend *from = shard_primary(map->backends[moves->from]);
	const struct backend *to = shard_primary(map->backends[moves->to]);
	const struct layout *layout = &map->layout;
	AUTOFREE char *slots = slots_text(layout, moves, count);
	CLEANUP(hook_free) struct hook hook = {};

	hook_set_ends(&hook, map->service->name, from, to);
	hook_set(&hook, "SLOTS", slots);
	hook_set(&hook, "FILE", self->file ? self->file : "");
	if (layout->starts) {
		bool last = moves->cell + 1 == layout->count;

		hook_set(&hook, "START", layout->starts[moves->cell].key);
		hook_set(&hook, "END", last ? "" : layout->starts[moves->cell + 1].key);
	}
	if (hook_run(&hook, self->command, -1))
		return fail_within("copying from '%s' to '%s'", from->written, to->written);
	return 0;
}

static int copy(struct copier *copier, const struct shard_map *map, const struct move *moves,
		size_t count)
{
	AUTOFREE struct move *sorted = xmemdup(moves, count * sizeof(*moves));

	qsort(sorted, count, sizeof(*sorted), by_pair);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		/* A range of keys has variables of its own, so it goes alone. */
		while (end < count && !map->layout.starts &&
		       sorted[end].from == sorted[first].from && sorted[end].to == sorted[first].to)
			end++;
		if (copy_pair((struct hook_copier *)copier, map, &sorted[first], end - first))
			return -1;
	}
	return 0;
}

static void free_copier(struct copier *copier)
{
	free(copier);
}

struct copier *copier_new_hook(const char *command, const char *file)
{
	struct hook_copier *self = xcalloc(1, sizeof(*self));

	*self = (struct hook_copier){ { .copy = copy, .free = free_copier }, command, file };
	return &self->copier;
}
