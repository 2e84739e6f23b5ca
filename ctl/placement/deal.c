// SPDX-License-Identifier: LGPL-2.1
#include "placement/deal.h"
#include "placement/sort.h"

static uint64_t total_weight(const struct ring_member *members, size_t count)
{
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += members[i].weight;
	return total;
}

/*
 * Turn n of a member comes at (n + 1/2) / weight, and ties go by order. Were a member's turns in a
 * row, weights of 100 and 100 would give all of a dozen partitions to the first.
 */
void deal_modulo(const struct ring_member *members, size_t count, uint16_t *owners, uint32_t slots)
{
	uint64_t total = total_weight(members, count);
	AUTOFREE uint64_t *times = NULL;
	size_t cycle = 0;

	for (size_t i = 0; total && i < count; i++) {
		uint64_t weight = members[i].weight;
		/* Later turns would come after the last slot. */
		uint64_t turns = MIN(weight, (slots + count) * weight / total + 1);

		for (uint64_t turn = 0; turn < turns; turn++)
			*APPEND(times, cycle) = ((2 * turn + 1) << 32) / weight << 16 | i;
	}
	if (cycle)
		sort_numbers(times, cycle);
	for (uint32_t slot = 0; slot < slots; slot++)
		owners[slot] = cycle ? (uint16_t)times[slot % cycle] : RING_NOBODY;
}

/* Gives each member in turn the next @wanted free slots. */
static void hand_out(const uint32_t *wanted, size_t count, uint16_t *owners)
{
	for (size_t i = 0; i < count; i++) {
		for (uint32_t given = 0; given < wanted[i]; given++) {
			while (*owners != RING_NOBODY)
				owners++;
			*owners = i;
		}
	}
}

/* Rounding each boundary to the nearest slot gives the ranges of `redis-cli --cluster create`. */
void deal_free_slots(const struct ring_member *members, size_t count, uint16_t *owners,
		     uint32_t slots)
{
	AUTOFREE uint32_t *wanted = xcalloc(count, sizeof(*wanted));
	uint64_t total = total_weight(members, count), so_far = 0;
	uint32_t vacant = 0, dealt = 0;

	if (!total)
		return;
	for (uint32_t slot = 0; slot < slots; slot++)
		vacant += owners[slot] == RING_NOBODY;
	for (size_t i = 0; i < count; i++) {
		so_far += members[i].weight;
		wanted[i] = (2 * so_far * vacant + total) / (2 * total) - dealt;
		dealt += wanted[i];
	}
	hand_out(wanted, count, owners);
}

/*
 * Shares are rounded down, and the slots left over go first to members that hold them already,
 * since that saves a move each, then to those who lost most by the rounding.
 */
static void set_quotas(const struct ring_member *members, size_t count, const uint32_t *held,
		       uint32_t *quotas, uint32_t slots)
{
	AUTOFREE uint64_t *claims = xcalloc(count, sizeof(*claims));
	uint64_t total = total_weight(members, count);
	uint32_t left = slots;
	size_t claim_count = 0;

	if (!total)
		return;
	for (size_t i = 0; i < count; i++) {
		uint64_t scaled = (uint64_t)slots * members[i].weight, lost = scaled % total;

		quotas[i] = scaled / total;
		left -= quotas[i];
		if (lost)
			claims[claim_count++] =
				(uint64_t)(held[i] <= quotas[i]) << 63 | (total - lost) << 16 | i;
	}
	sort_numbers(claims, claim_count);
	for (uint32_t i = 0; i < left; i++)
		quotas[(uint16_t)claims[i]]++;
}

void deal_rebalance(const struct ring_member *members, size_t count, uint16_t *owners,
		    uint32_t slots)
{
	AUTOFREE uint32_t *held = xcalloc(count, sizeof(*held));
	AUTOFREE uint32_t *wanted = xcalloc(count, sizeof(*wanted));

	for (uint32_t slot = 0; slot < slots; slot++)
		if (owners[slot] != RING_NOBODY)
			held[owners[slot]]++;
	set_quotas(members, count, held, wanted, slots);

	for (uint32_t slot = 0; slot < slots; slot++) {
		if (owners[slot] == RING_NOBODY)
			continue;
		if (wanted[owners[slot]])
			wanted[owners[slot]]--;
		else
			owners[slot] = RING_NOBODY;
	}
	hand_out(wanted, count, owners);
}
