// SPDX-License-Identifier: GPL-2.0
/*
 * stored_line DEVICE SERVICE [LINE]
 *
 * Prints the stored line of SERVICE, or replaces it with LINE without validation, as a later
 * slotctl might. The store is $SLOTLB_STORE, or else the state file of DEVICE.
 */
#include <stdio.h>
#include <stdlib.h>
#include "state/snapshot.h"
#include "state/store.h"

struct request {
	const char *service, *line;
};

static int print_or_replace_line(struct state *state, void *context)
{
	const struct request *request = context;
	ssize_t index = state_find(state, request->service);
	struct entry *entry;

	if (index < 0)
		return fail("there is no service '%s'", request->service);
	entry = state->entries[index];
	if (!request->line) {
		printf("%.*s", (int)entry->length, entry->line);
		return 0;
	}
	entry->line = entry->own_line = xasprintf("%s\n", request->line);
	entry->length = strlen(entry->line);
	state_touch(state);
	return 0;
}

int main(int argc, char **argv)
{
	CLEANUP(store_close_indirect) struct store *store = NULL;
	CLEANUP(state_free_indirect) struct state *state = NULL;
	struct request request = {};
	struct store_update update = { .edit = print_or_replace_line, .edit_context = &request };

	if (argc < 3 || argc > 4) {
		report("usage: stored_line DEVICE SERVICE [LINE]");
		return 2;
	}
	request = (struct request){ argv[2], argv[3] };
	store = store_open(getenv("SLOTLB_STORE"), argv[1]);
	state = store ? store_update(store, &update) : NULL;
	if (!state)
		report("%s", failure());
	return !state;
}
