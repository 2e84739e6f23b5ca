// SPDX-License-Identifier: GPL-2.0
// suite: unsanitized
/* Lookups allocate nothing. This program replaces malloc(), as the sanitizers also would. */
#include <pthread.h>
#include <stdatomic.h>
#include "lib/harness.h"
#include "slotlb.h"

#define BACKENDS "backends: [{address: a, replicas: [c, d]}, {address: b, zone: z}]}]"

static const char *const texts[] = {
	"services: [{name: m, " BACKENDS,
	"services: [{name: m, hash: redis, " BACKENDS,
	"services: [{name: m, hash: kafka, slots: 9, " BACKENDS,
	"services: [{name: m, hash: solr, slots: 9, " BACKENDS,
	"services: [{name: m, hash: ketama, " BACKENDS,
	"services: [{name: m, hash: round-robin, " BACKENDS,
	"services: [{name: m, placement: range, backends: [a, {address: b, start: k}]}]",
};

void *next_malloc(size_t size) __asm__("__libc_malloc");
void *next_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *next_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static thread_local unsigned long allocations;
static atomic_ulong rounds;
static atomic_bool stop;

#pragma GCC visibility push(default)

void *malloc(size_t size)
{
	allocations++;
	return next_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	allocations++;
	return next_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	allocations++;
	return next_realloc(ptr, size);
}

#pragma GCC visibility pop

static void *look_up(void *map)
{
	static unsigned long result;

	for (; !stop; rounds++) {
		const struct slotlb_node *nodes[2];
		struct slotlb_route route;

		slotlb_lookup(map, "a!b", 3, &route);
		slotlb_lookup_read(map, NULL, 0, &route);
		slotlb_replicas(map, "{a}b", 4, nodes, 2);
		slotlb_release(map, slotlb_acquire(map, "key", 3));
		slotlb_epoch(map);
	}
	result = allocations;
	return &result;
}

TEST(none_in_a_new_thread_while_the_map_is_replaced)
{
	struct slotlb_map *map = slotlb_open_text(texts[0], strlen(texts[0]), NULL);
	unsigned long *in_lookups;
	pthread_t thread;

	ASSERT_NE(NULL, map);
	ASSERT_GT(allocations, 0U);
	ASSERT_EQ(0, pthread_create(&thread, NULL, look_up, map));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		ASSERT_EQ(0, slotlb_replace(map, texts[i], strlen(texts[i])));
		for (unsigned long enough = rounds + 2; rounds < enough;)
			usleep(100);
	}
	stop = true;
	pthread_join(thread, (void **)&in_lookups);
	EXPECT_EQ(0U, *in_lookups);
	slotlb_close(map);
}

TEST_HARNESS_MAIN
