// SPDX-License-Identifier: GPL-2.0
#include "controller/moves.h"

#include <stdlib.h>
#include "controller/subslots.h"

struct step {
	const struct roster *roster;
	struct timing timing;
	bool lists_candidates;
};

void slots_free(struct slots *slots)
{
	free(slots->owners.ids);
	free(slots->moves);
	*slots = (struct slots){};
}

static uint16_t carried_id(const struct roster *roster, uint16_t id)
{
	return id < roster->count && roster->seats[id].kept ? id : SLOTLB_NOBODY;
}

static struct slotlb_move carry_move(const struct roster *roster, struct slotlb_move move)
{
	move.owner = carried_id(roster, move.owner);
	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
		move.bases[class] = carried_id(roster, move.bases[class]);
	for (int i = 0; i < SLOTLB_CANDIDATES; i++)
		move.candidates[i] = carried_id(roster, move.candidates[i]);
	return move;
}

void slots_from_live(struct slots *slots, const struct live *live, const struct slotlb_move *moves,
		     const struct roster *roster)
{
	uint32_t count = live->table->slot_count;

	*slots = (struct slots){ .owners = { xcalloc(count, sizeof(uint16_t)), count } };
	for (uint32_t slot = 0; slot < count; slot++) {
		ssize_t index = table_find_move(live->table, live->wide, slot);
		uint16_t owner =
			index < 0 ? slotlb_slot(live->table, live->wide, slot) : moves[index].owner;

		if (index >= 0)
			*APPEND(slots->moves, slots->move_count) =
				(struct slot_move){ slot, carry_move(roster, moves[index]) };
		slots->owners.ids[slot] = carried_id(roster, owner);
	}
}

void move_add_candidate(struct slotlb_move *move, uint16_t id)
{
	int i = 0;

	while (i < SLOTLB_CANDIDATES && move->candidates[i] != id &&
	       move->candidates[i] != SLOTLB_NOBODY)
		i++;
	if (i < SLOTLB_CANDIDATES && id != SLOTLB_NOBODY)
		move->candidates[i] = id;
}

/* The most recent first, but those that have failed last: a dead hop ends the chain. */
static void list_candidates(const struct step *step, struct slotlb_move *move,
			    const struct slotlb_move *before)
{
	uint16_t recent[3 + SLOTLB_CANDIDATES] = { move->owner, move->bases[SLOTLB_CLASS_TCP],
						   before->owner };
	struct slotlb_move chosen = {};

	memcpy(recent + 3, before->candidates, sizeof(before->candidates));
	for (size_t i = 0; i < ARRAY_SIZE(recent); i++)
		move_add_candidate(&chosen, recent[i]);
	if (chosen.candidates[0] == move->owner && chosen.candidates[1] == SLOTLB_NOBODY)
		return;
	for (int i = 0; i < SLOTLB_CANDIDATES; i++)
		if (step->roster->seats[chosen.candidates[i]].usable)
			move_add_candidate(move, chosen.candidates[i]);
	for (int i = 0; i < SLOTLB_CANDIDATES; i++)
		move_add_candidate(move, chosen.candidates[i]);
}

/*
 * Where the flows of @class that have no record are, or @owner if there is none to protect. For a
 * second move that is the effective base of the first, not the stored one: past the deadline, those
 * flows are on the first move's owner.
 */
static uint16_t find_base(const struct step *step, const struct slotlb_move *before,
			  enum slotlb_class class, uint16_t owner)
{
	const struct seat *seats = step->roster->seats;
	uint32_t now = step->timing.now;
	uint16_t base = slotlb_get_base(before, class, &seats[before->bases[class]].backend, now);

	if (!step->timing.timeouts[class] || now >= slotlb_get_gone_at(&seats[base].backend, class))
		return owner;
	return base;
}

/*
 * A move lasts through the grace period, and until every record that names the previous owner has
 * expired or been renewed. A record is renewed for a 64th more than its timeout.
 */
static uint32_t get_time_past_deadline(uint32_t timeout)
{
	return MIN(timeout, SLOTLB_GRACE + timeout / 32);
}

