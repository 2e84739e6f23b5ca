// SPDX-License-Identifier: GPL-2.0
/* Probing the servers of a shard map. */
#include <stdlib.h>
#include "daemon/tracker.h"

static void see_server(struct tracked_service *tracked, const struct backend *server)
{
	const struct check *check = tracked->check.check;
	struct probe_target target;
	struct tracked_backend *backend;
	bool is_new;

	backend = tracked_see(tracked, (struct endpoint){ server->address, server->port }, &is_new);
	if (is_new) {
		backend->written = xstrdup(server->written);
		backend->verdict.health = (struct health){ HEALTH_PENDING, RAMP_FULL };
	}
	memset(&target, 0, sizeof(target));
	target.backend = server->address;
	target.port = check->port ?: server->port;
	target.check = check->identity;
	tracked_subscribe(backend, &target, 1,
			  backend_has_host_name(server) ? shard_host(server).s : NULL);
}

void tracked_map_sync(struct tracked_service *tracked, const struct service *service)
{
	const struct backend **servers = NULL;
	size_t count = 0;

	tracked_take_check(tracked, service);
	for (size_t i = 0; service_has_check(service) && i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];

		*APPEND(servers, count) = shard_primary(backend);
		for (size_t j = 0; j < backend->shard.replica_count; j++)
			if (shard_follows(backend, j))
				*APPEND(servers, count) = &backend->shard.replicas[j];
	}
	if (count)
		qsort(servers, count, sizeof(void *), backend_compare_indirect);
	for (size_t i = 0; i < count; i++)
		if (!i || backend_compare(servers[i - 1], servers[i]))
			see_server(tracked, servers[i]);
	tracked_sweep(tracked);
	free(servers);
}
