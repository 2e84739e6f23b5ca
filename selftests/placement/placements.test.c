// SPDX-License-Identifier: GPL-2.0
/* The placements that only shard maps have. */
#include <math.h>
#include "placement/continuum.h"
#include "placement/deal.h"
#include "placement/sample.h"
#include "placement/walk.h"
#include "lib/harness.h"

static struct ring_member members[MOST_MEMBERS];
static uint16_t before[SLOTS], after[SLOTS];
static uint32_t held[MOST_MEMBERS], held_before[MOST_MEMBERS];

TEST(classic_ring_moves_slots_only_to_the_joiner)
{
	for (size_t count = 1; count < 40; count++) {
		sample_members(members, count + 1, count, 3);
		continuum_build(members, count, 160, before, SLOTS);
		continuum_build(members, count + 1, 160, after, SLOTS);
		for (uint32_t slot = 0; slot < SLOTS; slot++)
			ASSERT_TRUE(after[slot] == before[slot] || after[slot] == count);
		EXPECT_TRUE(fabs(count_moves(before, after, SLOTS) /
					 share_of(members, count + 1, count, SLOTS) -
				 1) < 0.3);
	}
}

TEST(modulo_repeats_by_weight)
{
	static const uint16_t expected[] = { 1, 0, 1, 1, 0, 1, 1 };

	sample_members(members, 2, 0, 2);
	deal_modulo(members, 2, after, ARRAY_SIZE(expected));
	EXPECT_EQ(0, memcmp(expected, after, sizeof(expected)));
}

TEST(modulo_depends_only_on_the_ratio_of_weights)
{
	uint64_t seed = 1;

	for (int trial = 0; trial < 200; trial++) {
		uint32_t count = 1 + draw(&seed, 20), slots = 1 + draw(&seed, 200);
		uint32_t heaviest = 1 + draw(&seed, 4), scale = 1 + draw(&seed, 16000);

		for (uint32_t i = 0; i < count; i++)
			members[i].weight = 1 + draw(&seed, heaviest);
		deal_modulo(members, count, before, slots);
		for (uint32_t i = 0; i < count; i++)
			members[i].weight *= scale;
		deal_modulo(members, count, after, slots);
		ASSERT_EQ(0, memcmp(before, after, slots * sizeof(*after)));
		for (uint32_t slot = 0; heaviest == 1 && slot < slots; slot++)
			ASSERT_EQ(slot % count, after[slot]);
	}
}

static size_t random_weights(uint64_t *seed, size_t count)
{
	for (size_t i = 0; i < count; i++)
		members[i].weight = draw(seed, 4) + !i;
	return count;
}

/* No table within one slot of every share keeps more slots in place than this. */
static uint32_t most_kept(size_t count, uint32_t slots)
{
	uint32_t kept = 0, left_over = slots, may_round_up = 0;

	for (size_t i = 0; i < count; i++) {
		double share = share_of(members, count, i, slots);
		uint32_t whole = (uint32_t)share;

		kept += MIN(held_before[i], whole);
		left_over -= whole;
		may_round_up += share > whole && held_before[i] > whole;
	}
	return kept + MIN(left_over, may_round_up);
}

TEST(rebalancing_is_even_and_moves_the_fewest)
{
	uint64_t seed = 3;

	for (int trial = 0; trial < 500; trial++) {
		size_t count = random_weights(&seed, 1 + draw(&seed, 30));
		uint32_t slots = 1 + draw(&seed, 2000);

		memset(before, 0xff, slots * sizeof(*before));
		deal_free_slots(members, count, before, slots);
		memcpy(after, before, slots * sizeof(*after));
		deal_rebalance(members, count, after, slots);
		ASSERT_EQ(0U, count_moves(before, after, slots));

		count = random_weights(&seed, count + draw(&seed, 3));
		deal_rebalance(members, count, after, slots);
		count_slots(before, slots, held_before, count);
		count_slots(after, slots, held, count);
		for (size_t i = 0; i < count; i++)
			ASSERT_TRUE(fabs(held[i] - share_of(members, count, i, slots)) < 1);
		ASSERT_EQ(slots - most_kept(count, slots), count_moves(before, after, slots));
	}
}

TEST(replicas_follow_the_ring_and_prefer_new_zones)
{
	static const uint16_t owners[] = { 0, 0, 1, 2, 1, 3, 0 }, zones[] = { 0, 0, 1, 1 };
	static const uint16_t from_start[] = { 0, 2, 1, 3 }, from_end[] = { 3, 0, 1, 2 };
	struct layout layout;
	struct walk walk;
	uint16_t picks[5];

	layout_init(&layout, SCHEME_PLAIN, ARRAY_SIZE(owners));
	memcpy(layout.owners, owners, sizeof(owners));
	walk_init(&walk, &layout, zones);
	ASSERT_EQ(4U, walk_replicas(&walk, 0, picks, 5));
	EXPECT_EQ(0, memcmp(from_start, picks, sizeof(from_start)));
	ASSERT_EQ(4U, walk_replicas(&walk, 5, picks, 4));
	EXPECT_EQ(0, memcmp(from_end, picks, sizeof(from_end)));
	walk_free(&walk);
	layout_free(&layout);
}

TEST(aligned_rings_keep_every_owner)
{
	static const struct ketama_server servers[] = { { "a", 0, 1 },
							{ "b", 1, 2 },
							{ "c", 2, 1 } };
	struct layout plain[2], aligned[2];

	for (size_t i = 0; i < 2; i++) {
		continuum_build_ketama(servers, 2 + i, &plain[i]);
		continuum_build_ketama(servers, 2 + i, &aligned[i]);
	}
	ASSERT_TRUE(layout_align(&aligned[0], &aligned[1]));
	for (uint32_t key = 0; key < 20000; key++) {
		uint32_t cell = layout_find(&aligned[0], &key, sizeof(key)).cell;

		for (size_t i = 0; i < 2; i++)
			ASSERT_EQ(plain[i].owners[layout_find(&plain[i], &key, sizeof(key)).cell],
				  aligned[i].owners[cell]);
	}
	for (size_t i = 0; i < 2; i++) {
		layout_free(&plain[i]);
		layout_free(&aligned[i]);
	}
}

/* The ranges that Solr lists for new collections. */
TEST(solr_ranges)
{
	static const uint32_t of_three[] = { 0xd554ffff, 0x2aa9ffff, 0x7fffffff };
	static const uint32_t of_five[] = { 0xb332ffff, 0xe665ffff, 0x1998ffff, 0x4ccbffff,
					    0x7fffffff };
	uint32_t ends[5];

	key_solr_ends(ends, 3);
	for (size_t i = 0; i < 3; i++)
		EXPECT_EQ(of_three[i], ends[i] ^ SOLR_SIGN);
	key_solr_ends(ends, 5);
	for (size_t i = 0; i < 5; i++)
		EXPECT_EQ(of_five[i], ends[i] ^ SOLR_SIGN);
}

TEST_HARNESS_MAIN
