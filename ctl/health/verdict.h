/* SPDX-License-Identifier: GPL-2.0 */
/* From the results of checks to a backend's health. Nothing here does I/O or reads the clock. */
#ifndef SLOTLB_HEALTH_VERDICT_H
#define SLOTLB_HEALTH_VERDICT_H

#include "kernel/live.h"
#include "state/check.h"

enum { RAMP_FULL = 100, RAMP_STEP = 10 };

struct verdict {
	struct health health;
	uint8_t falls; /* since it was last steady */
	bool was_away; /* it is pending, but not new */
	int64_t rose_ms;
};

/* Goes on from what a table says, also in the middle of a ramp. */
struct verdict verdict_resume(struct health health, int64_t slow_start_ms, int64_t now);
/* Given how often in a row it has passed or failed. Returns whether its state has changed. */
bool verdict_judge(struct verdict *verdict, const struct check_settings *settings, uint32_t passes,
		   uint32_t failures, int64_t now);
/* It could not be checked for a while, so it must pass again. Returns whether it was up. */
bool verdict_doubt(struct verdict *verdict);
/* Returns whether its ramp has changed. */
bool verdict_ramp(struct verdict *verdict, int64_t slow_start_ms, int64_t now);
/* How long it has to keep passing because it flaps; 0 if it does not. */
int64_t verdict_hold_ms(const struct verdict *verdict, const struct check *check);

#endif
