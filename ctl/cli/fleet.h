/* SPDX-License-Identifier: GPL-2.0 */
/* What --wait means when several directors share a store. */
#ifndef SLOTLB_CLI_FLEET_H
#define SLOTLB_CLI_FLEET_H

#include "cli/source.h"

/* For commands that change the state and drain nothing. */
#define FLEET_WAIT_OPTIONS                                                                 \
	{ "wait", NULL, "In a fleet, return only when every director has the change", 0 }, \
		{ "timeout", "DURATION", "With --wait, fail after this long", 0 }

extern const struct cli_option fleet_wait_options[];

/* cli_store(), for commands that make no sense without --store. */
struct store *cli_shared_store(const struct call *call);

struct drains {
	const char *service; /* NULL: all */
	struct slotlb_ip *addresses;
	size_t count;
};

/* Waits until every director has the store's latest state and, unless NULL, @drains have ended. */
int fleet_wait(const struct call *call, const struct drains *drains);

#endif
