// SPDX-License-Identifier: GPL-2.0
#include "fleet/reporter.h"

#include <inttypes.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <xxhash.h>
#include "base/thread.h"
#include "fleet/outlook.h"
#include "state/etcd.h"

enum {
	BUCKETS = 32,
	MAX_DRAINS = 2000, /* in one report */
	REST_FACTOR = 10,  /* looking at the tables takes at most a tenth of a core */
	/* Progress changes all the time, and etcd keeps every version until it is compacted. */
	DRAINS_A_SECOND = 50,
	/* The controller posts once a second, but not during a pass. */
	POST_OVERDUE_MS = REPORT_MS * 3 / 2,
	HUNG_MS = 60000, /* as for the unit's watchdog */
};

struct reporter {
	char *name, *device, *status_key;
	struct etcd *etcd;
	pthread_t thread;
	int wake;
	json_t *posted; /* passed by atomic exchange */

	/* The rest is the thread's. */
	json_t *status, *drains;
	struct outlook *outlook;
	json_t *wanted, *written; /* key: value */
	int64_t written_at;	  /* etcd's revision */
	int64_t lease, renewed_ms, next_survey_ms;
	int64_t rest_ms; /* between surveys of the drains */
	bool failing;
};

static void want(struct reporter *reporter, json_t *value, const char *directory, const char *leaf)
{
	AUTOFREE char *key = xasprintf("%s%s%s", directory, reporter->name, leaf);

	json_object_set_new(reporter->wanted, key, value);
}

static json_t *describe(const struct table_outlook *table)
{
	json_t *item = json_pack("{so}", "digest", json_sprintf("%016" PRIx64, table->digest));

	if (json_object_size(table->unwell))
		json_object_set(item, "unwell", table->unwell);
	return item;
}

static void want_tables(struct reporter *reporter)
{
	json_t *buckets[BUCKETS];

	for (int i = 0; i < BUCKETS; i++) {
		AUTOFREE char *leaf = xasprintf("/%02d", i);

		buckets[i] = json_object();
		want(reporter, buckets[i], TABLES_KEY, leaf);
	}
	for (size_t number = 0; number < SLOTLB_SERVICES; number++) {
		const struct table_outlook *table = &reporter->outlook->tables[number];

		if (table->map_id)
			json_object_set_new(
				buckets[XXH64(table->name, strlen(table->name), 0) % BUCKETS],
				table->name, describe(table));
	}
}

static void want_status(struct reporter *reporter)
{
	json_t *status = json_copy(reporter->status);
	json_int_t services = 0, down = 0, unreachable = 0;
	uint64_t digest = 0;

	for (size_t number = 0; number < SLOTLB_SERVICES; number++) {
		const struct table_outlook *table = &reporter->outlook->tables[number];

		if (!table->map_id)
			continue;
		services++;
		down += table->down;
		unreachable += table->unreachable;
		/* A sum, because directors number their services differently. */
		digest += XXH64(table->name, strlen(table->name), table->digest);
	}
	json_object_update_new(status, json_pack("{so sI sI sI sO sI}", "digest",
						 json_sprintf("%016" PRIx64, digest), "services",
						 services, "down", down, "unreachable", unreachable,
						 "drains", reporter->drains, "drains_rest_ms",
						 (json_int_t)reporter->rest_ms));
	want(reporter, json_pack("{sO}", "drained", json_object_get(status, "drained")),
	     DIRECTORS_KEY, "");
	want(reporter, status, DIRECTORS_KEY, STATUS_KEY);
}

