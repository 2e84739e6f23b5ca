/* SPDX-License-Identifier: GPL-2.0 */
/* How a service is doing: traffic, moves in progress, and who still holds flows. */
#ifndef SLOTLB_KERNEL_SURVEY_H
#define SLOTLB_KERNEL_SURVEY_H

#include "kernel/census.h"
#include "kernel/live.h"

enum backend_state {
	BACKEND_ABSENT, /* a free id, or a backend that was removed and holds nothing any more */
	BACKEND_UP,
	BACKEND_DOWN,
	BACKEND_PENDING,
	BACKEND_UNREACHABLE,
	BACKEND_DRAINING,
	BACKEND_DRAINED,
	BACKEND_REMOVING,
	BACKEND_STATE_COUNT,
};

extern const char *const backend_state_names[BACKEND_STATE_COUNT];

struct backend_survey {
	enum backend_state state;
	struct slotlb_counter traffic;
	uint32_t flows;	     /* records, in the slots that are watched */
	uint32_t busy_until; /* the tick at which it will hold nothing, if no more packets come */
};

struct survey {
	uint32_t now;
	uint32_t moving, paused; /* slots */
	uint32_t settles_at;	 /* if no more packets come */
	uint64_t flows;
	uint64_t no_backend;		 /* packets dropped */
	struct backend_survey *backends; /* by id */
};

#define AUTO_SURVEY CLEANUP(survey_free)

int survey_take(struct survey *survey, const struct live *live, struct census *census);
void survey_free(struct survey *survey);

#endif
