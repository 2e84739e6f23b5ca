/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Placements that deal slots out by weight, in the order of the members. Like ring_build(), they
 * give nothing to a member of weight 0, and leave slots to RING_NOBODY if all are so.
 */
#ifndef SLOTLB_PLACEMENT_DEAL_H
#define SLOTLB_PLACEMENT_DEAL_H

#include "placement/ring.h"

/* Slot n goes to member n modulo their number. A heavier one has more turns, evenly spread. */
void deal_modulo(const struct ring_member *members, size_t count, uint16_t *owners, uint32_t slots);

/* Splits the slots that nobody owns into one run for each member. */
void deal_free_slots(const struct ring_member *members, size_t count, uint16_t *owners,
		     uint32_t slots);

/* Brings every member within one slot of its share, by the fewest moves. */
void deal_rebalance(const struct ring_member *members, size_t count, uint16_t *owners,
		    uint32_t slots);

#endif