static void start_move(const struct timing *timing, struct slotlb_move *move)
{
	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++) {
		uint32_t timeout = timing->timeouts[class];

		if (!timeout)
			continue;
		move->deadlines[class] = timing->now + timing->margin + timeout;
		slotlb_raise_tick(&move->ends[class],
				  move->deadlines[class] + get_time_past_deadline(timeout));
	}
}

static void continue_move(const struct timing *timing, struct slotlb_move *move,
			  const struct slotlb_move *before)
{
	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
		move->deadlines[class] =
			MIN(before->deadlines[class],
			    timing->now + timing->margin + timing->timeouts[class]);
}

static uint32_t get_longest_timeout(const struct timing *timing)
{
	uint32_t longest = 0;

	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
		longest = MAX(longest, timing->timeouts[class]);
	return longest;
}

/*
 * A slot whose bases have gone has no flow to protect, unless it was moving already. Then its
 * records still have to be followed.
 */
static struct slotlb_move advance(const struct step *step, const struct slotlb_move *before,
				  uint16_t owner)
{
	const struct timing *timing = &step->timing;
	bool was_moving = timing->now < slotlb_get_end(before) && get_longest_timeout(timing);
	struct slotlb_move move = { .owner = owner };
	bool has_base = false;

	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++) {
		move.bases[class] = find_base(step, before, class, owner);
		has_base |= move.bases[class] != owner;
	}
	if (was_moving || (has_base && timing->protect)) {
		for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
			move.ends[class] = timing->timeouts[class] ?
						   MAX(before->ends[class], timing->horizon) :
						   0;
		move.paused_until = before->paused_until;
		if (was_moving && owner == before->owner)
			continue_move(timing, &move, before);
		else
			start_move(timing, &move);
	}
	if (step->lists_candidates)
		list_candidates(step, &move, before);
	return move;
}

/* Splits @slots and @owners to one size. Without a common size, the flows cannot be followed. */
static void match_slot_counts(struct slots *slots, struct owners *owners)
{
	uint32_t count = get_common_slot_count(slots->owners.count, owners->count);

	if (!count) {
		slots_free(slots);
		return;
	}
	slots_split(slots, count);
	owners_split(owners, count);
}

void slots_advance(struct slots *slots, struct owners owners, const struct roster *roster,
		   struct timing timing)
{
	const struct service *service = roster->service;
	struct step step = { roster, timing,
			     service->forward == FORWARD_GUE &&
				     service_has_protocol(service, IPPROTO_TCP) };
	struct slots next = { .owners = owners };
	size_t seen = 0;

	if (slots->owners.ids)
		match_slot_counts(slots, &next.owners);
	next.subslots = owners.count ? next.owners.count / owners.count : 1;
	for (uint32_t slot = 0; slots->owners.ids && slot < next.owners.count; slot++) {
		struct slotlb_move move = { .owner = slots->owners.ids[slot] };

		if (seen < slots->move_count && slots->moves[seen].slot == slot)
			move = slots->moves[seen++].move;
		else if (move.owner == next.owners.ids[slot])
			continue;
		move = advance(&step, &move, next.owners.ids[slot]);
		if (slotlb_get_end(&move) || move.candidates[0] != SLOTLB_NOBODY)
			*APPEND(next.moves, next.move_count) = (struct slot_move){ slot, move };
		next.settles_at = MAX(next.settles_at, slotlb_get_end(&move));
	}
	if (next.subslots > 1 && !next.settles_at)
		slots_join(&next);
	slots_free(slots);
	*slots = next;
}

void slots_from_history(struct slots *slots, const struct roster *roster, struct timing timing)
{
	const struct service *service = roster->service;
	const struct membership *last = service->history + service->history_count - 1;
	const struct membership *past = service->history;

	*slots = (struct slots){};
	/* Without candidates to gather, changes whose moves have all ended leave no trace. */
	if (service->forward != FORWARD_GUE &&
	    ticks_at(last->until_ms) + 2 * get_longest_timeout(&timing) < timing.now)
		return;
	slots->owners = owners_then(roster, past);
	for (; past < last; past++) {
		timing.now = ticks_at(past->until_ms);
		timing.protect = past->until_ms;
		slots_advance(slots, owners_then(roster, past + 1), roster, timing);
	}
}
