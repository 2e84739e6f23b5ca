// SPDX-License-Identifier: LGPL-2.1
/* The calls that change a map. They take turns under its lock, and never make a lookup wait. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/file.h"
#include "library/map.h"
#include "state/config.h"

#define LOCKED(map) CLEANUP(unlock) pthread_mutex_t *held UNUSED = lock(map)

static pthread_mutex_t *lock(struct slotlb_map *map)
{
	pthread_mutex_lock(&map->lock);
	return &map->lock;
}

static void unlock(pthread_mutex_t **held)
{
	pthread_mutex_unlock(*held);
}

const char *slotlb_error(void)
{
	return failure();
}

/* Takes @config, which is NULL after a failure. Once a map has a name, it keeps it. */
static int publish(struct slotlb_map *map, struct state *config, const char *name)
{
	CLEANUP(state_free_indirect) struct state *state = config;
	struct snapshot *old = map->snapshot, *new;
	const struct service *service =
		state ? shard_map_choose(state, old ? old->service->name : name) : NULL;

	if (!service)
		return -1;
	if (old && service->shard.epoch < old->service->shard.epoch)
		return fail("the new map has epoch %" PRIu64 ", but the one in use has %" PRIu64,
			    service->shard.epoch, old->service->shard.epoch);
	new = snapshot_new(map, service);
	if (!new)
		return -1;
	map->snapshot = new;
	grace_wait(&map->grace);
	snapshot_free(old);
	return 0;
}

/* An empty buffer often has a null pointer, on which libyaml would abort. */
static int load_text(struct slotlb_map *map, const char *text, size_t size, const char *name)
{
	return publish(map, config_parse("text", size ? text : "", size), name);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/*
 * A faulty file is noted as read too, so that it is reported once and not parsed at every call. One
 * that could not be read is not: the cause may be ours, such as a lack of descriptors.
 */
static int load_file(struct slotlb_map *map, const char *name)
{
	CLEANUP(buffer_free) struct buffer text = {};
	struct stat file;

	if (stat(map->path, &file))
		return fail_errno(errno, "cannot read '%s'", map->path);
	if (same_file(&file, &map->file))
		return 0;
	if (file_read(map->path, MAX_CONFIG_SIZE, &text))
		return -1;
	map->file = file;
	return publish(map, config_parse(map->path, text.data, text.size), name) ?: 1;
}

static struct slotlb_map *map_new(void)
{
	struct slotlb_map *map = lines_alloc(sizeof(*map));

	pthread_mutex_init(&map->lock, NULL);
	return map;
}

static struct slotlb_map *if_loaded(struct slotlb_map *map)
{
	if (map->snapshot)
		return map;
	slotlb_close(map);
	return NULL;
}

struct slotlb_map *slotlb_open(const char *path, const char *name)
{
	AUTOFREE char *directory = *path == '/' ? NULL : getcwd(NULL, 0);
	struct slotlb_map *map = map_new();

	/* A daemon changes directory. Links stay unresolved, since a deployment may swap them. */
	map->path = directory ? xasprintf("%s/%s", directory, path) : xstrdup(path);
	load_file(map, name);
	return if_loaded(map);
}

struct slotlb_map *slotlb_open_text(const char *text, size_t size, const char *name)
{
	struct slotlb_map *map = map_new();

	load_text(map, text, size, name);
	return if_loaded(map);
}

void slotlb_close(struct slotlb_map *map)
{
	if (!map)
		return;
	snapshot_free(map->snapshot);
	nodes_free(map);
	pthread_mutex_destroy(&map->lock);
	free(map->path);
	free(map);
}

int slotlb_reload(struct slotlb_map *map)
{
	LOCKED(map);

	return map->path ? load_file(map, NULL) : fail("the map was not read from a file");
}

int slotlb_replace(struct slotlb_map *map, const char *text, size_t size)
{
	LOCKED(map);

	return load_text(map, text, size, NULL);
}

const struct slotlb_node *slotlb_node_at(struct slotlb_map *map, const char *host, uint16_t port)
{
	AUTOFREE char *address = host_port_join(host, port);
	CLEANUP(backend_release) struct backend server = {};
	LOCKED(map);

	return shard_parse_server(address, &server) ? NULL : node_get(map, &server);
}

int slotlb_moved(struct slotlb_map *map, uint32_t slot, const struct slotlb_node *node)
{
	LOCKED(map);

	return node ? snapshot_correct(map->snapshot, slot, node) : fail("no node was given");
}
