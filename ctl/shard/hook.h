/* SPDX-License-Identifier: GPL-2.0 */
/* Running the user's commands. Facts reach them in the environment, never in their text. */
#ifndef SLOTLB_SHARD_HOOK_H
#define SLOTLB_SHARD_HOOK_H

#include "state/service.h"

struct hook {
	char **variables;
	size_t count;
};

/* Sets SLOTLB_@name. */
void hook_set(struct hook *hook, const char *name, const char *value);
/* Sets SLOTLB_MAP, and SLOTLB_FROM and SLOTLB_TO, each also with _HOST and _PORT. */
void hook_set_ends(struct hook *hook, const char *map, const struct backend *from,
		   const struct backend *to);
/*
 * Runs @command through /bin/sh, its output going to standard error, and fails unless it exits 0.
 * After @timeout_ms, unless that is negative, it is killed along with its children.
 */
int hook_run(const struct hook *hook, const char *command, int timeout_ms);
void hook_free(struct hook *hook);

#endif
