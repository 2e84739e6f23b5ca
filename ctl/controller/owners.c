// SPDX-License-Identifier: GPL-2.0
#include "controller/owners.h"

#include <endian.h>
#include <stdlib.h>
#include <xxhash.h>
#include "placement/ring.h"

enum { FULL_RAMP = 100, STAND_IN_PROBES = 32 };

struct circle {
	struct ring_member *members;
	uint16_t *ids;
	size_t count;
};

enum slotlb_key service_key(const struct service *service)
{
	if (service->hash == HASH_ROUND_ROBIN)
		return SLOTLB_KEY_TURN;
	return service->hash == HASH_SOURCE ? SLOTLB_KEY_SOURCE : SLOTLB_KEY_FLOW;
}

static struct circle circle_new(size_t room)
{
	return (struct circle){ xcalloc(room, sizeof(struct ring_member)),
				xcalloc(room, sizeof(uint16_t)), 0 };
}

static void circle_add(struct circle *circle, uint16_t id, const struct slotlb_ip *address,
		       uint32_t weight)
{
	circle->members[circle->count] = (struct ring_member){ ring_identity(address, 0), weight };
	circle->ids[circle->count++] = id;
}

/* Frees @circle. */
static struct owners circle_place(struct circle circle, const struct service *service,
				  uint32_t slot_count)
{
	struct owners owners = { xcalloc(slot_count, sizeof(*owners.ids)), slot_count };

	if (service->hash == HASH_ROUND_ROBIN)
		owners.count =
			ring_build_turns(circle.members, circle.count, owners.ids, owners.count);
	else
		ring_build(circle.members, circle.count, owners.ids, owners.count);
	for (uint32_t slot = 0; slot < owners.count; slot++)
		owners.ids[slot] = owners.ids[slot] == RING_NOBODY ? SLOTLB_NOBODY :
								     circle.ids[owners.ids[slot]];
	free(circle.members);
	free(circle.ids);
	return owners;
}

static bool is_member(const struct seat *seat)
{
	return seat->note.role == ROLE_ACTIVE && seat->note.weight;
}

/* The percentage of the slots offered to it that a backend takes. */
static unsigned int appetite(const struct roster *roster, const struct seat *seat)
{
	if (!seat->usable)
		return 0;
	return roster->all_down ? FULL_RAMP : MAX(seat->note.health.ramp, 1);
}

/* A ring of the members; with @willing_only, weighted by how much each will take. */
static struct owners place(const struct roster *roster, bool willing_only)
{
	struct circle circle = circle_new(roster->count);

	for (uint32_t id = 1; id < roster->count; id++) {
		const struct seat *seat = &roster->seats[id];
		uint32_t weight = seat->note.weight;

		if (willing_only)
			weight = DIV_ROUND_UP(weight * appetite(roster, seat), FULL_RAMP);
		if (is_member(seat))
			circle_add(&circle, id, &seat->note.address, weight);
	}
	return circle_place(circle, roster->service, roster->service->slots);
}

/*
 * A slot whose owner will not take it looks at other slots, in an order that is its own, and goes
 * to the first of their owners that will. So a failure moves the failed backend's slots and no
 * others, also when others have failed before; a second ring without it would not promise that.
 */
static uint16_t stand_in(const struct roster *roster, struct owners ring, uint32_t slot)
{
	uint64_t hash = slotlb_mix(slotlb_mix(slot + 1));
	unsigned int percentile = (uint32_t)hash % FULL_RAMP;
	uint16_t id = ring.ids[slot];

	for (int probe = 0; probe < STAND_IN_PROBES; probe++) {
		if (percentile < appetite(roster, &roster->seats[id]))
			return id;
		hash = slotlb_mix(hash + slot);
		id = ring.ids[slotlb_scale(hash, ring.count)];
	}
	return SLOTLB_NOBODY;
}

static bool all_willing(const struct roster *roster)
{
	for (uint32_t id = 1; id < roster->count; id++)
		if (is_member(&roster->seats[id]) &&
		    appetite(roster, &roster->seats[id]) < FULL_RAMP)
			return false;
	return true;
}

struct owners owners_now(const struct roster *roster)
{
	struct owners ring, owners, last_resort = {};

	if (all_willing(roster) || roster->service->hash == HASH_ROUND_ROBIN)
		return place(roster, true);
	ring = place(roster, false);
	owners = (struct owners){ xcalloc(ring.count, sizeof(*ring.ids)), ring.count };
	for (uint32_t slot = 0; slot < ring.count; slot++) {
		owners.ids[slot] = stand_in(roster, ring, slot);
		if (owners.ids[slot] != SLOTLB_NOBODY)
			continue;
		if (!last_resort.ids)
			last_resort = place(roster, true);
		owners.ids[slot] = last_resort.ids[slot];
	}
	free(ring.ids);
	free(last_resort.ids);
	return owners;
}

/*
 * A fresh director cannot tell since when a backend has been out of reach. If it was so then, its
 * flows are on the stand-ins; if not, they are lost anyway. Frees @ring.
 */
static struct owners pass_over_lost(const struct roster *roster, struct owners ring)
{
	struct owners owners = { xmemdup(ring.ids, ring.count * sizeof(*ring.ids)), ring.count };

	for (uint32_t slot = 0; slot < ring.count; slot++) {
		const struct seat *seat = &roster->seats[ring.ids[slot]];

		if (seat->note.reach && seat->note.reach != REACH_ASKING && !seat->hop.via)
			owners.ids[slot] = stand_in(roster, ring, slot) ?: ring.ids[slot];
	}
	free(ring.ids);
	return owners;
}

struct owners owners_then(const struct roster *roster, const struct membership *membership)
{
	struct circle circle = circle_new(membership->member_count);

	for (size_t i = 0; i < membership->member_count; i++) {
		const struct member *member = &membership->members[i];

		circle_add(&circle, roster_find(roster, &member->address), &member->address,
			   member->weight);
	}
	return pass_over_lost(roster, circle_place(circle, roster->service, membership->slots));
}

/* By address, since ids depend on a director's own history. */
uint64_t owners_digest(const struct roster *roster, struct owners owners, uint32_t subslots)
{
	AUTOFREE uint64_t *identities = xcalloc(roster->count, sizeof(*identities));
	uint64_t digest = roster->service->seed ^ service_key(roster->service);
	uint32_t slot_count = owners.count / subslots;
	uint64_t batch[1024];

	for (uint32_t id = 1; id < roster->count; id++)
		identities[id] = htole64(ring_identity(&roster->seats[id].note.address, 0));
	for (uint32_t first = 0; first < slot_count; first += ARRAY_SIZE(batch)) {
		size_t count = MIN(ARRAY_SIZE(batch), slot_count - first);

		for (size_t i = 0; i < count; i++)
			batch[i] = identities[owners.ids[(first + i) * subslots]];
		digest = XXH64(batch, count * sizeof(*batch), digest);
	}
	return digest;
}
