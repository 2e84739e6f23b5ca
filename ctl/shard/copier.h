/* SPDX-License-Identifier: GPL-2.0 */
/* What moves the data of a migration. */
#ifndef SLOTLB_SHARD_COPIER_H
#define SLOTLB_SHARD_COPIER_H

#include "state/shard_map.h"

struct move {
	uint32_t cell;
	uint16_t from, to; /* in the map's backends */
};

/* A run may be killed at any point, so each of these must bear being repeated. */
struct copier {
	/* Optional. Checks what it can, before anything has changed. */
	int (*prepare)(struct copier *copier, const struct shard_map *map);
	/* The moves are marked in the map, and will be committed there if this succeeds. */
	int (*copy)(struct copier *copier, const struct shard_map *map, const struct move *moves,
		    size_t count);
	int (*finish)(struct copier *copier); /* optional */
	void (*free)(struct copier *copier);
};

/* @file is the map's, or NULL if it is in a store. Both strings are borrowed. */
struct copier *copier_new_hook(const char *command, const char *file);
struct copier *copier_new_redis(void);

#endif
