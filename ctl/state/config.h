/* SPDX-License-Identifier: LGPL-2.1 */
/* Configuration files: YAML or JSON. */
#ifndef SLOTLB_STATE_CONFIG_H
#define SLOTLB_STATE_CONFIG_H

#include <jansson.h>
#include "state/state.h"

enum { MAX_CONFIG_SIZE = 64 << 20 };

/* These check everything, and their errors start with FILE:LINE. "-" is standard input. */
struct state *config_read(const char *path);
struct state *config_parse(const char *label, const char *text, size_t size);

/* The tree of a file that holds @state; document_write() prints it. */
json_t *config_export(struct state *state);

struct config_merge {
	const struct state *config;
	bool prune;	       /* delete the services that @config omits */
	bool force;	       /* cut the backends that it omits, even a service's last */
	bool skip_undecodable; /* leave undecodable stored services unchanged instead of failing */
};

/* What `apply` does: a state_fn whose context is a struct config_merge. */
int config_merge(struct state *state, void *context);
/*
 * Leaves in @state what `apply` would store, checked; state_changed() tells what differs. It lets
 * a map's keys change owner, since that is what a plan is there to show.
 */
int config_preview(struct state *state, struct config_merge *how);

#endif
