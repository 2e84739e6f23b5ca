// SPDX-License-Identifier: GPL-2.0
/* libslotlb, through its public header. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include "base/file.h"
#include "lib/harness.h"
#include "slotlb.h"

#define MAP(keys) "services: [{name: m, " keys "}]"
#define THREE_SHARDS \
	"hash: redis, backends: [{address: 'a:1', replicas: ['a:2', 'a:3']}, 'b:1', 'c:1']"

enum { THREADS = 4, SLOT_OF_BAR = 5061 };

static struct slotlb_map *open_text(const char *text)
{
	struct slotlb_map *map = slotlb_open_text(text, strlen(text), NULL);

	if (!map) {
		printf("# %s\n", slotlb_error());
		exit(1);
	}
	return map;
}

static int replace(struct slotlb_map *map, const char *text)
{
	return slotlb_replace(map, text, strlen(text));
}

static const char *owner(struct slotlb_map *map, const char *key)
{
	struct slotlb_route route;

	return slotlb_lookup(map, key, key ? strlen(key) : 0, &route) ? "none" :
									route.node->address;
}

TEST(faults_are_explained_and_keep_the_map)
{
	struct slotlb_map *map = open_text(MAP("epoch: 5, backends: [a]"));

	EXPECT_EQ(NULL, slotlb_open("/nonexistent.yaml", NULL));
	EXPECT_NE(NULL, strstr(slotlb_error(), "/nonexistent.yaml"));
	EXPECT_EQ(-1, replace(map, MAP("epoch: 6, hash: md4, backends: [b]")));
	EXPECT_NE(NULL, strstr(slotlb_error(), "'md4'"));
	EXPECT_EQ(-1, replace(map, MAP("epoch: 4, backends: [b]")));
	EXPECT_NE(NULL, strstr(slotlb_error(), "epoch 4"));
	EXPECT_EQ(-1, slotlb_reload(map));
	EXPECT_STREQ("a", owner(map, "key"));
	EXPECT_EQ(5U, slotlb_epoch(map));
	slotlb_close(map);
}

TEST(a_map_without_backends_finds_nothing)
{
	static const char *const texts[] = { MAP(""), MAP("hash: ketama"), MAP("hash: redis"),
					     MAP("placement: range"), MAP("hash: round-robin") };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct slotlb_map *map = open_text(texts[i]);
		const struct slotlb_node *nodes[2];

		EXPECT_STREQ("none", owner(map, "key"));
		EXPECT_EQ(NULL, slotlb_acquire(map, "key", 3));
		EXPECT_EQ(0U, slotlb_replicas(map, "key", 3, nodes, 2));
		slotlb_close(map);
	}
}

TEST(reload_follows_the_file_and_nodes_last)
{
	static const char first[] = MAP("backends: [a]"), second[] = MAP("backends: [b]");
	char path[] = "/tmp/slotlb.XXXXXX";
	struct slotlb_route route;
	struct slotlb_map *map;

	close(mkstemp(path));
	ASSERT_EQ(0, file_replace(path, first, strlen(first)));
	map = slotlb_open(path, "m");
	ASSERT_NE(NULL, map);
	ASSERT_EQ(0, slotlb_lookup(map, "key", 3, &route));
	EXPECT_EQ(0, slotlb_reload(map));
	ASSERT_EQ(0, file_replace(path, second, strlen(second)));
	EXPECT_EQ(1, slotlb_reload(map));
	unlink(path);
	EXPECT_STREQ("b", owner(map, "key"));
	EXPECT_STREQ("a", route.node->address);
	EXPECT_EQ(route.node, slotlb_node_at(map, "a", 0));
	slotlb_close(map);
}

TEST(reload_outlasts_a_chdir_and_a_lack_of_descriptors)
{
	static const char first[] = MAP("backends: [a]"), second[] = MAP("backends: [b]");
	char path[] = "/tmp/slotlb.XXXXXX";
	struct slotlb_map *map;
	struct rlimit usual;

	close(mkstemp(path));
	ASSERT_EQ(0, file_replace(path, first, strlen(first)));
	ASSERT_EQ(0, chdir("/tmp"));
	map = slotlb_open(path + strlen("/tmp/"), NULL);
	ASSERT_NE(NULL, map);
	ASSERT_EQ(0, chdir("/"));
	ASSERT_EQ(0, file_replace(path, second, strlen(second)));

	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max });
	EXPECT_EQ(-1, slotlb_reload(map));
	setrlimit(RLIMIT_NOFILE, &usual);
	EXPECT_EQ(1, slotlb_reload(map));
	EXPECT_STREQ("b", owner(map, "key"));
	unlink(path);
	slotlb_close(map);
}

TEST(a_null_key_has_no_size)
{
	struct slotlb_map *map = open_text(MAP("backends: [a]"));
	struct slotlb_route null, empty;

	ASSERT_EQ(0, slotlb_lookup(map, NULL, 100, &null));
	ASSERT_EQ(0, slotlb_lookup(map, "", 0, &empty));
	EXPECT_EQ(empty.slot, null.slot);
	EXPECT_EQ(slotlb_redis_slot("", 0), slotlb_redis_slot(NULL, 100));
	EXPECT_EQ(slotlb_kafka_partition("", 0, 1000), slotlb_kafka_partition(NULL, 100, 1000));
	slotlb_close(map);
}

TEST(only_a_null_key_takes_turns_in_kafka)
{
	struct slotlb_map *map = open_text(MAP("hash: kafka, slots: 3, backends: [a, b, c]"));

	for (int turn = 0; turn < 6; turn++)
		EXPECT_EQ('a' + turn % 3, *owner(map, NULL));
	for (int turn = 0; turn < 3; turn++)
		EXPECT_EQ('a' + slotlb_kafka_partition("", 0, 3), *owner(map, ""));
	slotlb_close(map);
}

TEST(reads_spread_over_replicas)
{
	struct slotlb_map *map = open_text(MAP(THREE_SHARDS));
	unsigned int by_port[4] = {};
	struct slotlb_route route;

	for (int i = 0; i < 1000; i++) {
		ASSERT_EQ(0, slotlb_lookup_read(map, "bar", 3, &route));
		by_port[route.node->port]++;
	}
	EXPECT_EQ(0U, by_port[1]);
	EXPECT_GT(MIN(by_port[2], by_port[3]), 450U);
	ASSERT_EQ(0, slotlb_lookup_read(map, "foo", 3, &route));
	EXPECT_STREQ("c:1", route.node->address);
	slotlb_close(map);
}

TEST(a_moving_slot_has_both_ends_until_it_is_corrected)
{
	struct slotlb_map *map = open_text(MAP(
		THREE_SHARDS
		", migration: {committed: 5000, marked: 5100, target: {name: m, hash: redis, backends: ['d:1']}}"));
	struct slotlb_route route;

	EXPECT_STREQ("d:1", owner(map, "b"));
	ASSERT_EQ(0, slotlb_lookup(map, "foo", 3, &route));
	EXPECT_EQ(NULL, route.moving_to);
	ASSERT_EQ(0, slotlb_lookup_read(map, "bar", 3, &route));
	EXPECT_STREQ("a:1", route.node->address);
	ASSERT_NE(NULL, route.moving_to);
	EXPECT_STREQ("d:1", route.moving_to->address);

	ASSERT_EQ(0, slotlb_moved(map, route.slot, route.moving_to));
	ASSERT_EQ(0, slotlb_lookup(map, "bar", 3, &route));
	EXPECT_STREQ("d:1", route.node->address);
	EXPECT_EQ(NULL, route.moving_to);
	slotlb_close(map);
}

TEST(a_server_that_a_migration_renames_counts_once)
{
	struct slotlb_map *map = open_text(MAP(
		"placement: modulo, slots: 4, backends: [{address: a, replicas: r, primary: r}, b], "
		"migration: {committed: 2, marked: 4, "
		"target: {name: m, placement: modulo, slots: 4, backends: [r, c]}}"));
	const struct slotlb_node *nodes[4];

	ASSERT_EQ(3U, slotlb_replicas(map, "key", 3, nodes, 4));
	for (int i = 0; i < 300; i++)
		slotlb_acquire(map, "key", 3);
	EXPECT_EQ(300U, slotlb_load(nodes[0]) + slotlb_load(nodes[1]) + slotlb_load(nodes[2]));
	slotlb_close(map);
}

TEST(an_empty_buffer_is_a_faulty_map)
{
	struct slotlb_map *map = open_text(MAP(THREE_SHARDS));

	EXPECT_EQ(NULL, slotlb_open_text(NULL, 0, NULL));
	EXPECT_EQ(-1, slotlb_replace(map, NULL, 0));
	EXPECT_STREQ("a:1", owner(map, "bar"));
	slotlb_close(map);
}

TEST(corrections_move_a_slot_or_follow_a_failover)
{
	struct slotlb_map *map = open_text(MAP(THREE_SHARDS));

	ASSERT_EQ(0, slotlb_moved(map, SLOT_OF_BAR, slotlb_node_at(map, "a", 3)));
	EXPECT_STREQ("a:3", owner(map, "b"));
	ASSERT_EQ(0, slotlb_moved(map, SLOT_OF_BAR, slotlb_node_at(map, "::1", 9)));
	EXPECT_STREQ("[::1]:9", owner(map, "bar"));
	EXPECT_STREQ("a:3", owner(map, "b"));
	EXPECT_EQ(-1, slotlb_moved(map, 16384, slotlb_node_at(map, "a", 1)));
	EXPECT_EQ(NULL, slotlb_node_at(map, "no such host", 1));
	ASSERT_EQ(0, replace(map, MAP(THREE_SHARDS)));
	EXPECT_STREQ("a:1", owner(map, "bar"));
	slotlb_close(map);
}

#define WEIGHED \
	MAP("balance-factor: 120, backends: [{address: 'a:1'}, {address: 'b:2', weight: 2}, {address: 'c:3', weight: 3}, {address: 'd:4', weight: 4}]")

/* In WEIGHED, a node's port is its weight, out of 10. */
static unsigned int bound(const struct slotlb_node *node, unsigned int load)
{
	return DIV_ROUND_UP(load * node->port * 120, 10 * 100);
}

