// SPDX-License-Identifier: LGPL-2.1
/* The servers of a shard map's backend: its primary and its replicas. */
#include <stdlib.h>
#include "state/shard_part.h"

int shard_parse_server(const char *text, struct backend *server)
{
	static const struct service any_map;

	return backend_parse_address(&any_map, text, server);
}

static void forget_primary(struct shard_backend *shard)
{
	if (shard->promoted)
		free(shard->promoted->written);
	free(shard->promoted);
}

void shard_forget_roles(struct shard_backend *shard)
{
	forget_primary(shard);
	for (size_t i = 0; i < shard->replica_count; i++)
		free(shard->replicas[i].written);
	free(shard->replicas);
	shard->replicas = shard->promoted = NULL;
	shard->replica_count = 0;
}

const struct backend *shard_primary(const struct backend *backend)
{
	return backend->shard.promoted ? backend->shard.promoted : backend;
}

bool shard_follows(const struct backend *backend, size_t index)
{
	return backend_compare(&backend->shard.replicas[index], shard_primary(backend)) != 0;
}

static struct backend copy_server(const struct backend *server)
{
	return (struct backend){ .address = server->address,
				 .port = server->port,
				 .written = xstrdup(server->written) };
}

void shard_set_primary(struct backend *backend, const struct backend *replica)
{
	struct backend copy = copy_server(replica);

	forget_primary(&backend->shard);
	backend->shard.promoted = xmemdup(&copy, sizeof(copy));
}

void shard_copy_roles(struct backend *backend, const struct backend *from)
{
	struct shard_backend *shard = &backend->shard;

	shard_forget_roles(shard);
	shard_set_primary(backend, shard_primary(from));
	for (size_t i = 0; i < from->shard.replica_count; i++)
		*APPEND(shard->replicas, shard->replica_count) =
			copy_server(&from->shard.replicas[i]);
}

struct backend *shard_find(const struct service *service, const struct backend *wanted)
{
	for (size_t i = 0; i < service->backend_count; i++)
		if (!backend_compare(&service->backends[i], wanted))
			return &service->backends[i];
	return NULL;
}

struct host_text shard_host(const struct backend *backend)
{
	struct host_text whole = backend_text(backend), host = {};
	const char *start, *port;
	size_t length;

	if (!host_port_split(whole.s, &start, &length, &port))
		memcpy(host.s, start, length);
	return host;
}
