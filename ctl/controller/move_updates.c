// SPDX-License-Identifier: GPL-2.0
#include "controller/move_updates.h"

static void apply_update(struct slotlb_move *next, const struct slotlb_move *snapshot,
			 const struct slotlb_move *latest)
{
	slotlb_raise_tick(&next->paused_until, latest->paused_until);
	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++) {
		if (latest->ends[class] != snapshot->ends[class])
			slotlb_raise_tick(&next->ends[class], latest->ends[class]);
		if (next->bases[class] != snapshot->bases[class])
			continue;
		if (latest->deadlines[class] != snapshot->deadlines[class])
			slotlb_extend_deadline(next, class, latest->deadlines[class]);
		if (latest->bases[class] != snapshot->bases[class])
			next->bases[class] = latest->bases[class];
	}
}

static void update_slot(const struct composition *next, uint32_t slot,
			const struct slotlb_move *snapshot, const struct slotlb_move *latest)
{
	ssize_t index = table_find_move(next->table.data, next->wide, slot);
	struct slotlb_move *moves = next->detail.data;

	if (index >= 0 && slotlb_get_end(&moves[index]))
		apply_update(&moves[index], snapshot, latest);
}

/* A table that has fewer slots than @old was joined, and so has no move in progress. */
void move_updates_apply(const struct composition *next, const struct live *old,
			const struct slotlb_move *snapshot)
{
	const struct slotlb_table *table = next->table.data;
	uint32_t factor = table->slot_count / old->table->slot_count;

	if (!memcmp(old->moves, snapshot, old->table->move_count * sizeof(*snapshot)))
		return;
	for (uint32_t slot = 0; slot < old->table->slot_count; slot++) {
		const struct slotlb_move *move = live_get_move(old, slot);

		if (!move || !memcmp(move, &snapshot[move - old->moves], sizeof(*move)))
			continue;
		for (uint32_t part = 0; part < factor; part++)
			update_slot(next, slot * factor + part, &snapshot[move - old->moves], move);
	}
}
