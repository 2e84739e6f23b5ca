// SPDX-License-Identifier: LGPL-2.1
/* Nodes, and the versions of a map that point to them. */
#include <search.h>
#include <stdlib.h>
#include <strings.h>
#include "library/map.h"

void *lines_alloc(size_t size)
{
	return memset(must_allocate(aligned_alloc(CACHE_LINE, size)), 0, size);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct slotlb_node *a = left, *b = right;

	return a->port != b->port ? a->port - b->port : strcasecmp(a->host, b->host);
}

const struct slotlb_node *node_get(struct slotlb_map *map, const struct backend *server)
{
	struct host_text host = shard_host(server);
	struct slotlb_node wanted = { .host = host.s, .port = server->port };
	const struct slotlb_node **known = tfind(&wanted, &map->node_tree, compare_nodes);
	struct node *node;

	if (known)
		return *known;
	node = lines_alloc(sizeof(*node));
	node->public = (struct slotlb_node){ .address = xstrdup(server->written),
					     .host = xstrdup(host.s),
					     .port = server->port,
					     .id = map->node_count++ };
	must_allocate(tsearch(node, &map->node_tree, compare_nodes));
	return &node->public;
}

static void node_free(void *pointer)
{
	struct node *node = pointer;

	free((char *)node->public.address);
	free((char *)node->public.host);
	free(node);
}

void nodes_free(struct slotlb_map *map)
{
	tdestroy(map->node_tree, node_free);
}

static void fill_group(struct slotlb_map *map, struct group *group, const struct backend *backend)
{
	group->primary = node_get(map, shard_primary(backend));
	for (size_t i = 0; i < backend->shard.replica_count; i++)
		if (shard_follows(backend, i))
			*APPEND(group->readers, group->reader_count) =
				node_get(map, &backend->shard.replicas[i]);
}

/* A walk meets only the groups that own a cell, so only they can share the load. */
static void weigh_groups(struct snapshot *snapshot)
{
	const struct shard_map *map = &snapshot->map;

	for (uint32_t cell = 0; cell < map->layout.count; cell++) {
		uint16_t owner = map->layout.owners[cell];

		atomic_init(&snapshot->owners[cell], owner);
		if (owner == RING_NOBODY || snapshot->groups[owner].weight)
			continue;
		snapshot->groups[owner].weight = MAX(map->backends[owner]->weight, 1);
		snapshot->total_weight += snapshot->groups[owner].weight;
	}
}

struct snapshot *snapshot_new(struct slotlb_map *map, const struct service *service)
{
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	struct shard_map *shards = &snapshot->map;

	snapshot->service = shard_copy(service);
	if (!snapshot->service || shard_map_init(shards, snapshot->service)) {
		snapshot_free(snapshot);
		return NULL;
	}
	snapshot->balance_factor = service->shard.balance_factor ?: DEFAULT_BALANCE_FACTOR;
	snapshot->owners = xcalloc(shards->layout.count, sizeof(*snapshot->owners));
	snapshot->groups = xcalloc(shards->backend_count + SPARE_GROUPS, sizeof(struct group));
	snapshot->group_count = shards->backend_count;
	for (size_t i = 0; i < shards->backend_count; i++)
		fill_group(map, &snapshot->groups[i], shards->backends[i]);
	weigh_groups(snapshot);
	snapshot->zones = shard_map_zones(shards);
	walk_init(&snapshot->walk, &shards->layout, snapshot->zones);
	return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	walk_free(&snapshot->walk);
	free(snapshot->zones);
	for (size_t i = 0; i < snapshot->group_count; i++)
		free(snapshot->groups[i].readers);
	free(snapshot->groups);
	free(snapshot->owners);
	shard_map_free(&snapshot->map);
	service_free(snapshot->service);
	free(snapshot);
}

static bool is_reader(const struct group *group, const struct slotlb_node *node)
{
	for (uint32_t i = 0; i < group->reader_count; i++)
		if (group->readers[i] == node)
			return true;
	return false;
}

int snapshot_correct(struct snapshot *snapshot, uint32_t slot, const struct slotlb_node *node)
{
	uint32_t cell = layout_cell(&snapshot->map.layout, slot);
	size_t index = 0;
	uint16_t owner;

	if (cell == snapshot->map.layout.count)
		return fail("the map has no slot %u", slot);
	owner = snapshot->owners[cell];
	if (owner != RING_NOBODY && is_reader(&snapshot->groups[owner], node)) {
		snapshot->groups[owner].primary = node;
		return 0;
	}

	while (index < snapshot->group_count && snapshot->groups[index].primary != node)
		index++;
	if (index == snapshot->map.backend_count + SPARE_GROUPS)
		return fail("redirects have named %d nodes that the map lacks; reload it",
			    SPARE_GROUPS);
	if (index == snapshot->group_count)
		snapshot->groups[snapshot->group_count++].primary = node;
	snapshot->owners[cell] = index;
	return 0;
}
