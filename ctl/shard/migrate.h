/* SPDX-License-Identifier: GPL-2.0 */
/* Moves a shard map to its successor, a batch of slots at a time: mark, copy, commit. */
#ifndef SLOTLB_SHARD_MIGRATE_H
#define SLOTLB_SHARD_MIGRATE_H

#include "shard/home.h"

struct migrate_options {
	const struct home *home;
	const char *hook; /* NULL for Redis Cluster */
	uint32_t batch;
	int64_t pause_ms; /* between marking and copying */
	void (*progress)(const char *map, uint32_t done, uint32_t total);
};

struct migrate_result {
	bool changed;
	uint32_t moved; /* slots, by this run */
};

/* Finishes the migration of @goal's namesake if one is under way, then migrates it to @goal. */
int migrate(const struct migrate_options *options, const struct service *goal,
	    struct migrate_result *result);

#endif
