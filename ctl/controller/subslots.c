// SPDX-License-Identifier: GPL-2.0
#include "controller/subslots.h"

#include <stdlib.h>

void owners_split(struct owners *owners, uint32_t count)
{
	uint32_t factor = count / owners->count;
	uint16_t *ids;

	if (factor <= 1)
		return;
	ids = xcalloc(count, sizeof(*ids));
	for (uint32_t slot = 0; slot < count; slot++)
		ids[slot] = owners->ids[slot / factor];
	free(owners->ids);
	*owners = (struct owners){ ids, count };
}

void slots_split(struct slots *slots, uint32_t count)
{
	uint32_t factor = count / slots->owners.count;
	struct slot_move *moves = NULL;
	size_t move_count = 0;

	if (factor <= 1)
		return;
	for (size_t i = 0; i < slots->move_count; i++)
		for (uint32_t part = 0; part < factor; part++)
			*APPEND(moves, move_count) =
				(struct slot_move){ slots->moves[i].slot * factor + part,
						    slots->moves[i].move };
	free(slots->moves);
	slots->moves = moves;
	slots->move_count = move_count;
	owners_split(&slots->owners, count);
}

/* What is left of the moves are gue's lists of candidates, and a slot gets the union of those. */
void slots_join(struct slots *slots)
{
	uint32_t factor = slots->subslots;
	size_t joined_count = 0;

	for (size_t i = 0; i < slots->move_count; i++) {
		struct slot_move part = slots->moves[i];

		part.slot /= factor;
		if (!joined_count || slots->moves[joined_count - 1].slot != part.slot)
			slots->moves[joined_count++] = part;
		for (int j = 0; j < SLOTLB_CANDIDATES; j++)
			move_add_candidate(&slots->moves[joined_count - 1].move,
					   part.move.candidates[j]);
	}
	slots->move_count = joined_count;
	slots->owners.count /= factor;
	for (uint32_t slot = 0; slot < slots->owners.count; slot++)
		slots->owners.ids[slot] = slots->owners.ids[slot * factor];
	slots->subslots = 1;
}
