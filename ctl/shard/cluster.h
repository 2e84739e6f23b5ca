/* SPDX-License-Identifier: GPL-2.0 */
/* The Redis Cluster behind a shard map. */
#ifndef SLOTLB_SHARD_CLUSTER_H
#define SLOTLB_SHARD_CLUSTER_H

#include "shard/redis.h"
#include "state/shard_map.h"

/* How long one MIGRATE may take. A link waits twice that for any answer. */
enum { CLUSTER_MIGRATE_TIMEOUT_S = 60 };

struct peer {
	struct redis_link link;	 /* unconnected for a backend that has and gets no slot */
	struct redis_view *view; /* the last that was read; NULL if unconnected */
	size_t pending;		 /* commands whose replies are still to be read */
};

struct cluster {
	struct peer *peers; /* the map's backends, then the cluster's other live nodes */
	size_t count;
	size_t seed; /* a peer that owns a slot */
};

static inline const struct redis_node *peer_self(const struct peer *peer)
{
	return &peer->view->nodes[peer->view->self];
}

/*
 * Connects, checks that the cluster's slots are where @map or its target has them, and brings in
 * new backends that are still empty and alone. Close @cluster even if this fails.
 */
int cluster_open(struct cluster *cluster, const struct shard_map *map);
void cluster_close(struct cluster *cluster);

/* Waits until all the nodes are up, know each other and agree on every slot. */
int cluster_await_agreement(struct cluster *cluster);
/* Whether the views that were last read give @slot to @peer. */
bool cluster_gives(const struct cluster *cluster, uint32_t slot, size_t peer);

#endif
