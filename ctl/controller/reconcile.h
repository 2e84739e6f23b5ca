/* SPDX-License-Identifier: GPL-2.0 */
/* The one path of every change: desired state + health + next hops + live table -> new table. */
#ifndef SLOTLB_CONTROLLER_RECONCILE_H
#define SLOTLB_CONTROLLER_RECONCILE_H

#include "kernel/live.h"
#include "kernel/nexthop.h"
#include "state/store.h"

/* Every part is optional. @health and @swapped run in several threads at once. */
struct reconcile {
	/* Edits the health of a backend. It comes in as the live table has it. */
	void (*health)(void *context, const struct service *service, const struct backend *backend,
		       struct health *health);
	/*
	 * Picks services to look at besides those whose desired state differs from the live. One
	 * whose health and next hops turn out the same costs no ring and no swap.
	 */
	bool (*wanted)(void *context, const char *name);
	const struct hop_list *known; /* as for nexthops_resolve() */
	/* Sees the next hops of the services that are looked at, and may overrule their reach. */
	void (*resolved)(void *context, struct hop_list *found);
	/* Sees each table that was swapped in. */
	void (*swapped)(void *context, const struct live *live);
	void *context;
	bool adopt;   /* replace tables that came from another store */
	bool no_wait; /* ask for missing neighbours, but neither wait for them nor report them */
	bool host_is_unchanged; /* no link, address or route has changed since the last call */

	size_t published; /* out: tables replaced or deleted */
};

/*
 * The caller holds director_lock(). A service that fails does not hold up the others. An
 * undecodable service keeps its table and its index entries, and is not a failure.
 */
int reconcile(struct director *director, struct state *state, struct reconcile *how);

/* When reconcile() next has tidying to do, in milliseconds from now; -1 for never. */
int64_t reconcile_due_ms(const struct director *director);

/* The parts of reconcile() that a one-shot command needs apart. */
int reconcile_check_origin(const struct director *director, const struct state *state, bool adopt);
/* @restoring: the program is new, but the state's services may have been carrying traffic. */
int reconcile_restoring(struct director *director, struct state *state, struct reconcile *how,
			bool restoring);
void want_nexthops(struct nexthops *nexthops, const struct service *service);

/* A one-shot command: takes the lock, updates the store, and reconciles. It does the vetting. */
int reconcile_change(struct director *director, struct store *store, struct store_update *update,
		     struct reconcile *how);

#endif
