// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "cli/fleet.h"
#include "cli/wait.h"
#include "fleet/reporter.h"
#include "fleet/rollcall.h"
#include "state/undecodable.h"

enum {
	POLL_MS = 20,
	MENTION_MS = 2000,
	GIVE_UP_MS = 10000, /* on a director that lags, unless --timeout says otherwise */
	/* A director that has just been cut off looks quiet until its lease runs out. */
	REPORT_AGE_MS = 1000 * LEASE_SECONDS + REPORT_MS,
};

#define NOT_UPDATED "director '%s' cannot decode service '%s' and does not update its table"

const struct cli_option fleet_wait_options[] = { FLEET_WAIT_OPTIONS, {} };

struct waiter {
	struct store *store;
	uint64_t revision;   /* that every director must reach */
	struct state *state; /* the latest, without its services */
	json_t *rollcall;    /* the latest reports */
	const struct drains *drains;
	int64_t patience_ms;
	int64_t lagging_since_ms; /* 0: nobody is */
	bool mentioned;
	struct buffer laggards;
};

static void waiter_free(struct waiter *waiter)
{
	state_free(waiter->state);
	json_decref(waiter->rollcall);
	store_close(waiter->store);
	buffer_free(&waiter->laggards);
}

/* A director that is drained and silent gets no traffic. Any other may, however dead it looks. */
static void note_if_lagging(struct waiter *waiter, const char *name, const json_t *report)
{
	const char *problem = json_string_value(json_object_get(report, "problem"));
	bool answers = rollcall_answers(report);
	AUTOFREE char *text = NULL;

	if (answers ? rollcall_has_reached(report, waiter->state, waiter->revision) :
		      rollcall_is_drained(report))
		return;
	text = xasprintf("%sdirector '%s' %s%s%s", waiter->laggards.size ? "; " : "", name,
			 answers ? "has not taken the change" : "does not answer",
			 problem ? ": " : "", problem ? problem : "");
	buffer_add(&waiter->laggards, text, strlen(text));
}

static bool is_awaited(const struct drains *drains, const char *service,
		       const struct slotlb_ip *address)
{
	if (drains->service && strcmp(drains->service, service) != 0)
		return false;
	for (size_t i = 0; i < drains->count; i++)
		if (!ip_compare(&drains->addresses[i], address))
			return true;
	return false;
}

static void add_progress(const struct drains *drains, const json_t *report,
			 struct drain_progress *sum)
{
	const char *service, *text;
	struct slotlb_ip address;
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(report, "drains"), i, item) {
		struct drain_progress part = {
			.flows = etcd_number(item, "flows"),
			.packets = etcd_number(item, "packets"),
			.left_ms = etcd_number(item, "left_ms"),
			.age_ms = REPORT_AGE_MS + etcd_number(report, "drains_rest_ms"),
			.busy = 1,
		};

		if (json_unpack(item, "{ssss}", "service", &service, "address", &text) ||
		    ip_parse(text, &address) || is_awaited(drains, service, &address))
			progress_add(sum, &part);
	}
}

static int mind_laggards(struct waiter *waiter, struct drain_progress *progress)
{
	int64_t now = monotonic_ms();

	if (!waiter->laggards.size) {
		waiter->lagging_since_ms = 0;
		return 0;
	}
	if (!waiter->lagging_since_ms)
		waiter->lagging_since_ms = now;
	if (now - waiter->lagging_since_ms >= waiter->patience_ms)
		return fail(
			"the change is stored, but %s (--timeout waits longer, and 'slotctl fleet forget' drops one that is gone)",
			waiter->laggards.data);
	if (now - waiter->lagging_since_ms >= MENTION_MS && !waiter->mentioned) {
		report("still waiting: %s", waiter->laggards.data);
		waiter->mentioned = true;
	}
	/* What it does not tell us may be traffic, so this must not count as silence. */
	progress->age_ms = INT64_MAX / 2;
	progress->busy++;
	return 0;
}

