/* SPDX-License-Identifier: LGPL-2.1 */
/* Where desired state is kept. */
#ifndef SLOTLB_STATE_STORE_H
#define SLOTLB_STATE_STORE_H

#include "state/state.h"

struct store;

/* Returns 0 or fails. It may be called again on a fresh snapshot if another writer got in first. */
typedef int state_fn(struct state *state, void *context);

struct store_update {
	state_fn *edit;
	void *edit_context;
	state_fn *vet; /* optional: sees the edited, valid state, and may still refuse it */
	void *vet_context;
	bool adopt;   /* the result is the whole truth, even if a shared store has lost its past */
	bool force;   /* keys may change owner without their data, and a service its kind */
	bool changed; /* out */
};

/*
 * @url names a shared store; without one, the store is the file of @device.
 * @device is NULL on a machine that is not a director.
 */
struct store *store_open(const char *url, const char *device);
void store_close(struct store *store);
void store_close_indirect(struct store **store);
/* A path for more state of the store's device: DIRECTORY/DEVICE.@suffix. The caller frees it. */
char *store_path(const struct store *store, const char *suffix);

/* Whether it is a file that was never written. */
bool store_is_blank(const struct store *store);
/* The path of some device's state in the same directory, or NULL. The caller frees it. */
char *store_find_sibling(const struct store *store);
bool store_is_shared(const struct store *store);
const char *store_url(const struct store *store);
/* What `ip netns` calls this network namespace, or NULL. The caller frees it. */
char *namespace_name(void);

struct state *store_read(struct store *store);
/* What this director last took from whichever store feeds it. It never waits for the network. */
struct state *store_read_local(struct store *store);
/* Reads, edits and writes back, all or nothing. Returns the state that is now stored. */
struct state *store_update(struct store *store, struct store_update *update);

/*
 * A descriptor of the store's own that turns readable when the state may have changed. Then call
 * store_watch_clear(), which says whether to read it again. From here on a thread follows a
 * shared store, and store_read() gives its latest copy at once.
 */
int store_watch(struct store *store);
bool store_watch_clear(struct store *store);

/* Before store_watch(): keeps the copy of a shared store at @stem.shared, not with a device. */
void store_keep_copy(struct store *store, const char *stem);
/* The client of a shared store, for the keys that are not its state. */
struct etcd *store_etcd(const struct store *store);
/* A shared store's latest state without its services, in one request. Damage reads as empty. */
struct state *store_read_header(struct store *store);
/* Why the controller cannot follow a shared store, or NULL. The caller frees it. */
char *store_problem(const struct store *store);
/* Writes this director's copy over a shared store that it distrusts. Returns whether it had to. */
int store_restore(struct store *store);

#endif
