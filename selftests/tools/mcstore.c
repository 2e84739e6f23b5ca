// SPDX-License-Identifier: GPL-2.0
/* Stores each line of the input as a key, wherever libmemcached's weighted ketama puts it. */
#include <sys/param.h>
#include "shards/originals.h"

int main(int argc, char **argv)
{
	struct server servers[MOST_SERVERS];
	size_t count = MIN((argc - 1) / 2, MOST_SERVERS);
	memcached_return_t status = MEMCACHED_SUCCESS;
	memcached_st *client;
	char key[256];

	if (!count) {
		fputs("usage: mcstore [LOOPBACK_PORT WEIGHT]... <KEYS\n", stderr);
		return 2;
	}
	for (size_t i = 0; i < count; i++)
		servers[i] = (struct server){ "127.0.0.1", strtoul(argv[1 + 2 * i], NULL, 10),
					      strtoul(argv[2 + 2 * i], NULL, 10) };
	client = their_ketama(servers, count);
	while (status == MEMCACHED_SUCCESS && fgets(key, sizeof(key), stdin))
		status = memcached_set(client, key, strcspn(key, "\n"), "x", 1, 0, 0);
	if (status != MEMCACHED_SUCCESS)
		fprintf(stderr, "mcstore: %s\n", memcached_strerror(client, status));
	memcached_free(client);
	return status != MEMCACHED_SUCCESS;
}