static int poll_fleet(struct drain_progress *progress, void *context)
{
	struct waiter *waiter = context;
	json_auto_t *rollcall = rollcall_read(store_etcd(waiter->store));
	const char *name;
	json_t *report;

	waiter->laggards.size = 0;
	json_decref(waiter->rollcall);
	waiter->rollcall = json_incref(rollcall);
	state_free(waiter->state);
	waiter->state = rollcall ? store_read_header(waiter->store) : NULL;
	if (!waiter->state)
		return fail_within("the change is stored, but its progress is unknown");
	json_object_foreach(rollcall, name, report) {
		note_if_lagging(waiter, name, report);
		if (waiter->drains)
			add_progress(waiter->drains, report, progress);
	}
	return mind_laggards(waiter, progress);
}

static int wait_for_revision(struct waiter *waiter)
{
	for (;;) {
		struct drain_progress progress = {};
		int64_t start_ms = monotonic_ms();

		if (poll_fleet(&progress, waiter))
			return -1;
		if (!progress.busy)
			return 0;
		usleep(1000 * MIN(MAX(POLL_MS, 2 * (monotonic_ms() - start_ms)), REPORT_MS));
	}
}

/* Reports list only drains in progress, so one that was called off looks like one that ended. */
static int check_still_drained(const struct waiter *waiter)
{
	CLEANUP(state_free_indirect) struct state *state = store_read(waiter->store);
	const char *only = waiter->drains->service;

	for (size_t i = 0; state && i < state_count(state); i++) {
		const struct service *service;

		if (only && strcmp(only, state_name(state, i)) != 0)
			continue;
		service = state_service(state, i);
		if (!service && only)
			return -1;
		for (size_t j = 0; service && service->listener_count && j < service->backend_count;
		     j++) {
			const struct backend *backend = &service->backends[j];

			if (!backend->drained &&
			    is_awaited(waiter->drains, service->name, &backend->address))
				return fail("'%s' has been undrained or added again",
					    backend_text(backend).s);
		}
	}
	return state ? 0 : -1;
}

static int wait_for_drains(const struct call *call, struct waiter *waiter)
{
	if (!drain_wait_on(call, poll_fleet, waiter))
		return check_still_drained(waiter);
	if (waiter->laggards.size && !strstr(failure(), waiter->laggards.data))
		return fail_within("%s", waiter->laggards.data);
	return -1;
}

/* Whether the command names the service @name, or drains a backend that the service can have. */
static bool is_service_affected(const struct call *call, const struct drains *drains,
				const struct state *state, const char *name)
{
	ssize_t index;

	if (!drains || drains->service)
		return call->arg_count && !strcmp(call->args[0], name);
	index = state_find(state, name);
	for (size_t i = 0; index >= 0 && i < drains->count; i++)
		if (state_can_have_backend(state, index, &drains->addresses[i]))
			return true;
	return false;
}

/* A director reports a revision as reached although its undecodable services have old tables. */
static int check_undecodable(const struct call *call, const struct waiter *waiter)
{
	CLEANUP(state_free_indirect) struct state *state = NULL;
	json_t *director_report, *item;
	const char *director;
	size_t i;

	json_object_foreach(waiter->rollcall, director, director_report) {
		json_array_foreach(json_object_get(director_report, "undecodable"), i, item) {
			const char *name = json_string_value(item) ?: "";

			state = state ?: store_read(waiter->store);
			if (!state)
				return -1;
			if (is_service_affected(call, waiter->drains, state, name))
				return fail("the change is stored, but " NOT_UPDATED, director,
					    name);
			report("warning: " NOT_UPDATED, director, name);
		}
	}
	return 0;
}

int fleet_wait(const struct call *call, const struct drains *drains)
{
	CLEANUP(waiter_free) struct waiter waiter = { .drains = drains, .patience_ms = GIVE_UP_MS };
	json_auto_t *rollcall = NULL;

	waiter.store = cli_store(call);
	waiter.state = waiter.store ? store_read_header(waiter.store) : NULL;
	rollcall = waiter.state ? rollcall_read(store_etcd(waiter.store)) : NULL;
	if (!rollcall || cli_duration(call, "timeout", &waiter.patience_ms))
		return -1;
	waiter.revision = state_revision(waiter.state);
	if (json_object_size(rollcall))
		return (drains ? wait_for_drains(call, &waiter) : wait_for_revision(&waiter)) ?:
			       check_undecodable(call, &waiter);
	/* With no controller anywhere, a director here is the only one that can be asked. */
	report("no director has joined this store");
	return drains ? drain_wait(call, drains->service, drains->addresses, drains->count) : 0;
}
