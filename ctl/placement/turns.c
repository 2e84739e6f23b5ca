// SPDX-License-Identifier: LGPL-2.1
/* Smooth weighted round-robin, laid out ahead as one cycle. */
#include <stdlib.h>
#include "placement/ring.h"
#include "placement/sort.h"

struct taker {
	uint64_t identity;
	uint64_t turns;
	uint16_t index;
};

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static int compare_takers(const void *left, const void *right)
{
	const struct taker *a = left, *b = right;

	if (a->turns != b->turns)
		return a->turns < b->turns ? -1 : 1;
	return (a->identity > b->identity) - (a->identity < b->identity);
}

/* Turns weights into the shortest cycle that fits in @room, and returns its length. */
static uint32_t count_turns(struct taker *takers, size_t count, uint32_t room)
{
	uint64_t divisor = 0, total = 0;
	uint32_t length = 0;

	for (size_t i = 0; i < count; i++) {
		divisor = common_divisor(takers[i].turns, divisor);
		total += takers[i].turns;
	}
	for (size_t i = 0; i < count; i++) {
		if (total / divisor <= room)
			takers[i].turns /= divisor;
		else /* One turn each is set aside, so that rounding starves nobody. */
			takers[i].turns = MAX(takers[i].turns * (room - count) / total, 1);
		length += takers[i].turns;
	}
	return length;
}

/*
 * A taker's turns are evenly spaced over the cycle. Each taker has its own phase, or those of
 * equal weight would come in a clump.
 */
static void lay_out(const struct taker *takers, size_t count, uint16_t *owners, uint32_t length)
{
	AUTOFREE uint64_t *times = xcalloc(length, sizeof(*times));
	uint32_t next = 0;

	for (size_t rank = 0; rank < count; rank++) {
		uint64_t phase = ((uint64_t)(2 * rank + 1) << 31) / count;

		for (uint64_t turn = 0; turn < takers[rank].turns; turn++)
			times[next++] = ((turn << 32) + phase) / takers[rank].turns << 16 | rank;
	}
	sort_numbers(times, length);
	for (uint32_t i = 0; i < length; i++)
		owners[i] = takers[(uint16_t)times[i]].index;
}

uint32_t ring_build_turns(const struct ring_member *members, size_t count, uint16_t *owners,
			  uint32_t room)
{
	AUTOFREE struct taker *takers = xcalloc(count, sizeof(*takers));
	size_t taker_count = 0;
	uint32_t length;

	for (size_t i = 0; i < count; i++)
		if (members[i].weight)
			takers[taker_count++] =
				(struct taker){ members[i].identity, members[i].weight, i };
	if (!taker_count) {
		owners[0] = RING_NOBODY;
		return 1;
	}
	qsort(takers, taker_count, sizeof(*takers), compare_takers);
	taker_count = MIN(taker_count, room);
	length = count_turns(takers, taker_count, room);
	lay_out(takers, taker_count, owners, length);
	return length;
}
