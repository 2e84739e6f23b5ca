// SPDX-License-Identifier: GPL-2.0
#include "cli/source.h"

#include <errno.h>
#include <stdlib.h>
#include "cli/fleet.h"
#include "cli/output.h"
#include "cli/wait.h"
#include "controller/reconcile.h"
#include "state/config.h"
#include "state/document.h"

int cli_device(const struct call *call, char device[IF_NAMESIZE])
{
	if (!call->device)
		return director_find(device);
	if (snprintf(device, IF_NAMESIZE, "%s", call->device) < IF_NAMESIZE && *device)
		return 0;
	errno = EINVAL;
	return fail("'%s' is not the name of a device", call->device);
}

/*
 * A mistyped device, or a director that is unloaded or hidden from this user, must not pass for an
 * empty configuration. With no @device, the current failure says why none was found.
 */
static int check_blank(const struct store *store, const char *device)
{
	AUTOFREE char *sibling = NULL;

	if (*device)
		return if_nametoindex(device) ? 0 : fail("there is no device '%s'", device);
	sibling = store_find_sibling(store);
	return sibling ? fail_within("'%s' holds a device's state, so give -d", sibling) : 0;
}

/* Leaves @device empty on a machine that has no director, or whose directors we may not see. */
static struct store *open_store(const struct call *call, char device[IF_NAMESIZE])
{
	struct store *store;

	if (cli_device(call, device)) {
		if (errno != ENODEV && errno != EPERM)
			return NULL;
		*device = '\0';
	}
	store = store_open(call->store, *device ? device : NULL);
	if (!store || !store_is_blank(store) || !check_blank(store, device))
		return store;
	store_close(store);
	return NULL;
}

struct store *cli_store(const struct call *call)
{
	char device[IF_NAMESIZE];

	return open_store(call, device);
}

struct state *cli_state(const struct call *call)
{
	CLEANUP(store_close_indirect) struct store *store = NULL;

	if (call->file)
		return config_read(call->file);
	store = cli_store(call);
	return store ? store_read(store) : NULL;
}

int cli_print_config(const struct call *call, json_t *root)
{
	return call->json ? print_json(json_incref(root)) : document_write(root, stdout);
}

/* A service that listens would be stored and then serve nothing, so say why instead. */
static int only_shard_maps(struct state *state, void *why)
{
	for (size_t i = 0; !state_is_shared(state) && i < state_count(state); i++) {
		if (!state_changed(state, i) || !state_settings(state, i)->listener_count)
			continue;
		return fail("service '%s' needs a director: %s", state_name(state, i), (char *)why);
	}
	return 0;
}

static int commit_without_director(struct store *store, struct store_update *update)
{
	CLEANUP(state_free_indirect) struct state *state = NULL;
	AUTOFREE char *why = xstrdup(failure());

	update->vet = only_shard_maps;
	update->vet_context = why;
	state = store_update(store, update);
	return state ? 0 : -1;
}

int cli_commit(const struct call *call, struct store_update *update)
{
	char device[IF_NAMESIZE];
	CLEANUP(store_close_indirect) struct store *store = open_store(call, device);
	struct reconcile how = { .adopt = update->adopt };
	CLEANUP(state_free_indirect) struct state *header = NULL;
	AUTO_DIRECTOR struct director *director = NULL;

	if (!store)
		return -1;
	update->force = cli_flag(call, "force");
	if (!*device)
		return commit_without_director(store, update);
	director = director_open(device);
	if (!director)
		return errno == ENODEV ? commit_without_director(store, update) : -1;
	/* Learning under the director's lock that the store is away would stall its controller. */
	header = call->store ? store_read_header(store) : NULL;
	return call->store && !header ? -1 : reconcile_change(director, store, update, &how);
}

int cli_print_changed(const struct call *call, bool changed)
{
	return call->json ? print_json(json_pack("{sb}", "changed", changed)) : 0;
}

int cli_update(const struct call *call, struct store_update *update)
{
	if (drain_wait_check(call))
		return cli_usage(call);
	if (cli_commit(call, update) ||
	    (call->store && cli_flag(call, "wait") && fleet_wait(call, NULL)))
		return -1;
	return cli_print_changed(call, update->changed);
}

int cli_change(const struct call *call, state_fn *edit, void *context)
{
	return cli_update(call, &(struct store_update){ .edit = edit, .edit_context = context });
}
