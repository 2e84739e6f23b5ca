// SPDX-License-Identifier: GPL-2.0
/* A backend's probes, and what their results do to it. */
#include <stdlib.h>
#include "base/timer.h"
#include "base/units.h"
#include "daemon/tracker.h"

/* Often enough that no step of a ramp is more than a fraction of a step late. */
enum { RAMP_LOOKS = 40, SHORTEST_LOOK_MS = 20 };

enum {
	/* Spanning tree can block a switch port for 50 s after it has a carrier. */
	PORT_BLOCKED_MS = 60000,
	/* The kernel asks for a neighbour once a second. */
	NEIGHBOURS_FOUND_MS = 2000,
};

static void ask_for_pass(struct tracked_service *tracked)
{
	if (tracked->is_map)
		return;
	tracked->dirty = true;
	tracked->tracker->changed(tracked->tracker->context);
}

static void advance_ramps(UNUSED int fd, UNUSED short what, void *context)
{
	struct tracked_service *tracked = context;
	int64_t now = monotonic_ms();

	for (size_t i = 0; i < tracked->count; i++) {
		struct tracked_backend *backend = tracked->backends[i];
		struct verdict *verdict = &backend->verdict;

		if (verdict_ramp(verdict, tracked->check.slow_start_ms, now)) {
			ask_for_pass(tracked);
			if (verdict->health.ramp == RAMP_FULL)
				tracked_log(backend, "has its full share: its slow start is over");
		}
		if (verdict->health.ramp < RAMP_FULL)
			tracked_start_ramps(tracked);
	}
}

void tracked_start_ramps(struct tracked_service *tracked)
{
	if (!tracked->ramp_timer)
		tracked->ramp_timer = evtimer_new(tracked->tracker->base, advance_ramps, tracked);
	if (!evtimer_pending(tracked->ramp_timer, NULL))
		timer_set(tracked->ramp_timer,
			  MAX(tracked->check.slow_start_ms / RAMP_LOOKS, SHORTEST_LOOK_MS));
}

static void log_verdict(const struct tracked_backend *backend, uint32_t passes, const char *why)
{
	const struct check_settings *settings = &backend->service->check;
	int64_t hold_ms = verdict_hold_ms(&backend->verdict, settings->check);

	if (backend->verdict.health.state == HEALTH_UP)
		tracked_log(backend, "is up: it passed %u check%s%s", passes,
			    passes == 1 ? "" : "s",
			    backend->verdict.health.ramp < RAMP_FULL ? "; slow start" : "");
	else if (hold_ms)
		tracked_log(backend, "is down: %s; it flaps, so it must now pass for %s more", why,
			    duration_text(hold_ms).s);
	else
		tracked_log(backend, "is down: %s", why);
}

static void judge(struct tracked_backend *backend, const char *why)
{
	struct tracked_service *tracked = backend->service;
	uint32_t passes = UINT32_MAX, failures = 0;

	for (size_t i = 0; i < backend->subscription_count; i++) {
		passes = MIN(passes, backend->subscriptions[i].passes);
		failures = MAX(failures, backend->subscriptions[i].failures);
	}
	/* The silence may be that of a MAC which has changed. */
	if (why && failures == 1 && backend->neighbour)
		neighbours_probe(tracked->tracker->neighbours, backend->neighbour);
	if (!verdict_judge(&backend->verdict, &tracked->check, passes, why ? failures : 0,
			   monotonic_ms()))
		return;
	tracked->tracker->health_changes++;
	log_verdict(backend, passes, why);
	ask_for_pass(tracked);
	if (backend->verdict.health.ramp < RAMP_FULL)
		tracked_start_ramps(tracked);
}

void tracker_see_link(struct tracker *tracker, bool running)
{
	if (!running) {
		tracker->link = LINK_DOWN;
		tracker->link_doubted_until_ms = INT64_MAX;
	} else if (tracker->link == LINK_DOWN) {
		tracker->link = LINK_UNPROVEN;
		tracker->link_doubted_until_ms = monotonic_ms() + PORT_BLOCKED_MS;
	}
}

/* A carrier does not show that the link works again. A pass that came over it does. */
static void prove_link(struct tracker *tracker)
{
	if (tracker->link != LINK_UNPROVEN)
		return;
	tracker->link = LINK_WORKS;
	tracker->link_doubted_until_ms =
		MIN(tracker->link_doubted_until_ms, monotonic_ms() + NEIGHBOURS_FOUND_MS);
}

static bool link_was_doubted(const struct tracked_service *tracked, int64_t at_ms)
{
	return at_ms < tracked->tracker->link_doubted_until_ms;
}

static void heard(void *context, const char *why, int64_t began_ms)
{
	struct tracked_backend *backend = context;
	struct tracked_service *tracked = backend->service;

	if (!why && backend->neighbour)
		prove_link(tracked->tracker);
	if (why && !tracked->is_map && link_was_doubted(tracked, began_ms)) {
		for (size_t i = 0; i < backend->subscription_count; i++)
			backend->subscriptions[i].failures = 0;
		return;
	}
	judge(backend, why);
	if (why && tracked->is_map && backend->verdict.health.state == HEALTH_DOWN)
		tracked_map_fail_over(backend);
}

/* A host that reboots can be silent before its checks add up to a fall, and answers ARP early. */
void tracked_note_silence(struct tracked_backend *backend)
{
	if (backend->subscription_count && !link_was_doubted(backend->service, monotonic_ms()) &&
	    verdict_doubt(&backend->verdict))
		ask_for_pass(backend->service);
}

static bool has_targets(const struct tracked_backend *backend, const struct probe_target *targets,
			size_t count)
{
	for (size_t i = 0; i < count && count == backend->subscription_count; i++)
		if (!probe_aims_at(backend->subscriptions[i].probe, &targets[i]))
			return false;
	return count == backend->subscription_count;
}

void tracked_subscribe(struct tracked_backend *backend, const struct probe_target *targets,
		       size_t count, const char *host)
{
	const struct tracked_service *tracked = backend->service;
	struct subscription *fresh;

	if (has_targets(backend, targets, count))
		return;
	fresh = count ? xcalloc(count, sizeof(*fresh)) : NULL;
	for (size_t i = 0; i < count; i++) {
		fresh[i] = (struct subscription){ .heard = heard, .context = backend };
		probe_subscribe(tracked->tracker->prober, &fresh[i], &targets[i],
				tracked->check.check, host);
	}
	for (size_t i = 0; i < backend->subscription_count; i++)
		probe_unsubscribe(&backend->subscriptions[i]);
	free(backend->subscriptions);
	backend->subscriptions = fresh;
	backend->subscription_count = count;
}

void tracked_take_check(struct tracked_service *tracked, const struct service *service)
{
	/* Each backend that is still on a ramp starts it again, at the new pace. */
	if (tracked->ramp_timer && tracked->check.slow_start_ms != service->check.slow_start_ms)
		event_del(tracked->ramp_timer);
	check_hold(service->check.check);
	check_release(tracked->check.check);
	tracked->check = service->check;
}
