// SPDX-License-Identifier: GPL-2.0
/* Random keys and servers, against librdkafka, libmemcached and a running redis-server. */
#include <signal.h>
#include <sys/prctl.h>
#include "lib/harness.h"
#include "shard/redis.h"
#include "shards/originals.h"

enum { KEY_ROOM = 200, REDIS_TEST_PORT = 7379 };

/* Any bytes, but rich in the braces of hash tags. */
static size_t random_key(char *key)
{
	size_t size = random_below(random_below(4) ? 24 : KEY_ROOM);

	for (size_t i = 0; i < size; i++)
		key[i] = (char)(random_below(6) ? random_below(256) :
						  (unsigned char)"{}"[random_below(2)]);
	return size;
}

TEST(kafka)
{
	static const struct server broker = { "192.0.2.1", 9092, 1 };

	random_start(1);
	for (int trial = 0; trial < 50; trial++) {
		uint32_t partitions = 1 + random_below(1 << random_below(17));
		AUTOFREE char *settings = xasprintf("hash: kafka, slots: %u,", partitions);
		struct slotlb_map *map = our_map(settings, &broker, 1);

		ASSERT_NE(NULL, map);
		for (int i = 0; i < 4000; i++) {
			struct slotlb_route route;
			char key[KEY_ROOM];
			size_t size = random_key(key);

			ASSERT_EQ(0, slotlb_lookup(map, key, size, &route));
			ASSERT_EQ(their_partition(key, size, partitions), route.slot);
			ASSERT_EQ(route.slot, slotlb_kafka_partition(key, size, partitions));
		}
		slotlb_close(map);
	}
}

static void random_servers(struct server *servers, size_t count, uint32_t heaviest)
{
	for (size_t i = 0; i < count; i++) {
		static const char *const prefixes[] = { "192.0.2.", "Cache-", "2001:db8::" };

		snprintf(servers[i].host, sizeof(servers[i].host), "%s%zu",
			 prefixes[random_below(3)], i + 1);
		servers[i].port = random_below(2) ? MEMCACHED_PORT : 1 + random_below(UINT16_MAX);
		servers[i].weight = 1 + random_below(heaviest);
	}
}

/* Every count with equal weights, for the rounding of points, then with unequal ones. */
TEST(ketama)
{
	random_start(2);
	for (size_t trial = 0; trial < 2 * (size_t)MOST_SERVERS; trial++) {
		size_t count = 1 + trial % MOST_SERVERS;
		struct server servers[MOST_SERVERS];
		struct slotlb_map *map;
		memcached_st *client;

		random_servers(servers, count, trial < MOST_SERVERS ? 1 : 1 << random_below(16));
		client = their_ketama(servers, count);
		map = our_map("hash: ketama,", servers, count);
		ASSERT_NE(NULL, map);
		for (int i = 0; i < 2000; i++) {
			struct slotlb_route route;
			char key[KEY_ROOM];
			size_t size = random_key(key);
			const struct server *theirs =
				&servers[memcached_generate_hash(client, key, size)];

			ASSERT_EQ(0, slotlb_lookup(map, key, size, &route));
			ASSERT_STREQ(theirs->host, route.node->host);
			ASSERT_EQ(theirs->port, route.node->port);
		}
		slotlb_close(map);
		memcached_free(client);
	}
}

FIXTURE(redis)
{
	char directory[32];
	pid_t server;
	struct redis_link link;
};

FIXTURE_SETUP(redis)
{
	AUTOFREE char *port = xasprintf("%d", REDIS_TEST_PORT);
	int64_t deadline = monotonic_ms() + 20000;

	snprintf(self->directory, sizeof(self->directory), "/tmp/slotlb.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	self->server = fork();
	if (!self->server) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execlp("redis-server", "redis-server", "--bind", "127.0.0.1", "--port", port,
		       "--dir", self->directory, "--cluster-enabled", "yes", "--logfile",
		       "/dev/null", NULL);
		_exit(127);
	}
	while (redis_connect(&self->link, "127.0.0.1", REDIS_TEST_PORT, 20)) {
		redis_close(&self->link);
		ASSERT_LT(monotonic_ms(), deadline);
		usleep(10000);
	}
}

FIXTURE_TEARDOWN(redis)
{
	AUTOFREE char *nodes = xasprintf("%s/nodes.conf", self->directory);

	redis_close(&self->link);
	kill(self->server, SIGKILL);
	waitpid(self->server, NULL, 0);
	unlink(nodes);
	rmdir(self->directory);
}

TEST_F(redis, keyslot)
{
	static const struct server node = { "192.0.2.1", 6379, 1 };
	struct slotlb_map *map = our_map("hash: redis,", &node, 1);

	ASSERT_NE(NULL, map);
	random_start(3);
	for (int batch = 0; batch < 100; batch++) {
		struct slotlb_route routes[1000];

		for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
			char key[KEY_ROOM];
			size_t size = random_key(key);

			ASSERT_EQ(0, slotlb_lookup(map, key, size, &routes[i]));
			ASSERT_EQ(routes[i].slot, slotlb_redis_slot(key, size));
			redisAppendCommand(self->link.context, "CLUSTER KEYSLOT %b", key, size);
		}
		for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
			AUTOREPLY redisReply *reply = redis_receive(&self->link, NULL);

			ASSERT_NE(NULL, reply);
			ASSERT_EQ(reply->integer, routes[i].slot);
		}
	}
	slotlb_close(map);
}

TEST_HARNESS_MAIN
