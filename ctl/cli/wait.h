/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting until it is safe to stop a backend. */
#ifndef SLOTLB_CLI_WAIT_H
#define SLOTLB_CLI_WAIT_H

#include "cli/cli.h"
#include "kernel/progress.h"

#define DRAIN_WAIT_OPTIONS                                                                       \
	{ "wait", NULL, "Return only when it is safe to stop the backend", 0 },                  \
		{ "quiet-for", "DURATION",                                                       \
		  "With --wait, stop after this long without a packet (15m)", 0 },               \
		{ "timeout", "DURATION", "With --wait, fail after this long; the drain goes on", \
		  0 }

/* Checks those options, before anything is changed. On failure, return cli_usage(). */
int drain_wait_check(const struct call *call);

/* Fills in @progress, which comes zeroed, or fails. */
typedef int progress_fn(struct drain_progress *progress, void *context);

/* Polls @poll and shows what it says, until the backends hold nothing or have been quiet. */
int drain_wait_on(const struct call *call, progress_fn *poll, void *context);
/* The same for this director. @service is NULL for all. */
int drain_wait(const struct call *call, const char *service, const struct slotlb_ip *addresses,
	       size_t count);

#endif