/* An entry with no service stands for all that did not fit, and holds up every wait. */
static int survey_drains(struct reporter *reporter, const struct director *director)
{
	int64_t start_ms = monotonic_ms(), rest_ms;
	json_t *drains = outlook_drains(reporter->outlook, director);

	reporter->next_survey_ms = 0;
	if (!drains)
		return -1;
	if (json_array_size(drains) > MAX_DRAINS) {
		while (json_array_size(drains) > MAX_DRAINS)
			json_array_remove(drains, json_array_size(drains) - 1);
		json_array_append_new(drains, json_object());
	}
	json_decref(reporter->drains);
	reporter->drains = drains;
	rest_ms = MAX(REST_FACTOR * (monotonic_ms() - start_ms),
		      (int64_t)json_array_size(drains) * 1000 / DRAINS_A_SECOND);
	reporter->rest_ms = json_array_size(drains) ? rest_ms - rest_ms % REPORT_MS : 0;
	reporter->next_survey_ms = monotonic_ms() + MAX(reporter->rest_ms, REPORT_MS / 2);
	return 0;
}

/* The status was posted before the tables are read, so they are at least at its revision. */
static void observe(struct reporter *reporter)
{
	AUTO_DIRECTOR struct director *director = director_open(reporter->device);
	int changed = director ? outlook_refresh(reporter->outlook, director) : -1;

	if (changed < 0)
		reporter->next_survey_ms = 0;
	else if (changed || monotonic_ms() >= reporter->next_survey_ms)
		changed = survey_drains(reporter, director) ? -1 : changed;
	if (changed < 0) {
		/* What it last knew of its drains says nothing of the revision that it has now. */
		json_object_set_new(reporter->status, "revision", json_integer(0));
		json_object_set_new(reporter->status, "not_ready", json_string(failure()));
	}
	if (changed || !json_object_size(reporter->wanted))
		want_tables(reporter);
	want_status(reporter);
}

static int renew(struct reporter *reporter)
{
	json_auto_t *reply = NULL;

	if (reporter->lease && monotonic_ms() - reporter->renewed_ms < REPORT_MS)
		return 0;
	reporter->renewed_ms = monotonic_ms();
	if (reporter->lease) {
		reply = etcd_call(
			reporter->etcd, "lease/keepalive",
			json_pack("{so}", "ID", json_sprintf("%" PRId64, reporter->lease)));
		if (!reply || etcd_number(json_object_get(reply, "result"), "TTL") > 0)
			return reply ? 0 : -1;
		json_decref(reply);
	}
	reply = etcd_call(reporter->etcd, "lease/grant", json_pack("{si}", "TTL", LEASE_SECONDS));
	reporter->lease = etcd_number(reply, "ID");
	json_object_clear(reporter->written);
	return reply ? 0 : -1;
}

/* The status goes with every write, so its key tells whether anyone else has been at the report. */
static int commit(struct reporter *reporter, json_t *ops, bool last)
{
	json_auto_t *reply = json_object_size(reporter->written) ?
				     etcd_commit_if(reporter->etcd, ops, reporter->status_key,
						    reporter->written_at) :
				     etcd_commit(reporter->etcd, ops);

	json_array_clear(ops);
	if (reply && !json_is_true(json_object_get(reply, "succeeded")))
		return fail(
			"its report was deleted or overwritten; does another director have the name '%s'?",
			reporter->name);
	if (reply && last)
		reporter->written_at = etcd_revision(reply);
	return reply ? 0 : -1;
}

static int write_changes(struct reporter *reporter)
{
	AUTOFREE char *member_key = xasprintf(DIRECTORS_KEY "%s", reporter->name);
	json_auto_t *ops = json_array();
	size_t bytes = 0;
	const char *key;
	json_t *value;

	if (json_equal(reporter->wanted, reporter->written))
		return 0;
	/* The status was wanted last, so it never speaks of tables that are yet to be written. */
	json_object_foreach(reporter->wanted, key, value) {
		AUTOFREE char *text = NULL;

		if (strcmp(key, reporter->status_key) != 0 &&
		    json_equal(value, json_object_get(reporter->written, key)))
			continue;
		text = json_dumps(value, JSON_COMPACT);
		if (!text)
			return fail("cannot write the report");
		if (bytes + strlen(text) > ETCD_MAX_BYTES && commit(reporter, ops, false))
			return -1;
		bytes = (json_array_size(ops) ? bytes : 0) + strlen(text);
		json_array_append_new(ops,
				      etcd_op_put(reporter->etcd, key, text, strlen(text),
						  strcmp(key, member_key) ? reporter->lease : 0));
	}
	return commit(reporter, ops, true) ?
		       -1 :
		       json_object_update(reporter->written, reporter->wanted);
}

