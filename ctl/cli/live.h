/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that read the live tables share. */
#ifndef SLOTLB_CLI_LIVE_H
#define SLOTLB_CLI_LIVE_H

#include "cli/cli.h"
#include "cli/output.h"
#include "kernel/records.h"
#include "state/state.h"

#define NOT_LISTENING "'%s' is a shard map; see it with `table`, `locate` or `export`"

/* The director of -d, or the only one. */
struct director *cli_director(const struct call *call);

/* With -f, and on a machine that only has a store, there are no live tables to read. */
bool cli_previews(const struct call *call);

/* Calls @visit for the service @name, or for all in the order of their names if that is NULL. */
int for_each_live(const struct director *director, const char *name,
		  int (*visit)(struct live *live, void *context), void *context);

/* The same for previews of the services of @state that listen. */
int for_each_preview(struct state *state, const char *name,
		     int (*visit)(struct live *live, void *context), void *context);

/* "-" for nobody. */
struct address_text backend_label(const struct live *live, uint32_t id);
struct address_text client_text(const struct slotlb_flow *flow);
struct address_text destination_text(const struct slotlb_flow *flow);
const char *record_state_name(const struct record *record);
/* Rounded up to seconds: 14m59s. */
struct unit_text countdown_text(uint32_t tick, uint32_t now);

/* Prints a JSON array an element at a time, so that a long one needs no memory. */
void json_list_add(size_t *count, json_t *element);
void json_list_end(size_t count);

#endif
