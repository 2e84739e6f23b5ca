// SPDX-License-Identifier: GPL-2.0
/* A collection's active shards become slots, in the order of their ranges, at their leaders. */
#include <stdlib.h>
#include "base/file.h"
#include "placement/keys.h"
#include "shard/import.h"
#include "state/document.h"
#include "state/service.h"

enum { MAX_FILE_SIZE = 64 << 20 };

struct solr_shard {
	const char *range;
	uint32_t first, last;
	json_t *replicas;
};

struct collection {
	struct solr_shard *shards;
	size_t count;
	json_t *backends; /* by address */
};

static const char *text_at(const json_t *object, const char *key, const char *otherwise)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? text : otherwise;
}

static bool is_active(const json_t *object)
{
	return !strcmp(text_at(object, "state", "active"), "active");
}

/* From "http://HOST:PORT/solr", or from "HOST:PORT_solr", which is all that some versions write. */
static char *replica_address(const json_t *replica)
{
	const char *url = strstr(text_at(replica, "base_url", ""), "://");
	char *address = xstrdup(url ? url + strlen("://") : text_at(replica, "node_name", ""));
	char *end = url ? strchr(address, '/') : strrchr(address, ':');

	if (end)
		end[strcspn(end, "/_")] = '\0';
	return address;
}

/* With per-replica states, leaders are not in the file. Any replica forwards to its leader. */
static const json_t *find_leader(json_t *replicas)
{
	const json_t *replica, *first = NULL;
	const char *name;

	json_object_foreach(replicas, name, replica) {
		if (!strcmp(text_at(replica, "leader", ""), "true"))
			return replica;
		if (!first && is_active(replica))
			first = replica;
	}
	return first;
}

static json_t *active_nodes(json_t *replicas)
{
	json_t *nodes = json_object();
	const json_t *replica;
	const char *name;

	json_object_foreach(replicas, name, replica) {
		AUTOFREE char *address = replica_address(replica);

		if (is_active(replica))
			json_object_set_new(nodes, address, json_true());
	}
	return nodes;
}

static int by_range(const void *left, const void *right)
{
	uint32_t a = ((const struct solr_shard *)left)->first ^ SOLR_SIGN;
	uint32_t b = ((const struct solr_shard *)right)->first ^ SOLR_SIGN;

	return (a > b) - (a < b);
}

/* After a split the parent is still listed, as inactive, beside the shards that replace it. */
static int read_shards(struct collection *collection, json_t *shards)
{
	const json_t *value;
	const char *name;

	json_object_foreach(shards, name, value) {
		struct solr_shard *shard;

		if (!is_active(value))
			continue;
		shard = APPEND(collection->shards, collection->count);
		shard->range = text_at(value, "range", "");
		shard->replicas = json_object_get(value, "replicas");
		if (solr_range_parse(shard->range, &shard->first, &shard->last))
			return fail_within("shard '%s'", name);
		if (!find_leader(shard->replicas))
			return fail("shard '%s' has no active replica", name);
	}
	if (!collection->count)
		return fail("it has no active shard");
	qsort(collection->shards, collection->count, sizeof(*collection->shards), by_range);
	return 0;
}

/* A backend's "copies" are the nodes that have every one of its shards. */
static void assign_shard(struct collection *collection, size_t slot)
{
	json_t *replicas = collection->shards[slot].replicas;
	AUTOFREE char *address = replica_address(find_leader(replicas));
	json_t *backend = json_object_get(collection->backends, address), *copies, *value;
	json_auto_t *nodes = active_nodes(replicas);
	const char *node;
	void *next;

	if (!backend) {
		backend = json_pack("{ss s[] sO}", "address", address, "slots", "copies", nodes);
		json_object_set_new(collection->backends, address, backend);
	}
	json_array_append_new(json_object_get(backend, "slots"), json_integer((json_int_t)slot));
	copies = json_object_get(backend, "copies");
	json_object_foreach_safe(copies, next, node, value)
	{
		if (!json_object_get(nodes, node))
			json_object_del(copies, node);
	}
}

