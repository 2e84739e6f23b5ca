/* SPDX-License-Identifier: GPL-2.0 */
/* How far the drain of some backends has come on this director. */
#ifndef SLOTLB_KERNEL_PROGRESS_H
#define SLOTLB_KERNEL_PROGRESS_H

#include "kernel/survey.h"

/* The parts add up, over backends, services and directors. */
struct drain_progress {
	uint64_t flows;
	uint64_t packets; /* ever: only a change means anything */
	int64_t left_ms;  /* until it is safe, if no more packets come */
	int64_t age_ms;	  /* how old the figures of other directors may be */
	uint32_t busy;	  /* backends that may still hold a flow */
	uint32_t active;  /* backends that are not draining at all */
};

void progress_add(struct drain_progress *sum, const struct drain_progress *part);
struct drain_progress progress_of(const struct survey *survey, uint32_t id);

#endif
