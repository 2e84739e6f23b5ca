// SPDX-License-Identifier: GPL-2.0
/* The bounded ring and round-robin turns. */
#include <math.h>
#include "placement/sample.h"
#include "lib/harness.h"

static struct ring_member members[MOST_MEMBERS], reversed[MOST_MEMBERS];
static uint16_t owners[4 * SLOTS], others[4 * SLOTS];
static uint32_t held[MOST_MEMBERS];

static uint64_t digest(uint32_t slots)
{
	uint64_t sum = 0;

	for (uint32_t slot = 0; slot < slots; slot++)
		sum = sum * 1000003 + owners[slot];
	return sum;
}

/* Directors of different versions must agree, so these values never change. */
TEST(golden_tables)
{
	static const struct {
		size_t count;
		uint32_t heaviest, slots;
		uint64_t digest;
	} tables[] = {
		{ 3, 3, SLOTS, 0x922fd36d3830c88a },
		{ 100, 1, SLOTS, 0xa93eeb249d4f1425 },
		{ 1000, 3, SLOTS, 0x1151f89c238b2ef9 },
		{ 4096, 4096, 4 * SLOTS, 0xd73d521470c79c7c },
		{ 7, 2, 101, 0xb7b4b1c70ffb9000 },
		{ 50, 1, 16, 0x86d69aef7b75aa75 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		sample_members(members, tables[i].count, 0, tables[i].heaviest);
		ring_build(members, tables[i].count, owners, tables[i].slots);
		EXPECT_EQ(tables[i].digest, digest(tables[i].slots));
	}
}

TEST(golden_identities)
{
	struct slotlb_ip address;

	ASSERT_EQ(0, ip_parse("2001:db8::1", &address));
	EXPECT_EQ(UINT64_C(0x97f11e0685f67ae8), ring_identity(&address, 0));
	EXPECT_EQ(UINT64_C(0xe6be5bba7e84b3d9), ring_identity(&address, 6379));
}

TEST(balance_and_movement)
{
	static const struct {
		size_t count;
		uint32_t heaviest;
		struct ring_quality bound;
	} cases[] = {
		{ 100, 1, { .peak = 1.012, .trough = 0.93, .movement = 1.25 } },
		{ 100, 3, { .peak = 1.015, .trough = 0.91, .movement = 1.25 } },
		{ 1000, 1, { .peak = 1.025, .trough = 0.80, .movement = 2.0 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (uint8_t network = 0; network < 4; network++) {
			struct ring_quality quality;

			sample_members(members, cases[i].count, network, cases[i].heaviest);
			quality = measure_ring(members, cases[i].count, 21);
			EXPECT_TRUE(quality.peak <= cases[i].bound.peak);
			EXPECT_TRUE(quality.trough >= cases[i].bound.trough);
			EXPECT_TRUE(quality.movement <= cases[i].bound.movement);
		}
	}
}

/* From one member to many, with weights from alike to far apart, and some of none. */
static size_t random_members(uint64_t *seed)
{
	size_t count = 1 + draw(seed, 1 << draw(seed, 10));
	unsigned int spread = draw(seed, 17);

	sample_members(members, count, draw(seed, 256), 1);
	for (size_t i = 0; i < count; i++) {
		members[i].weight = draw(seed, 1 << draw(seed, spread + 1)) | !i;
		reversed[count - 1 - i] = members[i];
	}
	return count;
}

TEST(any_membership_is_bounded_and_has_no_order)
{
	uint64_t seed = 1;

	for (int trial = 0; trial < 400; trial++) {
		uint32_t slots = 1 + draw(&seed, 1 << draw(&seed, 16));
		size_t count = random_members(&seed);

		ring_build(members, count, owners, slots);
		ring_build(reversed, count, others, slots);
		for (uint32_t slot = 0; slot < slots; slot++) {
			ASSERT_LT(owners[slot], count);
			ASSERT_EQ(owners[slot], count - 1 - others[slot]);
		}
		count_slots(owners, slots, held, count);
		for (size_t i = 0; i < count; i++) {
			double share = share_of(members, count, i, slots);

			ASSERT_TRUE(held[i] <= ceil(share * 1.01));
			ASSERT_TRUE(held[i] >= floor(share - sqrt(2.5 * share)));
		}
	}
}

TEST(lightest_member_gets_a_slot)
{
	sample_members(members, 4, 0, 1);
	members[0].weight = members[1].weight = members[2].weight = UINT16_MAX;
	ring_build(members, 4, owners, SLOTS);
	count_slots(owners, SLOTS, held, 4);
	EXPECT_EQ(1U, held[3]);
}

TEST(small_tables_are_exact)
{
	sample_members(members, 3, 0, 3);
	ring_build(members, 3, owners, 12);
	count_slots(owners, 12, held, 3);
	for (size_t i = 0; i < 3; i++)
		EXPECT_EQ(2 * (i + 1), held[i]);
}

TEST(no_weight_means_nobody)
{
	members[0].weight = 0;
	for (size_t count = 0; count < 2; count++) {
		owners[0] = owners[7] = 0;
		ring_build(members, count, owners, 8);
		EXPECT_EQ(RING_NOBODY, owners[0]);
		EXPECT_EQ(RING_NOBODY, owners[7]);
		owners[0] = 0;
		EXPECT_EQ(1U, ring_build_turns(members, count, owners, 8));
		EXPECT_EQ(RING_NOBODY, owners[0]);
	}
}

TEST(turns_are_short_and_smooth)
{
	sample_members(members, 3, 0, 3);
	for (size_t i = 0; i < 3; i++)
		members[i].weight *= 100;
	ASSERT_EQ(6U, ring_build_turns(members, 3, owners, SLOTS));
	for (uint32_t turns = 1; turns <= 6; turns++) {
		count_slots(owners, turns, held, 3);
		for (size_t i = 0; i < 3; i++)
			EXPECT_TRUE(fabs(held[i] - share_of(members, 3, i, turns)) <= 1);
	}
	EXPECT_EQ(3U, held[2]);
}

TEST(turns_fit_starve_nobody_and_have_no_order)
{
	uint64_t seed = 2;

	for (int trial = 0; trial < 200; trial++) {
		size_t count = random_members(&seed);
		uint32_t room = count + draw(&seed, 8192);
		uint32_t length = ring_build_turns(members, count, owners, room);

		ASSERT_LE(length, room);
		ASSERT_EQ(length, ring_build_turns(reversed, count, others, room));
		for (uint32_t turn = 0; turn < length; turn++)
			ASSERT_EQ(owners[turn], count - 1 - others[turn]);
		count_slots(owners, length, held, count);
		for (size_t i = 0; i < count; i++)
			ASSERT_EQ(members[i].weight > 0, held[i] > 0);
	}
}

TEST_HARNESS_MAIN
