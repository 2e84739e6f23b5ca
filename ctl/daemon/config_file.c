// SPDX-License-Identifier: GPL-2.0
/*
 * Applying the controller's file. A service that the file used to have goes away with its entry,
 * and one that commands made stays. So the names in the file are kept, a line each, beside the
 * state.
 */
#include <errno.h>
#include "base/file.h"
#include "daemon/daemon.h"
#include "state/config.h"

enum { MAX_NAMES_SIZE = MAX_SERVICES * NAME_SIZE };

struct edit {
	struct config_merge merge;
	struct buffer old_names;
};

static int merge(struct state *state, void *context)
{
	struct edit *edit = context;
	AUTOFREE char *names = xstrdup(edit->old_names.size ? edit->old_names.data : "");

	for (char *rest = names, *name; (name = strsep(&rest, "\n"));)
		if (state_find(edit->merge.config, name) < 0 && state_find(state, name) >= 0)
			state_remove(state, state_find(state, name));
	return config_merge(state, &edit->merge);
}

static int commit(struct daemon *daemon, struct store *store, struct edit *edit)
{
	struct store_update update = { .edit = merge,
				       .edit_context = edit,
				       .adopt = edit->merge.prune };
	struct reconcile how = { .adopt = edit->merge.prune, .no_wait = daemon->state };
	struct state *state = store_is_shared(store) ? store_read_header(store) : NULL;

	/* That a shared store is away is better found out without the director's lock. */
	if (store_is_shared(store) && !state)
		return -1;
	state_free(state);
	if (daemon->director)
		return reconcile_change(daemon->director, store, &update, &how);
	state = store_update(store, &update);
	state_free(state);
	return state ? 0 : -1;
}

static void keep_names(const char *path, const struct state *config, const struct buffer *old)
{
	CLEANUP(buffer_free) struct buffer names = {};

	for (size_t i = 0; i < state_count(config); i++) {
		buffer_add(&names, state_name(config, i), strlen(state_name(config, i)));
		buffer_add(&names, "\n", 1);
	}
	if (names.size == old->size && (!old->size || !strcmp(names.data, old->data)))
		return;
	if (file_replace(path, names.data, names.size))
		report("warning: %s", failure());
}

int daemon_apply(struct daemon *daemon, const struct state *config)
{
	/* The daemon's own store reads a copy of a shared one, which may lag. */
	CLEANUP(store_close_indirect)
	struct store *store = store_open(daemon->options->store_url, daemon->options->device);
	AUTOFREE char *path = store_path(daemon->store, "applied");
	struct edit edit = { .merge = { .config = config,
					.prune = daemon->options->prune,
					.skip_undecodable = true } };
	int result = -1;

	if (store && (!file_read(path, MAX_NAMES_SIZE, &edit.old_names) || errno == ENOENT))
		result = commit(daemon, store, &edit);
	if (!result)
		keep_names(path, config, &edit.old_names);
	buffer_free(&edit.old_names);
	return result;
}
