// SPDX-License-Identifier: GPL-2.0
/* Promoting a replica when the primary of a shard fails its check. */
#include <stdatomic.h>
#include <stdlib.h>
#include "base/thread.h"
#include "controller/promote.h"
#include "daemon/tracker.h"

enum { MAX_PROMOTIONS = 32 };

/* A hook may take long, so each runs in a thread, which shares nothing with the loop. */
struct promotion {
	pthread_t thread;
	const char *store_url, *device;
	char *map, *failed, *replica;
	atomic_bool done;
};

static void *promote(void *context)
{
	struct promotion *job = context;
	struct store *store = store_open(job->store_url, job->device);
	int result = store ? promote_replica(store, job->map, job->failed, job->replica) : -1;

	if (result < 0)
		report("%s: cannot promote %s in place of %s: %s", job->map, job->replica,
		       job->failed, failure());
	else if (result)
		report("%s: %s is promoted: its primary %s is down", job->map, job->replica,
		       job->failed);
	store_close(store);
	job->done = true;
	return NULL;
}

static void promotion_free(struct promotion *job)
{
	free(job->map);
	free(job->failed);
	free(job->replica);
	free(job);
}

void tracker_reap(struct tracker *tracker, bool wait)
{
	for (size_t i = tracker->promotion_count; i-- > 0;) {
		struct promotion *job = tracker->promotions[i];

		if (!wait && !job->done)
			continue;
		pthread_join(job->thread, NULL);
		promotion_free(job);
		tracker->promotions[i] = tracker->promotions[--tracker->promotion_count];
	}
}

static bool may_start(struct tracker *tracker, const struct tracked_backend *failed)
{
	tracker_reap(tracker, false);
	for (size_t i = 0; i < tracker->promotion_count; i++)
		if (!strcmp(tracker->promotions[i]->map, failed->service->name) &&
		    !strcmp(tracker->promotions[i]->failed, failed->written))
			return false;
	return tracker->promotion_count < MAX_PROMOTIONS;
}

static void start_promotion(const struct tracked_backend *failed, const struct backend *replica)
{
	struct tracker *tracker = failed->service->tracker;
	struct promotion *job = xcalloc(1, sizeof(*job));

	job->store_url = tracker->store_url;
	job->device = tracker->device;
	job->map = xstrdup(failed->service->name);
	job->failed = xstrdup(failed->written);
	job->replica = xstrdup(replica->written);
	if (!thread_start(&job->thread, promote, job)) {
		*APPEND(tracker->promotions, tracker->promotion_count) = job;
		return;
	}
	report("%s: cannot promote %s: %s", job->map, job->replica, failure());
	promotion_free(job);
}

/* Its last check must have passed too: if we are the ones cut off, it is only late to fall. */
static const struct backend *fit_replica(const struct tracked_service *tracked,
					 const struct backend *backend)
{
	for (size_t i = 0; i < backend->shard.replica_count; i++) {
		const struct backend *replica = &backend->shard.replicas[i];
		const struct tracked_backend *found =
			tracked_find(tracked, (struct endpoint){ replica->address, replica->port });

		if (found && shard_follows(backend, i) && found->subscriptions[0].passes &&
		    found->verdict.health.state == HEALTH_UP)
			return replica;
	}
	return NULL;
}

void tracked_map_fail_over(struct tracked_backend *failed)
{
	struct tracked_service *tracked = failed->service;
	const struct service *map = state_lookup(tracked->tracker->state, tracked->name);

	if (!map || !map->shard.promote_hook || !may_start(tracked->tracker, failed))
		return;
	if (!tracked->tracker->runs_programs) {
		if (!tracked->warned)
			report("warning: %s: promote-hook is not run: " NO_PROGRAMS, tracked->name);
		tracked->warned = true;
		return;
	}
	for (size_t i = 0; i < map->backend_count; i++) {
		const struct backend *primary = shard_primary(&map->backends[i]), *replica;

		if (primary->port != failed->endpoint.port ||
		    ip_compare(&primary->address, &failed->endpoint.address))
			continue;
		replica = fit_replica(tracked, &map->backends[i]);
		if (replica)
			start_promotion(failed, replica);
		return;
	}
}