TEST(skewed_load_stays_within_the_bound)
{
	struct slotlb_map *map = open_text(WEIGHED);
	const struct slotlb_node *held[500];
	unsigned int count = 0, diverted = 0;

	random_start(4);
	for (int step = 0; step < 200000; step++) {
		unsigned int key = random_below(10) ? 0 : random_below(1000), index;
		struct slotlb_route home;
		bool has_room;

		if (count == ARRAY_SIZE(held) || (count && random_below(100) < 48)) {
			index = random_below(count);
			slotlb_release(map, held[index]);
			held[index] = held[--count];
			continue;
		}
		ASSERT_EQ(0, slotlb_lookup(map, &key, sizeof(key), &home));
		has_room = slotlb_load(home.node) < bound(home.node, count + 1);
		held[count] = slotlb_acquire(map, &key, sizeof(key));
		ASSERT_LE(slotlb_load(held[count]), bound(held[count], count + 1));
		ASSERT_EQ(has_room, held[count] == home.node);
		diverted += !has_room;
		count++;
	}
	EXPECT_GT(diverted, 10000U);
	slotlb_close(map);
}

struct crowd {
	struct slotlb_map *map;
	atomic_bool stop;
	atomic_uint faults, rounds;
};

static void run_crowd(struct crowd *crowd, void *(*work)(void *crowd), const char *const *texts)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, crowd);
	for (int swap = 0; swap < 60 || crowd->rounds < 1000; swap++)
		crowd->faults += replace(crowd->map, texts[swap % 2]) != 0;
	crowd->stop = true;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *acquire_hot_key(void *context)
{
	struct crowd *crowd = context;
	const struct slotlb_node *held[25];

	for (; !crowd->stop; crowd->rounds++) {
		for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
			held[i] = slotlb_acquire(crowd->map, "hot", 3);
			crowd->faults +=
				slotlb_load(held[i]) > bound(held[i], THREADS * ARRAY_SIZE(held));
		}
		for (size_t i = 0; i < ARRAY_SIZE(held); i++)
			slotlb_release(crowd->map, held[i]);
	}
	return NULL;
}

