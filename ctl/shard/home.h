/* SPDX-License-Identifier: GPL-2.0 */
/* Where the map that is being migrated lives: a file that clients read, or a store. */
#ifndef SLOTLB_SHARD_HOME_H
#define SLOTLB_SHARD_HOME_H

#include "state/store.h"

struct home {
	char *path;	     /* with links resolved; or NULL, and then: */
	struct store *store; /* borrowed */
	char *lock_path;
	int lock;
};

/* Takes @path if it is not NULL. Waits for other migrations there. Close it even on failure. */
int home_open(struct home *home, const char *path, struct store *store);
void home_close(struct home *home);

struct state *home_read(const struct home *home);
/* As store_update(), without the result. */
int home_update(const struct home *home, state_fn *edit, void *context);

#endif
