/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fills the empty maps of a new program from those of the program that it replaces. Inner maps are
 * shared, not copied, so nothing that packets write to them meanwhile is lost. The caller of each
 * function holds the device's lock.
 */
#ifndef SLOTLB_KERNEL_TRANSFER_H
#define SLOTLB_KERNEL_TRANSFER_H

#include "kernel/director.h"

/* All of the steps below, for two programs of the same layout. */
int transfer_all(const struct director *from, struct director *to);

/* Shares the flow records and the traffic counters; with @with_tables, the tables too. */
int transfer_inner_maps(const struct director *from, const struct director *to, bool with_tables);
/*
 * Copies the settings and the list of tables, and last the index, with which @to starts to forward.
 */
int transfer_device(const struct slotlb_device *from, struct director *to);
/* Adds @counts to the drop and event counters of @to. */
int transfer_outcomes(const uint64_t counts[SLOTLB_OUTCOME_COUNT], const struct director *to);

#endif
