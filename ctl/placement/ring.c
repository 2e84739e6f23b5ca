// SPDX-License-Identifier: LGPL-2.1
/*
 * The weighted virtual-node ring with bounded loads.
 *
 * Every member has an endless sequence of virtual nodes, fixed by its identity. Node r arrives at
 * time r / weight, and the first node to arrive in a slot owns it. A member stops at its cap, a
 * little above its share, and the last free slots are kept for those still below their floor.
 * Neither the nodes nor their times depend on who else is a member, so a change moves the slots
 * that it must, and a few more where a cap or a floor displaces a neighbour.
 *
 * Directors of different versions must build the same table, so every constant and every rounding
 * in this file is frozen.
 */
#include <stdlib.h>
#include <xxhash.h>
#include "placement/ring.h"

/* Knuth's MMIX generator. Its period is full, so a member's nodes reach every slot in the end. */
#define NODE_MULTIPLIER UINT64_C(6364136223846793005)
#define NODE_INCREMENT UINT64_C(1442695040888963407)

#define CAP_PERCENT 101
/* Below this share, a single slot of slack is over 6%, so there is none. */
#define SMALL_SHARE 16
#define ROUNDS_PER_OCTAVE 16
#define TIME_FRACTION_BITS 20

struct runner {
	uint64_t node;	 /* the generator's state: at first, the identity */
	uint64_t thrown; /* nodes so far */
	uint32_t weight;
	uint32_t held, floor, cap;
	uint16_t index;
};

struct race {
	struct runner *runners; /* those that may still gain a slot, by identity */
	size_t count;
	uint16_t *owners;
	uint32_t slots, taken;
	uint32_t spare; /* free slots beyond those that the floors need */
};

uint64_t ring_identity(const struct slotlb_ip *address, uint16_t port)
{
	return XXH64(address->byte, sizeof(address->byte), port);
}

static int compare_runners(const void *left, const void *right)
{
	const struct runner *a = left, *b = right;

	if (a->node != b->node)
		return a->node < b->node ? -1 : 1;
	return a->index - b->index;
}

static uint64_t enter_members(struct race *race, const struct ring_member *members, size_t count)
{
	uint64_t total = 0;

	race->runners = xcalloc(count, sizeof(*race->runners));
	for (size_t i = 0; i < count; i++) {
		if (!members[i].weight)
			continue;
		race->runners[race->count++] = (struct runner){ .node = members[i].identity,
								.weight = members[i].weight,
								.index = i };
		total += members[i].weight;
	}
	qsort(race->runners, race->count, sizeof(*race->runners), compare_runners);
	return total;
}

static uint32_t square_root(uint64_t square)
{
	uint64_t root = 0;

	for (uint64_t bit = 1 << 16; bit; bit >>= 1)
		if ((root | bit) * (root | bit) <= square)
			root |= bit;
	return root;
}

/*
 * Unbounded, a member's load would scatter around its share by the share's square root. The floor
 * lies 1.6 times that below: it catches only the stragglers, and so adds next to no movement.
 */
static void bound_runner(struct runner *runner, uint32_t slots, uint64_t total_weight)
{
	uint64_t scaled = (uint64_t)slots * runner->weight;
	uint64_t share = scaled / total_weight;

	if (share < SMALL_SHARE) {
		runner->floor = share;
		runner->cap = DIV_ROUND_UP(scaled, total_weight);
	} else {
		runner->floor = share - square_root(share * 5 / 2);
		runner->cap = DIV_ROUND_UP(scaled * CAP_PERCENT, total_weight * 100);
	}
}

static void set_bounds(struct race *race, uint64_t total_weight)
{
	uint32_t empty = 0;

	race->spare = race->slots;
	for (size_t i = 0; i < race->count; i++) {
		struct runner *runner = &race->runners[i];

		bound_runner(runner, race->slots, total_weight);
		race->spare -= runner->floor;
		empty += !runner->floor;
	}

	/* Where there is room, even the lightest member gets a slot. */
	if (empty > race->spare)
		return;
	race->spare -= empty;
	for (size_t i = 0; i < race->count; i++)
		race->runners[i].floor = MAX(race->runners[i].floor, 1);
}

/* How many more slots @runner may take, as things stand. */
static uint32_t room(const struct race *race, const struct runner *runner)
{
	return MIN(runner->cap, MAX(runner->held, runner->floor) + race->spare) - runner->held;
}

