// SPDX-License-Identifier: LGPL-2.1
/* The calls that read a map: no locks, no allocation. */
#include "library/map.h"

/* Keeps whichever snapshot is loaded after it alive until the end of the block. */
#define READING(map) CLEANUP(leave) atomic_uint *readers UNUSED = grace_enter(&(map)->grace)

static inline void leave(atomic_uint **readers)
{
	grace_leave(*readers);
}

static uint64_t take_turn(struct slotlb_map *map)
{
	return atomic_fetch_add_explicit(&map->turn, 1, memory_order_relaxed);
}

static inline struct spot find(struct slotlb_map *map, const struct snapshot *snapshot,
			       const void *key, size_t size)
{
	const struct layout *layout = &snapshot->map.layout;
	uint64_t turn = layout_takes_turns(layout, key) ? take_turn(map) : 0;

	return layout_place(layout, key, size, &turn);
}

/* Returns the group that owns the key, or NULL. */
static inline const struct group *route_key(struct slotlb_map *map, const void *key, size_t size,
					    struct slotlb_route *route)
{
	const struct snapshot *snapshot = map->snapshot;
	struct spot spot = find(map, snapshot, key, size);
	uint16_t owner = snapshot->owners[spot.cell];
	uint16_t target = shard_map_moving_to(&snapshot->map, spot.cell);

	*route = (struct slotlb_route){ .slot = spot.slot };
	if (owner == RING_NOBODY)
		return NULL;
	route->node = snapshot->groups[owner].primary;
	if (target != RING_NOBODY && target != owner)
		route->moving_to = snapshot->groups[target].primary;
	return &snapshot->groups[owner];
}

int slotlb_lookup(struct slotlb_map *map, const void *key, size_t size, struct slotlb_route *route)
{
	READING(map);

	return route_key(map, key, size, route) ? 0 : -1;
}

/* Turns are mixed, lest they fall into step with a caller that cycles through its keys. */
static uint32_t draw_reader(struct slotlb_map *map, const struct group *group)
{
	uint64_t turn = group->reader_count > 1 ? take_turn(map) : 0;

	return (turn * UINT64_C(0x9e3779b97f4a7c15) >> 32) * group->reader_count >> 32;
}

int slotlb_lookup_read(struct slotlb_map *map, const void *key, size_t size,
		       struct slotlb_route *route)
{
	READING(map);
	const struct group *group = route_key(map, key, size, route);

	if (!group)
		return -1;
	if (group->reader_count && !route->moving_to)
		route->node = group->readers[draw_reader(map, group)];
	return 0;
}

size_t slotlb_replicas(struct slotlb_map *map, const void *key, size_t size,
		       const struct slotlb_node **nodes, size_t wanted)
{
	READING(map);
	const struct snapshot *snapshot = map->snapshot;
	uint16_t picks[MIN(wanted, snapshot->walk.owner_count) + 1];
	size_t count =
		walk_replicas(&snapshot->walk, find(map, snapshot, key, size).cell, picks, wanted);

	for (size_t i = 0; i < count; i++)
		nodes[i] = snapshot->groups[picks[i]].primary;
	return count;
}

static atomic_uint *load_of(const struct slotlb_node *node)
{
	return &((struct node *)node)->load;
}

/*
 * The bound is the group's share of the load times the factor, rounded up; to be below it is to be
 * below the unrounded figure. The load counts this request, so the bounds add up to more than the
 * nodes hold, and one of them always has room.
 */
static const struct slotlb_node *
take_room(const struct slotlb_map *map, const struct snapshot *snapshot, const struct group *group)
{
	const struct slotlb_node *node = group->primary;
	unsigned int load = *load_of(node);

	do {
		double bound = (double)map->load * group->weight * snapshot->balance_factor;

		if ((double)load * (double)snapshot->total_weight * 100 >= bound)
			return NULL;
	} while (!atomic_compare_exchange_weak(load_of(node), &load, load + 1));
	return node;
}

const struct slotlb_node *slotlb_acquire(struct slotlb_map *map, const void *key, size_t size)
{
	READING(map);
	const struct snapshot *snapshot = map->snapshot;
	const struct walk *walk = &snapshot->walk;

	if (!walk->owner_count)
		return NULL;
	map->load++;
	for (uint32_t cell = find(map, snapshot, key, size).cell;; cell = walk->next[cell]) {
		const struct slotlb_node *node =
			take_room(map, snapshot, &snapshot->groups[walk->owners[cell]]);

		if (node)
			return node;
	}
}

void slotlb_release(struct slotlb_map *map, const struct slotlb_node *node)
{
	unsigned int load = node ? *load_of(node) : 0;

	/* One release too many must not wrap round, and shut the node out for good. */
	while (load && !atomic_compare_exchange_weak(load_of(node), &load, load - 1))
		continue;
	if (load)
		map->load--;
}

uint32_t slotlb_load(const struct slotlb_node *node)
{
	return *load_of(node);
}

uint64_t slotlb_epoch(struct slotlb_map *map)
{
	READING(map);
	const struct snapshot *snapshot = map->snapshot;

	return snapshot->service->shard.epoch;
}

uint32_t slotlb_redis_slot(const void *key, size_t size)
{
	return key ? key_redis_slot(key, size) : 0;
}

uint32_t slotlb_kafka_partition(const void *key, size_t size, uint32_t partitions)
{
	return key_kafka_partition(key, key ? size : 0, partitions);
}
