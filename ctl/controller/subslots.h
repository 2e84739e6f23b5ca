/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A change of `slots` as a move. A slot is a range of the hash, so a table whose size is a common
 * multiple of the old and the new count has one old and one new owner in each of its subslots. The
 * table keeps that size until those moves have ended.
 */
#ifndef SLOTLB_CONTROLLER_SUBSLOTS_H
#define SLOTLB_CONTROLLER_SUBSLOTS_H

#include "controller/moves.h"

/* Repeats each entry of @owners so that there are @count, a multiple of the present number. */
void owners_split(struct owners *owners, uint32_t count);
/* The same for the owners and the moves of @slots. */
void slots_split(struct slots *slots, uint32_t count);
/* Joins the subslots of each slot. No move may be in progress. */
void slots_join(struct slots *slots);

#endif
