/* SPDX-License-Identifier: LGPL-2.1 */
/* What a kind of store provides, and what the kinds share. */
#ifndef SLOTLB_STATE_STORE_OPS_H
#define SLOTLB_STATE_STORE_OPS_H

#include "state/snapshot.h"
#include "state/store.h"

struct store_ops {
	struct state *(*read)(struct store *store);
	struct state *(*update)(struct store *store, struct store_update *update);
	int (*follow)(struct store *store); /* optional: keeps @store->path up to date */
	void (*close)(struct store *store);
};

struct store {
	const struct store_ops *ops;
	char *stem; /* DIRECTORY/DEVICE */
	char *path; /* the state, or a director's copy of a shared one */
	char *url;
	bool keeps_copy;
	int watch_fd;
	struct shared *shared;
};

/* The state in @store->path, or an empty one if there is no such file. */
struct state *store_read_file(struct store *store);
int store_lock_file(const struct store *store);
/* Gives @state the marks of a new write. */
void store_mark_write(struct state *state);
/* Edits, seals and vets @state. If it changed, @text gets what to store. */
int store_edit(struct state *state, struct store_update *update, struct buffer *text);

#endif
