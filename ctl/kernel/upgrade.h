/* SPDX-License-Identifier: GPL-2.0 */
/* Converts the maps of an earlier layout, so that its program can be replaced under traffic. */
#ifndef SLOTLB_KERNEL_UPGRADE_H
#define SLOTLB_KERNEL_UPGRADE_H

#include "kernel/director.h"

bool can_upgrade(uint32_t layout);
/* Whether the new program can use map @map of the old as it is. */
bool can_reuse_in_upgrade(enum director_map map);

/* The caller holds the device's lock from the first of these, through the swap, to the second. */

/* Fills the maps of @new, which is loaded but not attached. @old is left as it is. */
int upgrade_prepare(const struct director *old, struct director *new);
/* Carries over what the old program has written since upgrade_prepare(). */
int upgrade_finish(const struct director *old, const struct director *new);

#endif