TEST(the_bound_holds_among_threads_and_across_replacements)
{
	struct crowd crowd = { .map = open_text(WEIGHED) };

	run_crowd(&crowd, acquire_hot_key, (const char *[]){ WEIGHED, WEIGHED });
	EXPECT_EQ(0U, (unsigned int)crowd.faults);
	for (uint16_t port = 1; port <= 4; port++)
		EXPECT_EQ(0U, slotlb_load(slotlb_node_at(crowd.map, (char[2]){ 'a' + port - 1 },
							 port)));
	slotlb_close(crowd.map);
}

/* One map has only port 1 and the other only port 2, so an answer from both would show. */
static void *look_up_keys(void *context)
{
	struct crowd *crowd = context;

	for (unsigned int key = 0; !crowd->stop; key++, crowd->rounds++) {
		const struct slotlb_node *nodes[2];
		struct slotlb_route route;

		crowd->faults += slotlb_lookup(crowd->map, &key, sizeof(key), &route) ||
				 slotlb_replicas(crowd->map, &key, sizeof(key), nodes, 2) != 2 ||
				 nodes[0]->port != nodes[1]->port ||
				 (route.node->port == 1 && route.slot >= 64);
	}
	return NULL;
}

TEST(lookups_see_one_whole_map_while_it_is_replaced)
{
	static const char *const texts[] = { MAP("slots: 64, backends: ['a:1', 'b:1']"),
					     MAP("hash: ketama, backends: ['c:2', 'd:2', 'e:2']") };
	struct crowd crowd = { .map = open_text(texts[0]) };

	run_crowd(&crowd, look_up_keys, texts);
	EXPECT_EQ(0U, (unsigned int)crowd.faults);
	slotlb_close(crowd.map);
}

TEST_HARNESS_MAIN
