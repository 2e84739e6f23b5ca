/* SPDX-License-Identifier: LGPL-2.1 */
/* From a service's settings to who owns each key. It serves services that listen, too. */
#ifndef SLOTLB_STATE_SHARD_MAP_H
#define SLOTLB_STATE_SHARD_MAP_H

#include "placement/layout.h"
#include "state/state.h"

/* It borrows from the services that it was made from. */
struct shard_map {
	const struct service *service;
	/* What owners index: the service's backends, then those that only a target has. */
	const struct backend **backends;
	size_t backend_count;
	struct layout layout;

	const struct service *target; /* NULL if the map is aimed at none */
	uint16_t *places;	      /* in @backends, of each of the target's backends */
	struct layout next;
	bool aligned;		    /* @next has the cells of @layout */
	uint32_t committed, marked; /* of the service's own migration */
};

/* The shard map called @name, or if that is NULL, the only one. */
const struct service *shard_map_choose(struct state *state, const char *name);

/* Aims at the target of a migration and applies what that has committed. Free @map in any case. */
int shard_map_init(struct shard_map *map, const struct service *service);
/* Lays out @target as the successor of @map, in place of any earlier target. */
int shard_map_aim(struct shard_map *map, const struct service *target);
void shard_map_free(struct shard_map *map);

/* Whether keys have a home in it, and not just a turn or nobody. */
static inline bool shard_map_holds_data(const struct shard_map *map)
{
	return map->layout.scheme != SCHEME_TURNS && map->layout.owners[0] != RING_NOBODY;
}

/* Where a cell is being copied to, or RING_NOBODY if it is at rest. */
static inline uint16_t shard_map_moving_to(const struct shard_map *map, uint32_t cell)
{
	if (cell >= map->marked || map->next.owners[cell] == map->layout.owners[cell])
		return RING_NOBODY;
	return map->next.owners[cell];
}

/* A number for each backend's zone; one without a zone is alone in its own. The caller frees it. */
uint16_t *shard_map_zones(const struct shard_map *map);

/* The weight that placement gives a backend. */
static inline uint32_t shard_weight(const struct backend *backend)
{
	return backend->drained ? 0 : backend->weight;
}

/* The two steps of aiming. @before is NULL, or has had @service placed in it. */
void shard_map_place(struct shard_map *map, const struct service *target);
int shard_lay_out(const struct service *service, const struct shard_map *before,
		  struct layout *layout);

/* The rest is in shard_claims.c, about the slots and ranges that backends list. */

/* Refuses claims that overlap. A gap may yet be right, in the successor of another map. */
int shard_check_claims(const struct service *service);
int shard_lay_ranges(const struct service *service, struct layout *layout);
/* @before may be NULL. Otherwise, what @service leaves open moves the fewest slots from it. */
int shard_lay_slots(const struct service *service, const struct ring_member *members,
		    const struct shard_map *before, struct layout *layout);
/* Lists in @service's backends the slots that they have as the successor of @before, if any. */
int shard_pin_slots(struct service *service, const struct service *before);
void shard_list_slots(struct service *service, const struct layout *layout);
bool shard_same_slots(const struct backend *a, const struct backend *b);

#endif
