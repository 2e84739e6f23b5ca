// SPDX-License-Identifier: GPL-2.0
#include "controller/promote.h"

#include <stdlib.h>
#include "base/file.h"
#include "shard/hook.h"

struct promotion {
	const char *map, *failed, *replica;
};

static struct backend *find_group(const struct service *service, const char *primary)
{
	for (size_t i = 0; !service->listener_count && i < service->backend_count; i++)
		if (!strcmp(shard_primary(&service->backends[i])->written, primary))
			return &service->backends[i];
	return NULL;
}

static const struct backend *find_replica(const struct backend *group, const char *replica)
{
	for (size_t i = 0; i < group->shard.replica_count; i++)
		if (shard_follows(group, i) && !strcmp(group->shard.replicas[i].written, replica))
			return &group->shard.replicas[i];
	(void)fail("'%s' is not a replica of '%s'", replica, shard_primary(group)->written);
	return NULL;
}

/* A primary that has failed holds old data, so it must not serve reads if it returns. */
static void depose(struct backend *group)
{
	struct shard_backend *shard = &group->shard;
	size_t kept = 0;

	for (size_t i = 0; i < shard->replica_count; i++) {
		if (shard_follows(group, i))
			shard->replicas[kept++] = shard->replicas[i];
		else
			free(shard->replicas[i].written);
	}
	shard->replica_count = kept;
}

static int record(struct state *state, void *context)
{
	const struct promotion *promotion = context;
	struct service *service = state_edit(state, promotion->map);
	struct backend *group = service ? find_group(service, promotion->failed) : NULL;

	if (!service)
		return -1;
	/* Another controller on the same store may have come to the same conclusion. */
	if (find_group(service, promotion->replica))
		return 0;
	if (!group)
		return fail("'%s' was replaced while the hook ran", promotion->failed);
	if (!find_replica(group, promotion->replica))
		return -1;
	depose(group);
	for (size_t i = 0; i < group->shard.replica_count; i++)
		if (!strcmp(group->shard.replicas[i].written, promotion->replica))
			shard_set_primary(group, &group->shard.replicas[i]);
	return 0;
}

static int run_hook(const struct service *service, const struct backend *group,
		    const struct backend *replica)
{
	CLEANUP(buffer_free) struct buffer others = {};
	CLEANUP(hook_free) struct hook hook = {};

	if (!service->shard.promote_hook)
		return fail("the map has no 'promote-hook'");
	for (size_t i = 0; i < group->shard.replica_count; i++) {
		const struct backend *other = &group->shard.replicas[i];

		if (other == replica || !shard_follows(group, i))
			continue;
		buffer_add(&others, " ", !!others.size);
		buffer_add(&others, other->written, strlen(other->written));
	}
	hook_set_ends(&hook, service->name, shard_primary(group), replica);
	hook_set(&hook, "REPLICAS", others.size ? others.data : "");
	return hook_run(&hook, service->shard.promote_hook, PROMOTE_HOOK_TIMEOUT_MS);
}

/*
 * The hook comes first, so that clients are never sent to a replica that still refuses writes. If
 * the controller dies in between, its successor finds the primary down and runs the hook again.
 */
int promote_replica(struct store *store, const char *map, const char *failed, const char *replica)
{
	CLEANUP(state_free_indirect) struct state *before = store_read(store), *after = NULL;
	const struct service *service = before ? state_lookup(before, map) : NULL;
	const struct backend *group = service ? find_group(service, failed) : NULL, *chosen;
	struct promotion promotion = { map, failed, replica };
	struct store_update update = { .edit = record, .edit_context = &promotion };

	if (!group)
		return service ? 0 : -1;
	chosen = find_replica(group, replica);
	if (chosen && !run_hook(service, group, chosen))
		after = store_update(store, &update);
	return after ? 1 : -1;
}
