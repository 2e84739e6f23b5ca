/* SPDX-License-Identifier: GPL-2.0 */
/* The controller: one loop that runs a pass of reconcile() whenever one of its inputs changes. */
#ifndef SLOTLB_DAEMON_DAEMON_H
#define SLOTLB_DAEMON_DAEMON_H

#include <time.h>
#include "daemon/record_monitor.h"
#include "daemon/tracker.h"
#include "kernel/attach.h"

struct daemon_options {
	const char *device; /* NULL: only shard maps are looked after */
	const char *store_url;
	const char *config;		/* or NULL */
	const struct endpoint *metrics; /* or NULL */
	struct attach_options attach;
	bool prune;
	bool allow_programs; /* those that a shared store names */
};

/* Returns 0 on SIGTERM or SIGINT, and fails only if it cannot start. */
int daemon_run(const struct daemon_options *options);

/* The rest is for the files of the daemon. */

enum { DURATION_BUCKETS = 12 };

struct daemon_counts {
	uint64_t passes, failed_passes, tables, overruns;
	uint64_t durations[DURATION_BUCKETS]; /* passes up to duration_bound_us(), not cumulative */
	uint64_t total_us;
	bool config_is_bad;
};

static inline int64_t duration_bound_us(int bucket)
{
	return 1000LL << bucket;
}

/* Each is logged when it starts, changes and ends. */
enum trouble { TROUBLE_DEVICE, TROUBLE_STORE, TROUBLE_RECONCILE, TROUBLE_COUNT };

struct daemon {
	const struct daemon_options *options;
	struct event_base *base;
	struct store *store;
	struct state *state;
	struct fleet *fleet;
	struct tracker tracker;
	struct metrics *metrics;
	struct daemon_counts counts;
	char *troubles[TROUBLE_COUNT];

	struct director *director; /* NULL while the device does not run slotlb */
	struct director *previous; /* the program that was replaced, until the next has its maps */
	struct record_monitor record_monitor;
	int64_t lost_ms;
	int claim, claimed_ifindex;
	struct nl_sock *queries, *events;

	struct event **all_events, *pass, *review, *chore;
	size_t event_count;
	int64_t rest_until_ms, reviewed_ms, review_cost_ms;
	bool must_read, review_is_near;
};

/* What a piece of work costs is told by this clock, which waiting does not advance. */
static inline int64_t processor_ms(void)
{
	return clock() / (CLOCKS_PER_SEC / 1000);
}

/* Sets failure() as the trouble if @result is negative, or clears it. Returns @result. */
int daemon_note(struct daemon *daemon, enum trouble trouble, int result);
/* Why the director as a whole cannot serve, or NULL. */
const char *daemon_problem(const struct daemon *daemon);
void daemon_tell_fleet(struct daemon *daemon);

/* In pass.c. */
void daemon_want_pass(void *context);
/* Has every service's next hops looked up again soon. */
void daemon_want_review(struct daemon *daemon);
int daemon_read_state(struct daemon *daemon);
void daemon_pass(int fd, short what, void *context);
void daemon_review(int fd, short what, void *context);

/* In device.c. The first attaches the program if none is there. */
int daemon_take_device(struct daemon *daemon);
/* Returns whether the program or the link has changed. */
bool daemon_check_device(struct daemon *daemon);
/* Returns a descriptor on which to call daemon_hear_network(), or fails. */
int daemon_open_network(struct daemon *daemon);
void daemon_hear_network(int fd, short what, void *context);

/* In config_file.c. */
int daemon_apply(struct daemon *daemon, const struct state *config);

#endif