/* A server has one part in a map, so one that leads a shard is nobody's replica. */
static json_t *list_backends(const struct collection *collection)
{
	json_auto_t *taken = json_copy(collection->backends);
	json_t *list = json_array(), *backend, *value;
	const char *address, *node;

	json_object_foreach(collection->backends, address, backend) {
		json_t *replicas = json_array();

		json_object_foreach(json_object_get(backend, "copies"), node, value) {
			if (json_object_get(taken, node))
				continue;
			json_object_set(taken, node, value);
			json_array_append_new(replicas, json_string(node));
		}
		json_object_del(backend, "copies");
		json_object_set_new(backend, "replicas", replicas);
		json_array_append(list, backend);
	}
	return list;
}

/* NULL if they are the ranges of a new collection. */
static json_t *uneven_ranges(const struct collection *collection)
{
	AUTOFREE uint32_t *ends = xcalloc(collection->count, sizeof(*ends));
	json_auto_t *ranges = json_array();
	bool even = true;

	key_solr_ends(ends, collection->count);
	for (size_t i = 0; i < collection->count; i++) {
		const struct solr_shard *shard = &collection->shards[i];

		even &= (shard->first ^ SOLR_SIGN) == (i ? ends[i - 1] + 1 : 0) &&
			(shard->last ^ SOLR_SIGN) == ends[i];
		json_array_append_new(ranges, json_string(shard->range));
	}
	return even ? NULL : json_incref(ranges);
}

static void collection_free(struct collection *collection)
{
	json_decref(collection->backends);
	free(collection->shards);
}

/* Fails for a collection that could be no map, whatever the state of its shards. */
static int check_kind(const json_t *value)
{
	const json_t *router = json_object_get(value, "router");
	const char *kind = text_at(router, "name", text_at(value, "router", "compositeId"));

	if (strcmp(kind, "compositeId") != 0)
		return fail("its router is '%s', and only 'compositeId' hashes ids", kind);
	return 0;
}

static int add_collection(const char *name, const json_t *value, json_t *services)
{
	CLEANUP(collection_free) struct collection collection = { .backends = json_object() };
	const json_t *router = json_object_get(value, "router");

	if (read_shards(&collection, json_object_get(value, "shards")))
		return -1;
	if (text_at(router, "field", NULL))
		report("'%s' routes by the field '%s': use its values as keys", name,
		       text_at(router, "field", ""));
	for (size_t slot = 0; slot < collection.count; slot++)
		assign_shard(&collection, slot);
	return json_array_append_new(services,
				     json_pack("{ss ss sI ss so* so}", "name", name, "hash", "solr",
					       "slots", (json_int_t)collection.count, "placement",
					       "slots", "hash-ranges", uneven_ranges(&collection),
					       "backends", list_backends(&collection)));
}

int import_solr(const char *path, json_t *services)
{
	CLEANUP(document_free) struct document document = {};
	CLEANUP(buffer_free) struct buffer text = {};
	json_t *collections, *value;
	const char *name;

	if (file_read(path, MAX_FILE_SIZE, &text))
		return -1;
	path = file_label(path);
	if (document_parse(&document, text.data, text.size))
		return fail_within("%s:%zu", path, document.error_line);
	collections = json_object_get(json_object_get(document.root, "cluster"), "collections");
	collections = collections ? collections : document.root;
	json_object_foreach(collections, name, value) {
		if (!json_object_get(value, "shards"))
			continue;
		/* Solr's own ".system", or one that routes by hand, must not hold up the rest. */
		if (json_object_size(collections) > 1 &&
		    (service_check_name(name) || check_kind(value)))
			report("left out collection '%s': %s", name, failure());
		else if (check_kind(value) || add_collection(name, value, services))
			return fail_within("%s:%zu: collection '%s'", path,
					   document_line(&document, value), name);
	}
	return json_array_size(services) ? 0 : fail("'%s' holds no collection to import", path);
}