static void publish(struct reporter *reporter)
{
	bool failed = renew(reporter) || write_changes(reporter);

	/* The store that answers next may be another, or the same at an earlier time. */
	if (failed)
		json_object_clear(reporter->written);
	/* That the store is away, the thread that follows it says. */
	if (failed && !reporter->failing && !failure_is(FAILURE_UNREACHABLE))
		report("cannot report to the fleet: %s", failure());
	reporter->failing = failed;
}

static json_t *await_post(struct reporter *reporter)
{
	struct pollfd wake = { .fd = reporter->wake, .events = POLLIN };
	eventfd_t count;

	if (poll(&wake, 1, POST_OVERDUE_MS) > 0)
		eventfd_read(reporter->wake, &count);
	return __atomic_exchange_n(&reporter->posted, NULL, __ATOMIC_ACQ_REL);
}

/* A controller that is busy goes on reporting its last revision. One that hangs falls silent. */
static void *run(void *context)
{
	struct reporter *reporter = context;
	int64_t hung_at_ms = 0;

	for (;;) {
		json_t *status = await_post(reporter);

		if (status) {
			json_decref(reporter->status);
			reporter->status = status;
			hung_at_ms = monotonic_ms() + HUNG_MS;
		}
		if (etcd_is_interrupted(reporter->etcd))
			return NULL;
		if (monotonic_ms() >= hung_at_ms)
			continue;
		observe(reporter);
		publish(reporter);
	}
}

static void reporter_free(struct reporter *reporter)
{
	etcd_close(reporter->etcd);
	close_indirect(&reporter->wake);
	outlook_free(reporter->outlook);
	json_decref(reporter->posted);
	json_decref(reporter->status);
	json_decref(reporter->drains);
	json_decref(reporter->wanted);
	json_decref(reporter->written);
	free(reporter->name);
	free(reporter->status_key);
	free(reporter->device);
	free(reporter);
}

struct reporter *reporter_start(const char *url, const char *name, const char *device)
{
	struct reporter *reporter = xcalloc(1, sizeof(*reporter));

	reporter->name = xstrdup(name);
	reporter->status_key = xasprintf(DIRECTORS_KEY "%s" STATUS_KEY, name);
	reporter->device = xstrdup(device);
	reporter->outlook = xcalloc(1, sizeof(*reporter->outlook));
	reporter->drains = json_array();
	reporter->wanted = json_object();
	reporter->written = json_object();
	reporter->etcd = etcd_open(url);
	reporter->wake = eventfd(0, EFD_CLOEXEC);
	if (reporter->wake < 0)
		(void)fail_errno(errno, "cannot make an eventfd");
	else if (reporter->etcd && !thread_start(&reporter->thread, run, reporter))
		return reporter;
	reporter_free(reporter);
	return NULL;
}

void reporter_post(struct reporter *reporter, json_t *status)
{
	json_decref(__atomic_exchange_n(&reporter->posted, status, __ATOMIC_ACQ_REL));
	eventfd_write(reporter->wake, 1);
}

/* The lease is left to run out, so a controller that restarts is never missed. */
void reporter_stop(struct reporter *reporter)
{
	if (!reporter)
		return;
	etcd_interrupt(reporter->etcd);
	eventfd_write(reporter->wake, 1);
	pthread_join(reporter->thread, NULL);
	reporter_free(reporter);
}
