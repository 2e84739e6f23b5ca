/* SPDX-License-Identifier: LGPL-2.1 */
/* The inside of struct slotlb_map. */
#ifndef SLOTLB_LIBRARY_MAP_H
#define SLOTLB_LIBRARY_MAP_H

#include <pthread.h>
#include <sys/stat.h>
#include "library/grace.h"
#include "placement/walk.h"
#include "slotlb.h"
#include "state/shard_map.h"

/* Room in a snapshot for nodes that redirects name and the map does not. */
enum { SPARE_GROUPS = 1024 };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart. */
struct node {
	struct slotlb_node public;
	/* On a line of its own, since lookups read the rest. */
	alignas(CACHE_LINE) atomic_uint load;
};

/* A backend: its primary and its replicas. */
struct group {
	const struct slotlb_node *_Atomic primary;
	const struct slotlb_node **readers;
	uint32_t reader_count;
	uint32_t weight; /* 0 if it owns no cell */
};

/* One version of the map. After it is published, only corrections change it. */
struct snapshot {
	struct shard_map map;
	_Atomic uint16_t *owners; /* those of @map, with corrections */
	struct group *groups;	  /* @map's backends, then those that corrections added */
	size_t group_count;
	struct walk walk;
	uint16_t *zones;
	uint64_t total_weight;
	uint32_t balance_factor;
	struct service *service;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): as above. */
struct slotlb_map {
	struct snapshot *_Atomic snapshot;
	struct grace grace;
	alignas(CACHE_LINE) _Atomic uint64_t turn;
	alignas(CACHE_LINE) atomic_uint load; /* no less than the sum over the nodes */

	/* Held to replace or correct the snapshot, and for all below. */
	alignas(CACHE_LINE) pthread_mutex_t lock;
	void *node_tree; /* by host and port, for tsearch() */
	uint32_t node_count;
	char *path;
	struct stat file; /* as it was when last read */
};

/* These need the map's lock. Once made, a node lasts until nodes_free(). */
const struct slotlb_node *node_get(struct slotlb_map *map, const struct backend *server);
void nodes_free(struct slotlb_map *map);

/* It takes a copy of @service. */
struct snapshot *snapshot_new(struct slotlb_map *map, const struct service *service);
void snapshot_free(struct snapshot *snapshot);
int snapshot_correct(struct snapshot *snapshot, uint32_t slot, const struct slotlb_node *node);

/* Zeroed and aligned to a cache line. Like xcalloc(), it aborts when memory runs out. */
void *lines_alloc(size_t size) __attribute__((returns_nonnull));

#endif
