// SPDX-License-Identifier: GPL-2.0
/*
 * libslotlb against the originals, on the same keys. Redis's keyHashSlot() is in no library, so
 * this is preloaded into redis-server, and runs and exits before the server's own main().
 */
#include <dlfcn.h>
#include <unistd.h>
#include "placement/sample.h"
#include "shards/originals.h"

enum { KEYS = 1 << 16, KEY_ROOM = 64, PASSES = 25, PARTITIONS = 120 };

static struct {
	char bytes[KEY_ROOM - 1];
	uint8_t size;
} keys[KEYS];

static struct slotlb_map *map;
static memcached_st *client;
static unsigned int (*key_hash_slot)(const char *key, int size);
static volatile uint32_t sink;

/* Each makes a function that passes once over the keys, so that the call is direct. */
#define PASS(name, expression)                           \
	static void name(void)                           \
	{                                                \
		for (size_t i = 0; i < KEYS; i++) {      \
			const char *key = keys[i].bytes; \
			size_t size = keys[i].size;      \
                                                         \
			sink = (expression);             \
		}                                        \
	}

static uint32_t look_up(const char *key, size_t size)
{
	struct slotlb_route route;

	return slotlb_lookup(map, key, size, &route) ? 0 : route.node->id;
}

static uint32_t borrow(const char *key, size_t size)
{
	slotlb_release(map, slotlb_acquire(map, key, size));
	return 0;
}

PASS(our_lookup, look_up(key, size))
PASS(our_acquire, borrow(key, size))
PASS(our_redis, slotlb_redis_slot(key, size))
PASS(our_kafka, slotlb_kafka_partition(key, size, PARTITIONS))
PASS(libmemcached, memcached_generate_hash(client, key, size))
PASS(redis_server, key_hash_slot(key, (int)size))
PASS(librdkafka, their_partition(key, size, PARTITIONS))

static double time_pass(void (*pass)(void), double best)
{
	double start = cpu_ns(), each;

	pass();
	each = (cpu_ns() - start) / KEYS;
	return MIN(each, best);
}

/* The two take turns, so that both meet the same noise. */
static void race(const char *what, void (*ours)(void), const char *original, void (*theirs)(void))
{
	double our_ns = 1e9, their_ns = 1e9;

	for (int pass = 0; pass < PASSES; pass++) {
		our_ns = time_pass(ours, our_ns);
		if (theirs)
			their_ns = time_pass(theirs, their_ns);
	}
	printf("%-26s %7.1f", what, our_ns);
	if (theirs)
		printf("   %-14s %7.1f %8.2f", original, their_ns, their_ns / our_ns);
	putchar('\n');
}

static void use_map(const char *settings, const struct server *servers)
{
	slotlb_close(map);
	map = our_map(settings, servers, MOST_SERVERS);
	if (!map) {
		fprintf(stderr, "%s\n", slotlb_error());
		_exit(1);
	}
}

static void race_all(const char *prefix, const struct server *servers)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < KEYS; i++)
		keys[i].size = snprintf(keys[i].bytes, sizeof(keys[i].bytes), "%s%u", prefix,
					draw(&seed, 10000000));
	printf("\nKeys like %s, %d servers\n%-26s %7s   %-14s %7s %8s\n", keys[1].bytes,
	       MOST_SERVERS, "libslotlb", "ns", "original", "ns", "speed-up");
	use_map("", servers);
	race("lookup, default ring", our_lookup, "libmemcached", libmemcached);
	race("acquire and release", our_acquire, NULL, NULL);
	use_map("hash: ketama,", servers);
	race("lookup, ketama", our_lookup, "libmemcached", libmemcached);
	use_map("hash: redis,", servers);
	race("key to slot, redis", our_redis, "redis-server", redis_server);
	race("lookup, redis", our_lookup, NULL, NULL);
	use_map("hash: kafka, slots: 120,", servers);
	race("key to partition, kafka", our_kafka, "librdkafka", librdkafka);
	race("lookup, kafka", our_lookup, NULL, NULL);
	use_map("hash: solr, slots: 120,", servers);
	race("lookup, solr", our_lookup, NULL, NULL);
}

static void __attribute__((constructor)) run(void)
{
	struct server servers[MOST_SERVERS];

	key_hash_slot = dlsym(RTLD_DEFAULT, "keyHashSlot");
	if (!key_hash_slot) {
		fputs("this must be preloaded into redis-server\n", stderr);
		_exit(1);
	}
	for (size_t i = 0; i < MOST_SERVERS; i++) {
		servers[i] = (struct server){ .port = MEMCACHED_PORT, .weight = 1 + i % 3 };
		snprintf(servers[i].host, sizeof(servers[i].host), "192.0.2.%zu", i + 1);
	}
	client = their_ketama(servers, MOST_SERVERS);
	race_all("user:", servers);
	race_all("shop:eu-west:sessions:by-customer-number:", servers);
	_exit(fflush(stdout) != 0);
}
