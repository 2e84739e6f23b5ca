/* SPDX-License-Identifier: GPL-2.0 */
/* What `slotctl show` has found, and its two ways to print that. */
#ifndef SLOTLB_CLI_SHOW_H
#define SLOTLB_CLI_SHOW_H

#include "cli/live.h"
#include "kernel/survey.h"

struct show {
	bool json;
	const struct director *director; /* NULL for previews, which have no traffic or moves */
	struct census *census;
	uint64_t outcomes[SLOTLB_OUTCOME_COUNT];
	uint64_t records;
	size_t count; /* of services shown */
};

/* One service, with the ids of its backends in the order of their addresses. */
struct view {
	const struct live *live;
	struct survey survey;
	uint16_t *ids;
	size_t count;
	uint32_t most_slots;
};

static inline double share_of(const struct live *live, uint32_t id)
{
	return (double)live->backends[id].slots / live_get_slot_count(live);
}

static inline bool is_emptying(const struct view *view, uint32_t id)
{
	enum backend_state state = view->survey.backends[id].state;

	return view->live->director && (state == BACKEND_DRAINING || state == BACKEND_REMOVING);
}

static inline const char *mode_of(const struct director *director)
{
	return director->netdev.xdp_generic ? "generic" : "native";
}

int show_service_text(const struct show *show, const struct view *view);
int show_service_json(const struct show *show, const struct view *view);
/* One of these follows the last service. */
void show_device_text(const struct show *show);
void show_device_json(const struct show *show);

#endif
