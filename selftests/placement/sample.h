/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded inputs for the tests and benchmarks of placement. */
#ifndef SLOTLB_SELFTESTS_SAMPLE_H
#define SLOTLB_SELFTESTS_SAMPLE_H

#include <time.h>
#include "placement/ring.h"

enum { SLOTS = 65536, MOST_MEMBERS = 4096 };

/* A number below @limit. */
static inline uint32_t draw(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * UINT64_C(0xd1342543de82ef95) + 1;
	return (*seed >> 32) * limit >> 32;
}

/* Consecutive addresses in the network 10.@network.0.0, whose weights cycle from 1 to @heaviest. */
static inline void sample_members(struct ring_member *members, size_t count, uint8_t network,
				  uint32_t heaviest)
{
	for (size_t i = 0; i < count; i++) {
		uint8_t bytes[] = { 10, network, (i + 1) >> 8, i + 1 };
		struct slotlb_ip address = ip_from_bytes(AF_INET, bytes);

		members[i] = (struct ring_member){ ring_identity(&address, 0), 1 + i % heaviest };
	}
}

static inline void count_slots(const uint16_t *owners, uint32_t slots, uint32_t *held, size_t count)
{
	memset(held, 0, count * sizeof(*held));
	for (uint32_t slot = 0; slot < slots; slot++)
		if (owners[slot] < count)
			held[owners[slot]]++;
}

static inline uint32_t count_moves(const uint16_t *before, const uint16_t *after, uint32_t slots)
{
	uint32_t moves = 0;

	for (uint32_t slot = 0; slot < slots; slot++)
		moves += before[slot] != after[slot];
	return moves;
}

static inline double share_of(const struct ring_member *members, size_t count, size_t index,
			      uint32_t slots)
{
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += members[i].weight;
	return total ? (double)slots * members[index].weight / (double)total : 0;
}

struct ring_quality {
	double peak, trough; /* load over share */
	double movement; /* slots moved by a removal over those of the member removed: the mean */
};

static inline struct ring_quality measure_ring(struct ring_member *members, size_t count,
					       unsigned int removals)
{
	static uint16_t before[SLOTS], after[SLOTS];
	static uint32_t held[MOST_MEMBERS];
	struct ring_quality quality = { .trough = 1 };

	ring_build(members, count, before, SLOTS);
	count_slots(before, SLOTS, held, count);
	for (size_t i = 0; i < count; i++) {
		double load = held[i] / share_of(members, count, i, SLOTS);

		quality.peak = MAX(quality.peak, load);
		quality.trough = MIN(quality.trough, load);
	}
	for (unsigned int removal = 0; removal < removals; removal++) {
		size_t i = removal % count;
		uint32_t weight = members[i].weight;

		members[i].weight = 0;
		ring_build(members, count, after, SLOTS);
		members[i].weight = weight;
		quality.movement += (double)count_moves(before, after, SLOTS) / held[i] / removals;
	}
	return quality;
}

/* The thread's own time, which other load on the machine disturbs least. */
static inline double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#endif
