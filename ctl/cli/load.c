// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include "cli/live.h"
#include "cli/source.h"
#include "controller/reconcile.h"
#include "fleet/routes.h"
#include "kernel/attach.h"
#include "kernel/bpf_loader.h"
#include "kernel/tc_filters.h"

/* Tables that another store feeds are that store's to keep up. */
static int restore(const struct call *call, const char *device, struct reconcile *how)
{
	CLEANUP(store_close_indirect) struct store *store = store_open(call->store, device);
	AUTO_DIRECTOR struct director *director = store ? director_open(device) : NULL;
	CLEANUP(state_free_indirect) struct state *state = NULL;

	if (!director || director_lock(director))
		return -1;
	state = store_read(store) ?: (call->store ? store_read_local(store) : NULL);
	if (!state)
		return -1;
	if (reconcile_check_origin(director, state, false))
		return tc_filters_attach(director);
	return reconcile(director, state, how) ?: tc_filters_attach(director);
}

static int run_load(const struct call *call)
{
	struct attach_options options = { cli_flag(call, "generic"), cli_flag(call, "force") };
	struct reconcile how = {};
	char device[IF_NAMESIZE];
	int changed;

	loader_set_verbose(call->verbose);
	if (cli_device(call, device))
		return call->device ? -1 : fail_usage(call, "name the device with -d");
	changed = attach(device, options);
	if (changed < 0)
		return -1;
	if (restore(call, device, &how))
		return fail_within("the program is loaded, but its services are not restored");
	return cli_print_changed(call, changed || how.published);
}

static int run_unload(const struct call *call)
{
	char device[IF_NAMESIZE];
	int changed;

	loader_set_verbose(call->verbose);
	if (cli_device(call, device))
		return errno == ENODEV ? cli_print_changed(call, false) : -1;
	/* First, so that routers stop sending here. */
	if (if_nametoindex(device) && routes_withdraw((int)if_nametoindex(device)))
		return -1;
	changed = detach(device);
	return changed < 0 ? -1 : cli_print_changed(call, changed);
}

static const struct cli_option load_options[] = {
	{ "generic", NULL, "Run in the network stack, for a driver without XDP; far slower", 0 },
	{ "force", NULL, "Replace an XDP program that is not slotlb", 0 },
	{},
};

COMMAND(load, .name = "load", .summary = "Attach the program and restore the stored services",
	.details =
		"Over a running slotlb, swaps the program and keeps tables, records and counters.",
	.group = GROUP_DIRECTOR, .options = load_options, .run = run_load);

COMMAND(unload, .name = "unload", .summary = "Detach the program; the stored services stay",
	.group = GROUP_DIRECTOR, .order = 1, .run = run_unload);
