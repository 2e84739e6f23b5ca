// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "shard/import.h"
#include "shard/redis.h"
#include "state/service.h"

enum { TIMEOUT_S = 10 };

static json_t *node_address(const struct redis_node *node)
{
	AUTOFREE char *address = host_port_join(node->host, node->port);

	return json_string(address);
}

static int by_address(const void *left, const void *right)
{
	const struct redis_node *a = left, *b = right;
	int order = strcmp(a->host, b->host);

	return order ? order : a->port - b->port;
}

/* Sorted, because a node lists the others in no fixed order. */
static json_t *live_replicas(const struct redis_view *view, const struct redis_node *primary)
{
	AUTOFREE struct redis_node *replicas = NULL;
	json_t *list = json_array();
	size_t count = 0;

	for (size_t i = 0; i < view->node_count; i++)
		if (!view->nodes[i].failed && !strcmp(view->nodes[i].primary_id, primary->id))
			*APPEND(replicas, count) = view->nodes[i];
	if (count)
		qsort(replicas, count, sizeof(*replicas), by_address);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, node_address(&replicas[i]));
	return list;
}

static json_t *backend_json(const struct redis_view *view, uint16_t owner)
{
	AUTOFREE struct slot_run *runs = NULL;
	AUTOFREE char *slots = NULL;
	size_t count = 0;

	for (uint32_t slot = 0; slot < REDIS_SLOTS; slot++)
		if (view->owners[slot] == owner)
			slot_runs_add(&runs, &count, slot);
	slots = slot_runs_text(runs, count);
	return json_pack("{so ss so}", "address", node_address(&view->nodes[owner]), "slots", slots,
			 "replicas", live_replicas(view, &view->nodes[owner]));
}

static int add_service(const struct redis_view *view, json_t *services)
{
	AUTOFREE bool *listed = xcalloc(view->node_count, sizeof(*listed));
	json_auto_t *backends = json_array();

	for (uint32_t slot = 0; slot < REDIS_SLOTS; slot++) {
		uint16_t owner = view->owners[slot];

		if (owner == REDIS_NO_NODE)
			return fail("no node of the cluster owns slot %u", slot);
		if (!listed[owner])
			json_array_append_new(backends, backend_json(view, owner));
		listed[owner] = true;
	}
	for (size_t i = 0; i < view->node_count; i++)
		if (!listed[i] && !view->nodes[i].primary_id[0] && !view->nodes[i].failed)
			report("left out %s port %u, which has no slot", view->nodes[i].host,
			       view->nodes[i].port);
	if (view->open_count)
		report("some slots are being migrated; the map has their present owners");
	return json_array_append_new(services, json_pack("{ss ss sO}", "name", "redis", "hash",
							 "redis", "backends", backends));
}

int import_redis(const char *address, json_t *services)
{
	CLEANUP(backend_release) struct backend node = {};
	CLEANUP(redis_close) struct redis_link link = {};
	struct redis_view *view;
	int result;

	if (shard_parse_server(address, &node) ||
	    redis_connect(&link, shard_host(&node).s, node.port, TIMEOUT_S))
		return -1;
	view = redis_view_read(&link);
	result = view ? add_service(view, services) : -1;
	redis_view_free(view);
	return result;
}
