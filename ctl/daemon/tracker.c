// SPDX-License-Identifier: GPL-2.0
#include "daemon/tracker.h"

#include <stdarg.h>
#include <stdlib.h>
#include "state/codec.h"

static int by_endpoint(const void *left, const void *right)
{
	const struct endpoint *a = *(void *const *)left, *b = *(void *const *)right;

	return ip_compare(&a->address, &b->address) ?: a->port - b->port;
}

struct tracked_backend *tracked_find(const struct tracked_service *tracked, struct endpoint at)
{
	const struct endpoint *key = &at;
	struct tracked_backend **found = tracked->sorted ?
						 bsearch(&key, tracked->backends, tracked->sorted,
							 sizeof(key), by_endpoint) :
						 NULL;

	return found ? *found : NULL;
}

struct tracked_backend *tracked_see(struct tracked_service *tracked, struct endpoint at,
				    bool *is_new)
{
	struct tracked_backend *backend = tracked_find(tracked, at);

	*is_new = !backend;
	if (!backend) {
		backend = xcalloc(1, sizeof(*backend));
		backend->endpoint = at;
		backend->service = tracked;
		*APPEND(tracked->backends, tracked->count) = backend;
	}
	backend->seen = true;
	return backend;
}

void tracked_log(const struct tracked_backend *backend, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	report("%s: %s %s", backend->service->name,
	       backend->written ?: ip_text(&backend->endpoint.address).s, text);
}

void tracked_sweep(struct tracked_service *tracked)
{
	size_t kept = 0;

	for (size_t i = 0; i < tracked->count; i++) {
		struct tracked_backend *backend = tracked->backends[i];

		if (backend->seen) {
			backend->seen = false;
			tracked->backends[kept++] = backend;
			continue;
		}
		if (tracked->known && !tracked->is_map)
			tracked_log(backend, "is gone: %s",
				    backend->role == ROLE_LEAVING ?
					    "its drain has ended" :
					    "removed from the desired state");
		tracked_subscribe(backend, NULL, 0, NULL);
		neighbours_release(tracked->tracker->neighbours, backend->neighbour);
		free(backend->written);
		free(backend);
	}
	if (tracked->count > tracked->sorted)
		qsort(tracked->backends, kept, sizeof(void *), by_endpoint);
	tracked->count = tracked->sorted = kept;
}

static void tracked_free(struct tracked_service *tracked)
{
	tracked->known = false;
	tracked_sweep(tracked);
	if (tracked->ramp_timer)
		event_free(tracked->ramp_timer);
	check_release(tracked->check.check);
	json_decref(tracked->settings);
	free(tracked->decode_error);
	free(tracked->backends);
	free(tracked);
}

/* A command or a check's URL may hold a password. */
static bool may_be_secret(const char *key)
{
	return !strcmp(key, "seed") || !strcmp(key, "check") || !strcmp(key, "promote-hook");
}

static void log_settings(const struct tracked_service *tracked, json_t *settings)
{
	const char *key;
	json_t *value;

	json_object_foreach(settings, key, value) {
		AUTOFREE char *text = json_dumps(value, JSON_ENCODE_ANY);

		if (json_equal(value, json_object_get(tracked->settings, key)))
			continue;
		if (may_be_secret(key))
			report("%s: %s has changed: set in the desired state", tracked->name, key);
		else
			report("%s: %s is now %s: set in the desired state", tracked->name, key,
			       text);
	}
	json_object_foreach(tracked->settings, key, value)
		if (!json_object_get(settings, key))
			report("%s: %s has its default again: unset in the desired state",
			       tracked->name, key);
}

static void update(struct tracked_service *tracked, const struct service *service)
{
	json_t *settings = settings_format(service_tables(), service, FORM_CONFIG);

	if (tracked->settings)
		log_settings(tracked, settings);
	json_decref(tracked->settings);
	tracked->settings = settings;
	if (tracked->is_map != !service->listener_count) {
		tracked->known = false;
		tracked_sweep(tracked);
	}
	tracked->is_map = !service->listener_count;
	tracked->dirty = !tracked->is_map;
	if (tracked->is_map)
		tracked_map_sync(tracked, service);
}

/* Logs @error when it first occurs or changes, and the recovery when @error becomes NULL. */
static void set_decode_error(struct tracked_service *tracked, const char *error)
{
	if (error && (!tracked->decode_error || strcmp(tracked->decode_error, error) != 0))
		report("error: %s: updates and failover are suspended: %s", tracked->name, error);
	else if (!error && tracked->decode_error)
		report("%s: updates and failover resume: the service is decodable", tracked->name);
	free(tracked->decode_error);
	tracked->decode_error = error ? xstrdup(error) : NULL;
}

bool tracker_has_undecodable(const struct tracker *tracker)
{
	for (size_t i = 0; i < tracker->count; i++)
		if (tracker->services[i]->decode_error)
			return true;
	return false;
}

