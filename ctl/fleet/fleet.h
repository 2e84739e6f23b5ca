/* SPDX-License-Identifier: GPL-2.0 */
/* A director's part in a fleet: announcing its service addresses, and reporting how it is. */
#ifndef SLOTLB_FLEET_FLEET_H
#define SLOTLB_FLEET_FLEET_H

#include "kernel/director.h"
#include "state/store.h"

struct fleet *fleet_start(struct store *store, const char *device);
/*
 * After each reconcile, and once a second. @director and @state may be NULL. @not_ready is NULL,
 * or why the director as a whole cannot serve. One service's trouble is not that: it would make
 * every director withdraw every address.
 */
void fleet_update(struct fleet *fleet, const struct director *director, struct state *state,
		  const char *not_ready);
/* The routes stay, since forwarding does. */
void fleet_stop(struct fleet *fleet);

/* SLOTLB_NAME, or HOST[:NAMESPACE]:DEVICE. The caller frees it. */
char *fleet_name(const char *device);
/* Whether `director drain` holds, given here or by name. @state may be NULL. */
bool fleet_is_drained(const struct store *store, const char *name, const struct state *state);
/* Sets the drain that is kept on this machine. Returns whether that changed it. */
int fleet_set_drained(const struct store *store, bool drained);

#endif
