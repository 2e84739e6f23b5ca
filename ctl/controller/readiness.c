// SPDX-License-Identifier: GPL-2.0
#include "controller/readiness.h"

const char *director_problem(const struct director *director)
{
	if (!director->netdev.running)
		return "its link is down";
	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++)
		if (director->device->listings[number].index_stamp)
			return NULL;
	return "it has no services";
}

const char *service_problem(const struct live *live)
{
	/* By how far the best backend gets. */
	static const char *const problems[] = {
		"it has no backends",
		"every backend is drained or has weight 0",
		"no backend can be reached",
		"no backend has passed its check yet",
	};
	size_t best = 0;

	for (uint32_t id = 1; id < live->notes->id_count; id++) {
		const struct backend_note *note = &live->backends[id];
		bool willing = note->role == ROLE_ACTIVE && note->weight;

		if (note->slots)
			return NULL;
		if (note->role == ROLE_ACTIVE || note->role == ROLE_DRAINING)
			best = MAX(best, 1U + willing + (willing && !note->reach));
	}
	if (live->notes->all_down)
		return "every backend fails its check, and on-all-down is drop";
	return problems[best];
}
