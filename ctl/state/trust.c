// SPDX-License-Identifier: LGPL-2.1
#include "state/trust.h"

#include <inttypes.h>

#define REMEDY \
	"directors keep their last state until 'slotctl fleet restore' puts it back, or 'slotctl fleet adopt' accepts the store as it is"

struct write_id state_write_id(const struct state *state)
{
	size_t count = state->lineage_count;

	return (struct write_id){ state->origin, state->revision,
				  count ? state->lineage[count - 1] : 0 };
}

bool state_follows_write(const struct state *state, struct write_id write)
{
	uint64_t writes = state->revision - write.revision;

	return state->origin == write.origin && writes < state->lineage_count &&
	       state->lineage[state->lineage_count - 1 - writes] == write.mark;
}

bool state_descends(const struct state *state, const struct state *earlier)
{
	return state_follows_write(state, state_write_id(earlier));
}

/* A service that @state lacks, or has no backends for. */
static const char *lost_service(const struct state *state, const struct state *copy)
{
	for (size_t i = 0; i < copy->count; i++) {
		const struct entry *entry = copy->entries[i];
		ssize_t index = state_find(state, entry->name);

		if (index < 0 || (entry->backend_count && !state->entries[index]->backend_count))
			return entry->name;
	}
	return NULL;
}

int state_check_trust(const struct state *state, const struct state *copy)
{
	const char *lost;

	if (!copy->origin || state->adoption > copy->adoption || state_descends(state, copy))
		return 0;
	if (!state->origin)
		return fail("the store is empty, but held revision %" PRIu64 "; " REMEDY,
			    copy->revision);
	if (state->origin != copy->origin) {
		lost = lost_service(state, copy);
		return lost ? fail("the store was emptied or replaced, and has lost '%s'; " REMEDY,
				   lost) :
			      0;
	}
	/* Too many writes have passed to tell, and as many say that the store is in use. */
	if (state->revision >= copy->revision + LINEAGE && state->adoption == copy->adoption)
		return 0;
	return fail("the store was rolled back: it is at revision %" PRIu64
		    ", which does not follow from %" PRIu64 "; " REMEDY,
		    state->revision, copy->revision);
}
