// SPDX-License-Identifier: GPL-2.0
/* Taking directors out of a fleet, and mending its store. */
#include <stdlib.h>
#include "cli/fleet.h"
#include "fleet/fleet.h"
#include "fleet/rollcall.h"
#include "fleet/routes.h"

struct named_drain {
	const char *name;
	bool drained;
	json_t *rollcall;
};

static int drain_named(struct state *state, void *context)
{
	const struct named_drain *request = context;

	if (!json_object_get(request->rollcall, request->name) &&
	    !state_director_is_drained(state, request->name))
		return fail("there is no director '%s'; 'slotctl fleet' lists them", request->name);
	return state_drain_director(state, request->name, request->drained);
}

static int drain_through_store(const struct call *call, bool drained)
{
	CLEANUP(store_close_indirect) struct store *store = cli_shared_store(call);
	json_auto_t *rollcall = store ? rollcall_read(store_etcd(store)) : NULL;
	struct named_drain request = { call->args[0], drained, rollcall };

	return rollcall ? cli_change(call, drain_named, &request) : -1;
}

/* This needs neither the store nor the controller, since either may be what is being mended. */
static int drain_here(const struct call *call, bool drained)
{
	char device[IF_NAMESIZE];
	CLEANUP(store_close_indirect)
	struct store *store = cli_device(call, device) ? NULL : store_open(NULL, device);
	CLEANUP(state_free_indirect) struct state *state = NULL;
	AUTOFREE char *name = NULL;
	int ifindex, changed;

	if (!store)
		return -1;
	ifindex = (int)if_nametoindex(device);
	if (!ifindex)
		return fail("there is no device '%s'", device);
	changed = fleet_set_drained(store, drained);
	if (changed < 0 || (drained && routes_withdraw(ifindex)))
		return -1;
	state = store_read_local(store);
	name = fleet_name(device);
	if (!drained && fleet_is_drained(store, name, state))
		return fail("it is also drained in the store; run 'slotctl director undrain %s'",
			    name);
	return cli_print_changed(call, changed);
}

static int run_drain(const struct call *call)
{
	return (call->arg_count ? drain_through_store : drain_here)(call, true);
}

static int run_undrain(const struct call *call)
{
	return (call->arg_count ? drain_through_store : drain_here)(call, false);
}

static int run_forget(const struct call *call)
{
	CLEANUP(store_close_indirect) struct store *store = cli_shared_store(call);
	int known = store ? rollcall_forget(store_etcd(store), call->args[0]) : -1;

	if (!known)
		report("there is no director '%s'; nothing to forget", call->args[0]);
	return known < 0 ? -1 : cli_print_changed(call, known);
}

static int run_restore(const struct call *call)
{
	CLEANUP(store_close_indirect) struct store *store = cli_shared_store(call);
	int written = store ? store_restore(store) : -1;

	if (!written)
		report("the store has lost nothing that this director knows of");
	return written < 0 ? -1 : cli_print_changed(call, written);
}

static int adopt(struct state *state, void *unused UNUSED)
{
	if (!state_origin(state))
		return fail(
			"the store is empty or damaged; 'slotctl fleet restore' or 'slotctl apply --prune' fills it");
	state_touch(state);
	return 0;
}

static int run_adopt(const struct call *call)
{
	CLEANUP(store_close_indirect) struct store *store = cli_shared_store(call);
	struct store_update update = { .edit = adopt, .adopt = true };

	return store ? cli_update(call, &update) : -1;
}

COMMAND(director_drain, .name = "director drain", .arguments = "[NAME]",
	.summary = "Withdraw a director's routes, for maintenance",
	.details = "Without NAME it is this director, at once and even with the store away.\n"
		   "The director goes on forwarding whatever still reaches it.",
	.group = GROUP_FLEET, .order = 1, .max_args = 1, .options = fleet_wait_options,
	.run = run_drain);

COMMAND(director_undrain, .name = "director undrain", .arguments = "[NAME]",
	.summary = "Let a director announce its routes again", .group = GROUP_FLEET, .order = 2,
	.max_args = 1, .options = fleet_wait_options, .run = run_undrain);

COMMAND(fleet_forget, .name = "fleet forget", .arguments = "NAME",
	.summary = "Stop expecting a director that is gone", .group = GROUP_FLEET, .order = 3,
	.min_args = 1, .max_args = 1, .run = run_forget);

COMMAND(fleet_restore, .name = "fleet restore",
	.summary = "Put this director's state back in a store that lost it", .group = GROUP_FLEET,
	.order = 4, .run = run_restore);

COMMAND(fleet_adopt, .name = "fleet adopt",
	.summary = "Make directors accept a store that was rolled back", .group = GROUP_FLEET,
	.order = 5, .options = fleet_wait_options, .run = run_adopt);
