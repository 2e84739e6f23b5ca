/* SPDX-License-Identifier: GPL-2.0 */
/* Carries over what the data path writes to a table's moves while the next table is computed. */
#ifndef SLOTLB_CONTROLLER_MOVE_UPDATES_H
#define SLOTLB_CONTROLLER_MOVE_UPDATES_H

#include "controller/compose.h"

/*
 * Applies to @next the differences between the moves of @old and their @snapshot, from which @next
 * was computed. Call it just before the swap, and again once no packet can be using @old.
 */
void move_updates_apply(const struct composition *next, const struct live *old,
			const struct slotlb_move *snapshot);

#endif
