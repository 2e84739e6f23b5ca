/* SPDX-License-Identifier: GPL-2.0 */
/* What a command works on: -d, -f and --store, resolved. */
#ifndef SLOTLB_CLI_SOURCE_H
#define SLOTLB_CLI_SOURCE_H

#include <jansson.h>
#include <net/if.h>
#include "cli/cli.h"
#include "state/store.h"

/* -d, or the only device that runs slotlb. */
int cli_device(const struct call *call, char device[IF_NAMESIZE]);
/* --store, or the file of cli_device(), or the file of a machine that has no director. */
struct store *cli_store(const struct call *call);
/* The file of -f, or what cli_store() holds. */
struct state *cli_state(const struct call *call);
/* Prints the tree of a configuration file: as YAML or, with --json, as JSON. */
int cli_print_config(const struct call *call, json_t *root);

/* Stores an edit and, if there is a director here, brings its tables into line. Prints nothing. */
int cli_commit(const struct call *call, struct store_update *update);
/* With --json, says whether anything changed. */
int cli_print_changed(const struct call *call, bool changed);
/* Both of those and, with --wait in a fleet, waiting for every director between them. */
int cli_update(const struct call *call, struct store_update *update);
int cli_change(const struct call *call, state_fn *edit, void *context);

#endif
