/* SPDX-License-Identifier: GPL-2.0 */
/* One list of servers, given to libmemcached and to libslotlb alike. */
#ifndef SLOTLB_SELFTESTS_ORIGINALS_H
#define SLOTLB_SELFTESTS_ORIGINALS_H

#include <libmemcached/memcached.h>
#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "slotlb.h"

/* More would overflow libmemcached's ring. */
enum { MOST_SERVERS = 100, MEMCACHED_PORT = 11211 };

struct server {
	char host[40];
	uint16_t port;
	uint32_t weight;
};

static inline memcached_st *their_ketama(const struct server *servers, size_t count)
{
	memcached_st *client = memcached_create(NULL);
	memcached_server_list_st list = NULL;
	memcached_return_t status;

	memcached_behavior_set(client, MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, 1);
	for (size_t i = 0; i < count; i++)
		list = memcached_server_list_append_with_weight(
			list, servers[i].host, servers[i].port, servers[i].weight, &status);
	memcached_server_push(client, list);
	memcached_server_list_free(list);
	return client;
}

/* @settings are keys of the service in YAML's flow style, each followed by a comma. */
static inline struct slotlb_map *our_map(const char *settings, const struct server *servers,
					 size_t count)
{
	struct slotlb_map *map;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fprintf(out, "services: [{name: m, %s backends: [", settings);
	for (size_t i = 0; i < count; i++)
		fprintf(out,
			strchr(servers[i].host, ':') ? "{address: '[%s]:%u', weight: %u}," :
						       "{address: '%s:%u', weight: %u},",
			servers[i].host, servers[i].port, servers[i].weight);
	fputs("]}]", out);
	fclose(out);
	map = slotlb_open_text(text, size, NULL);
	free(text);
	return map;
}

static inline uint32_t their_partition(const void *key, size_t size, uint32_t partitions)
{
	return rd_kafka_msg_partitioner_murmur2(NULL, key, size, (int32_t)partitions, NULL, NULL);
}

#endif