/* A shard map may be large, and without a check its backends are of no interest. */
static void follow_service(struct tracked_service *tracked, struct state *state, size_t index)
{
	const struct service *service;

	if (tracked->stamp == state_stamp(state, index))
		return;
	service = state_settings(state, index);
	if (service && (service->listener_count || service_has_check(service)))
		service = state_service(state, index);
	set_decode_error(tracked, service ? NULL : failure());
	tracked->stamp = state_stamp(state, index);
	if (service)
		update(tracked, service);
}

static struct tracked_service *tracked_new(struct tracker *tracker, const char *name)
{
	struct tracked_service *tracked = xcalloc(1, sizeof(*tracked));

	snprintf(tracked->name, sizeof(tracked->name), "%s", name);
	tracked->tracker = tracker;
	if (tracker->state)
		report("%s: service added to the desired state", name);
	return tracked;
}

void tracker_follow(struct tracker *tracker, struct state *state)
{
	struct tracked_service **services = xcalloc(state_count(state), sizeof(void *));

	for (size_t i = 0; i < tracker->count; i++) {
		struct tracked_service *tracked = tracker->services[i];
		ssize_t index = state_find(state, tracked->name);

		if (index >= 0) {
			services[index] = tracked;
			continue;
		}
		report("%s: service removed from the desired state", tracked->name);
		tracked_free(tracked);
	}
	for (size_t index = 0; index < state_count(state); index++) {
		if (!services[index])
			services[index] = tracked_new(tracker, state_name(state, index));
		follow_service(services[index], state, index);
	}
	free(tracker->services);
	tracker->services = services;
	tracker->count = state_count(state);
	tracker->state = state;
	/* A command has looked them up since, and its table must not be set back. */
	tracker->hops_hold = false;
}

void tracker_clear(struct tracker *tracker)
{
	tracker_reap(tracker, true);
	for (size_t i = 0; i < tracker->count; i++)
		tracked_free(tracker->services[i]);
	free(tracker->services);
	free(tracker->promotions);
	hop_list_clear(&tracker->hops);
}

void tracker_mark_all(struct tracker *tracker)
{
	hop_list_clear(&tracker->hops);
	tracker->host_is_unchanged = false;
	for (size_t i = 0; i < tracker->count; i++)
		tracker->services[i]->dirty = !tracker->services[i]->is_map;
}

static void mark_changed_neighbours(struct tracker *tracker)
{
	uint64_t generation = neighbours_take_changes(tracker->neighbours);

	tracker->hops_hold &= !generation;
	for (size_t i = 0; generation && i < tracker->count; i++) {
		struct tracked_service *tracked = tracker->services[i];

		for (size_t j = 0; j < tracked->count && !tracked->dirty; j++) {
			const struct neighbour *neighbour = tracked->backends[j]->neighbour;

			tracked->dirty = neighbour && neighbour->changed_in == generation;
		}
	}
}

static struct tracked_service *service_named(const struct tracker *tracker, const char *name)
{
	return tracker->services[state_find(tracker->state, name)];
}

static void give_health(void *tracker, const struct service *service, const struct backend *backend,
			struct health *health)
{
	const struct tracked_service *tracked = service_named(tracker, service->name);
	const struct tracked_backend *found =
		tracked_find(tracked, (struct endpoint){ .address = backend->address });

	if (found && tracked->check.check && found->role != ROLE_LEAVING)
		*health = found->verdict.health;
}

static bool is_dirty(void *tracker, const char *name)
{
	return service_named(tracker, name)->dirty;
}

static void keep_hops(void *context, struct hop_list *found)
{
	struct tracker *tracker = context;

	for (size_t i = 0; i < found->count; i++)
		neighbours_judge(tracker->neighbours, &found->hops[i]);
	hop_list_merge(&tracker->hops, found);
}

static void note_swap(void *tracker, const struct live *live)
{
	service_named(tracker, live->notes->name)->dirty = true;
}

static void sync_tables(struct tracker *tracker, const struct director *director, bool again)
{
	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++) {
		const struct slotlb_listing *listing = &director->device->listings[number];
		ssize_t index = listing->cookie ? state_find(tracker->state, listing->name) : -1;
		struct tracked_service *tracked = index < 0 ? NULL : tracker->services[index];

		if (tracked && tracked->dirty && listing->stamp == tracked->stamp) {
			const struct service *service = state_service(tracker->state, index);
			AUTO_LIVE struct live live = {};

			if (!service || live_open(&live, director, number))
				continue;
			tracked->dirty = again;
			tracked_table_sync(tracked, service, &live);
		}
	}
}

int tracker_reconcile(struct tracker *tracker, struct director *director, struct reconcile *how)
{
	AUTOFREE char *cause = NULL;

	how->health = give_health;
	how->wanted = is_dirty;
	how->resolved = keep_hops;
	how->swapped = note_swap;
	how->context = tracker;
	how->no_wait = true;
	how->host_is_unchanged = tracker->host_is_unchanged;
	mark_changed_neighbours(tracker);
	how->known = tracker->hops_hold ? &tracker->hops : NULL;
	if (reconcile(director, tracker->state, how))
		cause = xstrdup(failure());
	sync_tables(tracker, director, cause);
	tracker->hops_hold = tracker->host_is_unchanged = !cause;
	return cause ? fail("%s", cause) : 0;
}