static uint16_t *next_node(uint64_t *node, uint16_t *owners, uint64_t slots)
{
	*node = *node * NODE_MULTIPLIER + NODE_INCREMENT;
	return &owners[(*node >> 32) * slots >> 32];
}

/* Returns how many slots it took. Whether one is free cannot be predicted, so that is no branch. */
static uint32_t throw_early(const struct race *race, struct runner *runner, uint64_t nodes,
			    uint32_t allowed)
{
	const uint16_t flip = RING_NOBODY ^ runner->index;
	uint64_t node = runner->node;
	uint32_t left = allowed;

	for (; nodes && left; nodes--) {
		uint16_t *owner = next_node(&node, race->owners, race->slots);
		uint32_t vacant = *owner == RING_NOBODY;

		*owner ^= flip & -vacant;
		left -= vacant;
	}
	runner->node = node;
	return allowed - left;
}

/* The same for a table that is nearly full, where a branch is cheaper than a store. */
static uint32_t throw_late(const struct race *race, struct runner *runner, uint64_t nodes,
			   uint32_t allowed)
{
	uint64_t node = runner->node;
	uint32_t left = allowed;

	for (; nodes && left; nodes--) {
		uint16_t *owner = next_node(&node, race->owners, race->slots);

		if (__builtin_expect(*owner == RING_NOBODY, 0)) {
			*owner = runner->index;
			left--;
		}
	}
	runner->node = node;
	return allowed - left;
}

static void throw_nodes(struct race *race, struct runner *runner, uint64_t due)
{
	uint32_t secured = MAX(runner->held, runner->floor);
	bool late = race->taken > race->slots - race->slots / 16;
	uint32_t taken = (late ? throw_late : throw_early)(race, runner, due - runner->thrown,
							   room(race, runner));

	runner->thrown = due;
	runner->held += taken;
	race->taken += taken;
	race->spare -= MAX(runner->held, secured) - secured;
}

/*
 * Sorting the nodes by exact time would cost more than all the rest, so time passes in rounds,
 * each ending about 4% later than the last. The scale is absolute, which keeps it independent of
 * the membership, and geometric, which serves any spread of weights in a few hundred rounds.
 */
static uint64_t round_end(unsigned int round)
{
	return (uint64_t)(ROUNDS_PER_OCTAVE + round % ROUNDS_PER_OCTAVE)
	       << (round / ROUNDS_PER_OCTAVE);
}

static uint64_t nodes_due(uint32_t weight, unsigned int round)
{
	return round_end(round) * weight >> TIME_FRACTION_BITS;
}

/* Going first is an advantage, so the direction alternates. */
static void run_round(struct race *race, unsigned int round)
{
	size_t kept = 0;

	for (size_t i = 0; i < race->count; i++) {
		struct runner *runner = &race->runners[round % 2 ? race->count - 1 - i : i];
		uint64_t due = nodes_due(runner->weight, round);

		if (due > runner->thrown)
			throw_nodes(race, runner, due);
	}
	for (size_t i = 0; i < race->count; i++)
		if (room(race, &race->runners[i]))
			race->runners[kept++] = race->runners[i];
	race->count = kept;
}

/* Skips the rounds in which no node arrives. */
static unsigned int next_round(const struct race *race, unsigned int round)
{
	for (;; round++)
		for (size_t i = 0; i < race->count; i++)
			if (nodes_due(race->runners[i].weight, round) > race->runners[i].thrown)
				return round;
}

void ring_build(const struct ring_member *members, size_t count, uint16_t *owners, uint32_t slots)
{
	struct race race = { .owners = owners, .slots = slots };
	uint64_t total_weight = enter_members(&race, members, count);

	for (uint32_t slot = 0; slot < slots; slot++)
		owners[slot] = RING_NOBODY;
	set_bounds(&race, total_weight);
	for (unsigned int round = 0; race.count > 1; round++) {
		round = next_round(&race, round);
		run_round(&race, round);
	}

	/* The caps add up to all the slots or more, so the last runner has room for the rest. */
	if (race.count)
		for (uint32_t slot = 0; slot < slots; slot++)
			if (owners[slot] == RING_NOBODY)
				owners[slot] = race.runners[0].index;
	free(race.runners);
}
