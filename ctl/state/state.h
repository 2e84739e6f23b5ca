/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * One snapshot of the desired state. Services are sorted by name and decoded on first use, so a
 * command that touches one of thousands pays for one.
 */
#ifndef SLOTLB_STATE_STATE_H
#define SLOTLB_STATE_STATE_H

#include <sys/types.h>
#include "state/service.h"

struct state;

void state_free(struct state *state);

/* Random, and fixed when the store is first written; 0 for a store that never was. */
uint64_t state_origin(const struct state *state);
/* Whether several directors follow the store. */
bool state_is_shared(const struct state *state);
/* The top-level `flow-records` setting, or its default of a million. */
uint32_t state_flow_records(const struct state *state);
/* Whether that setting is given. If not, a controller grows the table. */
bool state_has_flow_records(const struct state *state);
/* Whether `director drain NAME` holds. */
bool state_director_is_drained(const struct state *state, const char *name);

size_t state_count(const struct state *state);
const char *state_name(const struct state *state, size_t index);
/* Returns the index, or -1. */
ssize_t state_find(const struct state *state, const char *name);
/* A hash of all that is stored for the service: it changes whenever the service does. */
uint64_t state_stamp(const struct state *state, size_t index);

/*
 * Both fail if the service is undecodable (see undecodable.h), and may run in several threads at
 * once for different indexes. state_settings() is cheaper: it may leave out backends, leavers and
 * history, so it can succeed where state_service() fails.
 */
const struct service *state_settings(struct state *state, size_t index);
const struct service *state_service(struct state *state, size_t index);

/* state_service() by name, with a message if there is none. */
const struct service *state_lookup(struct state *state, const char *name);
/* Grows by one with each write that changes something. */
uint64_t state_revision(const struct state *state);

/* One write to a shared store. One that was rolled back counts through the same revisions again. */
struct write_id {
	uint64_t origin, revision;
	uint32_t mark;
};

struct write_id state_write_id(const struct state *state);
/* Whether @write is among the latest that led to @state. */
bool state_follows_write(const struct state *state, struct write_id write);

/* The rest is for a state_fn that edits. The store checks the result before it writes it. */

/* The service, to change in place. */
struct service *state_edit(struct state *state, const char *name);
/* A copy that the caller frees. */
struct service *state_copy(const struct state *state, size_t index);
/* Adds @service or replaces its namesake, and owns it from then on, even on failure. */
int state_put(struct state *state, struct service *service);
void state_remove(struct state *state, size_t index);
int state_drain_director(struct state *state, const char *name, bool drained);
/* Makes the edit a write, even if it changes nothing else. */
void state_touch(struct state *state);
/* A remark for the user, printed once the edit is stored. */
void state_note(struct state *state, const char *format, ...) PRINTF(2, 3);
/* Whether the edit changed the service. For a state_fn that vets. */
bool state_changed(const struct state *state, size_t index);
/* For one that vets: the service has carried no packet, so its past changes are not moves. */
int state_unwatch_history(struct state *state, size_t index);

void state_free_indirect(struct state **state);

#endif
