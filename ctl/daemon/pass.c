// SPDX-License-Identifier: GPL-2.0
/* One pass from the inputs to the tables, and when the next is due. */
#include <time.h>
#include "base/timer.h"
#include "daemon/daemon.h"

enum {
	/* Events come in bursts: a link that goes down takes its addresses and routes along. */
	SETTLE_MS = 20,
	/* A review costs two queries a backend, so restless routes get a tenth of our time. */
	REVIEW_SHARE = 10,
	/* One that had to build every table says little of what the next will cost. */
	LONGEST_REST_MS = 2000,
	/* Some changes bring no event, such as a bridge that learns a MAC on another port. */
	ROUTINE_REVIEW_MS = 10000,
	ROUTINE_REVIEW_SHARE = 200,
	LONGEST_ROUTINE_MS = 120000,
	RETRY_MS = 1000,
};

static int64_t monotonic_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* A pass leaves as much time as it took to the probes, and so gathers the changes of a storm. */
void daemon_want_pass(void *context)
{
	struct daemon *daemon = context;

	if (!evtimer_pending(daemon->pass, NULL))
		timer_set(daemon->pass, daemon->rest_until_ms - monotonic_ms());
}

void daemon_want_review(struct daemon *daemon)
{
	int64_t rest_ms = MIN(REVIEW_SHARE * daemon->review_cost_ms, LONGEST_REST_MS);

	if (daemon->review_is_near)
		return;
	daemon->review_is_near = true;
	timer_set(daemon->review, MAX(SETTLE_MS, daemon->reviewed_ms + rest_ms - monotonic_ms()));
}

void daemon_review(int fd, short what, void *context)
{
	struct daemon *daemon = context;
	int64_t start = processor_ms(), rest_ms;

	daemon->review_is_near = false;
	steering_doubt(daemon->tracker.steering);
	tracker_mark_all(&daemon->tracker);
	daemon_pass(fd, what, daemon);
	daemon->reviewed_ms = monotonic_ms();
	daemon->review_cost_ms = processor_ms() - start;
	rest_ms = MIN(ROUTINE_REVIEW_SHARE * daemon->review_cost_ms, LONGEST_ROUTINE_MS);
	timer_set(daemon->review, MAX(ROUTINE_REVIEW_MS, rest_ms));
}

static bool may_adopt(const struct state *state)
{
	return state_is_shared(state) && state_origin(state);
}

/* A state file that was deleted reads as an empty state, of another origin than the tables. */
int daemon_read_state(struct daemon *daemon)
{
	struct state *state = store_read(daemon->store);

	if (!state || (daemon->director &&
		       reconcile_check_origin(daemon->director, state, may_adopt(state)))) {
		state_free(state);
		return -1;
	}
	tracker_follow(&daemon->tracker, state);
	state_free(daemon->state);
	daemon->state = state;
	daemon->must_read = false;
	return 0;
}

/* Under the lock, this sees the write of every command that has touched the tables. */
static void catch_up(struct daemon *daemon)
{
	daemon->must_read |= store_watch_clear(daemon->store);
	if (daemon->must_read)
		daemon_note(daemon, TROUBLE_STORE, daemon_read_state(daemon));
}

static void count_pass(struct daemon_counts *counts, int64_t us, int result, size_t tables)
{
	int bucket = 0;

	while (bucket < DURATION_BUCKETS && us > duration_bound_us(bucket))
		bucket++;
	if (bucket < DURATION_BUCKETS)
		counts->durations[bucket]++;
	counts->passes++;
	counts->failed_passes += result < 0;
	counts->tables += tables;
	counts->total_us += us;
}

static int converge(struct daemon *daemon)
{
	struct reconcile how = {};
	int64_t start, us;
	int result = 0;

	if (director_lock(daemon->director))
		return -1;
	start = monotonic_us();
	catch_up(daemon);
	daemon->tracker.hops_hold &= !daemon->review_is_near;
	if (daemon->state) {
		how.adopt = may_adopt(daemon->state);
		result = tracker_reconcile(&daemon->tracker, daemon->director, &how);
	}
	director_unlock(daemon->director);
	us = monotonic_us() - start;
	count_pass(&daemon->counts, us, result, how.published);
	daemon->rest_until_ms = monotonic_ms() + us / 1000;
	return result;
}

void daemon_pass(UNUSED int fd, UNUSED short what, void *context)
{
	struct daemon *daemon = context;
	int64_t due_ms = -1;

	event_del(daemon->pass);
	event_del(daemon->chore);
	daemon_check_device(daemon);
	if (!daemon->director)
		catch_up(daemon);
	else if (daemon_note(daemon, TROUBLE_RECONCILE, converge(daemon)))
		due_ms = RETRY_MS;
	else if (daemon->state)
		due_ms = reconcile_due_ms(daemon->director);
	if (daemon->must_read && (due_ms < 0 || due_ms > RETRY_MS))
		due_ms = RETRY_MS;
	if (due_ms >= 0)
		timer_set(daemon->chore, MAX(due_ms, SETTLE_MS));
	daemon_tell_fleet(daemon);
}
