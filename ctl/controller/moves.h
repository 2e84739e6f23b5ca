/* SPDX-License-Identifier: GPL-2.0 */
/* What becomes of each slot when its owner changes. Nothing here does I/O. */
#ifndef SLOTLB_CONTROLLER_MOVES_H
#define SLOTLB_CONTROLLER_MOVES_H

#include "controller/owners.h"

struct slot_move {
	uint32_t slot;
	struct slotlb_move move;
};

struct slots {
	struct owners owners;
	struct slot_move *moves; /* in the order of their slots */
	size_t move_count;
	uint32_t settles_at; /* the end of the last move; 0 if there is none */
	/*
	 * How many of these make up one of the service's slots. It is above 1 while a change of
	 * `slots` has left flows in one slot on several backends. See subslots.h.
	 */
	uint32_t subslots;
};

#define AUTO_SLOTS CLEANUP(slots_free)

/* In ticks. */
struct timing {
	uint32_t now;
	uint32_t margin;		       /* by when after @now the table will be in force */
	uint32_t timeouts[SLOTLB_CLASS_COUNT]; /* 0 moves the flows of that class at once */
	uint32_t horizon;
	bool protect; /* there may be flows on the slots that move */
};

/* Copies the live table's slots, in the roster's ids. @moves is a copy of the table's moves. */
void slots_from_live(struct slots *slots, const struct live *live, const struct slotlb_move *moves,
		     const struct roster *roster);
/*
 * For a director that has no table: goes through the recent memberships, of which there must be
 * one, as one that had been running would have. Leaves @slots empty if they no longer matter.
 */
void slots_from_history(struct slots *slots, const struct roster *roster, struct timing timing);

/* Gives the slots to @owners, which it takes over. Their number may differ from that of @slots. */
void slots_advance(struct slots *slots, struct owners owners, const struct roster *roster,
		   struct timing timing);
void slots_free(struct slots *slots);

/* Appends @id to the candidates of @move, unless it is among them or they are full. */
void move_add_candidate(struct slotlb_move *move, uint16_t id);

#endif
