/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * libslotlb: where a key lives. See libslotlb(3).
 *
 * Any number of threads may call any of these at once on one map, except slotlb_close(). Those
 * under "Looking up" take no lock and allocate nothing, even while the map is being replaced.
 */
#ifndef SLOTLB_H
#define SLOTLB_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct slotlb_map;

/* A server. It keeps its pointer and its id through every replacement, until slotlb_close(). */
struct slotlb_node {
	const char *address; /* as the map writes it */
	const char *host;    /* without port or brackets */
	uint16_t port;	     /* 0 if the map gives none */
	uint32_t id;	     /* counts from 0, to index an array of connections */
};

struct slotlb_route {
	const struct slotlb_node *node;
	/* If the slot is moving, where to ask for a key that is no longer on @node; else NULL. */
	const struct slotlb_node *moving_to;
	uint32_t slot;
};

/* Why this thread's last call failed, if it was one under "Loading" or "Correcting". */
const char *slotlb_error(void);

/* Loading. @name may be NULL if there is only one shard map. Failures return NULL or -1. */

struct slotlb_map *slotlb_open(const char *path, const char *name);
struct slotlb_map *slotlb_open_text(const char *text, size_t size, const char *name);
void slotlb_close(struct slotlb_map *map);

/*
 * Both keep the present map if the new one is faulty or has a lower epoch. slotlb_reload() returns
 * 1 if the file has changed, and 0, for the price of a stat(), if it has not.
 */
int slotlb_reload(struct slotlb_map *map);
int slotlb_replace(struct slotlb_map *map, const char *text, size_t size);

/* Looking up. A null @key is no key. Failure means that the map has no backend with weight. */

/* The primary, which takes the writes. Returns 0 or -1. */
int slotlb_lookup(struct slotlb_map *map, const void *key, size_t size, struct slotlb_route *route);
/* Any of the primary's replicas; the primary itself if it has none or the slot is moving. */
int slotlb_lookup_read(struct slotlb_map *map, const void *key, size_t size,
		       struct slotlb_route *route);
/* The owner and the next backends round the ring, across zones. Returns how many it found. */
size_t slotlb_replicas(struct slotlb_map *map, const void *key, size_t size,
		       const struct slotlb_node **nodes, size_t wanted);

/*
 * The first backend round the ring whose load, with this request, is within `balance-factor`
 * percent of its share of all the load, rounded up. Release each node that you acquire.
 */
const struct slotlb_node *slotlb_acquire(struct slotlb_map *map, const void *key, size_t size);
void slotlb_release(struct slotlb_map *map, const struct slotlb_node *node);
/* How many times @node is acquired now. */
uint32_t slotlb_load(const struct slotlb_node *node);

uint64_t slotlb_epoch(struct slotlb_map *map);

/* Key to slot alone, for callers that keep their own table. @partitions must not be 0. */
uint32_t slotlb_redis_slot(const void *key, size_t size);
uint32_t slotlb_kafka_partition(const void *key, size_t size, uint32_t partitions);

/* Correcting, for redirects. */

/* The node at an address, whether or not the map lists it. */
const struct slotlb_node *slotlb_node_at(struct slotlb_map *map, const char *host, uint16_t port);
/*
 * Sends lookups of @slot to @node until the map is next replaced. If @node is a replica of the
 * slot's owner, there has been a failover, and all that owner's slots follow.
 */
int slotlb_moved(struct slotlb_map *map, uint32_t slot, const struct slotlb_node *node);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
