// SPDX-License-Identifier: GPL-2.0
/* The page of metrics, in Prometheus's text format. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include "controller/readiness.h"
#include "daemon/metrics.h"
#include "kernel/records.h"
#include "kernel/survey.h"

#define FAMILIES(X)                                                                               \
	X(BUILD, "build_info", "gauge", "The version of slotctl")                                 \
	X(READY, "ready", "gauge", "1 if the program is attached, the link up and a service set") \
	X(TROUBLE, "trouble", "gauge", "1 while a part of the controller is failing")             \
	X(DROPS, "dropped_packets_total", "counter", "Packets dropped, by reason")                \
	X(EVENTS, "events_total", "counter", "Packets that needed special handling")              \
	X(RECORDS, "flow_records", "gauge", "Flow records in use")                                \
	X(RECORD_LIMIT, "flow_records_limit", "gauge", "flow-records, or the grown size")         \
	X(SERVED, "service_ready", "gauge", "1 if a backend takes the service's new flows")       \
	X(ALL_DOWN, "service_all_down", "gauge", "1 if every backend fails its check")            \
	X(SLOTS, "service_slots", "gauge", "Slots in the table")                                  \
	X(MOVING, "service_moving_slots", "gauge", "Slots that are changing hands")               \
	X(PAUSED, "service_paused_slots", "gauge", "Moving slots that lack room for records")     \
	X(DIGEST, "service_table_digest", "gauge", "The first 48 bits of the table's digest")     \
	X(UNPLACED, "service_no_backend_packets_total", "counter", "Packets with no backend")     \
	X(PACKETS, "backend_packets_total", "counter", "Packets sent to the backend")             \
	X(BYTES, "backend_bytes_total", "counter", "Bytes of IP packets sent to the backend")     \
	X(UP, "backend_up", "gauge", "1 if the backend is reachable and passes its check")        \
	X(STATE, "backend_state", "gauge", "1, with the state that `slotctl show` gives")         \
	X(OWNED, "backend_slots", "gauge", "Slots that the backend owns")                         \
	X(FLOWS, "backend_flow_records", "gauge", "Flow records that name the backend")           \
	X(SERVER_UP, "map_server_up", "gauge", "1 if a server of a shard map passes its check")   \
	X(PROBES, "probes", "gauge", "Distinct checks that are being repeated")                   \
	X(CHECKS, "checks_total", "counter", "Checks made, by result")                            \
	X(CHANGES, "health_changes_total", "counter", "Times that a backend went up or down")     \
	X(DURATION, "reconcile_duration_seconds", "histogram", "Time to bring tables into line")  \
	X(FAILURES, "reconcile_failures_total", "counter", "Reconciliations that failed")         \
	X(TABLES, "tables_published_total", "counter", "Tables that the controller replaced")     \
	X(OVERRUNS, "netlink_overruns_total", "counter", "Times that kernel events were lost")

#define FAMILY_ID(id, name, type, help) id,
#define FAMILY_ENTRY(id, name, type, help) { "slotlb_" name, type, help },

enum family { FAMILIES(FAMILY_ID) FAMILY_COUNT };

static const struct {
	const char *name, *type, *help;
} families[] = { FAMILIES(FAMILY_ENTRY) };

/* A family's samples must stand together, and a table is to be opened only once. */
struct page {
	struct evbuffer *samples[FAMILY_COUNT];
};

/* Room for a service, a host and a name, were every character escaped. */
struct labels {
	char s[2 * (2 * NAME_SIZE + HOST_SIZE) + 128];
};

static void label(struct labels *labels, const char *key, const char *value)
{
	char *end = labels->s + strlen(labels->s);

	end += sprintf(end, "%s%s=\"", *labels->s ? "," : "", key);
	for (; *value; value++) {
		if (strchr("\\\"\n", *value))
			*end++ = '\\';
		*end++ = (char)(*value == '\n' ? 'n' : *value);
	}
	memcpy(end, "\"", sizeof("\""));
}

static void sample(struct page *page, enum family family, const struct labels *labels,
		   uint64_t value)
{
	evbuffer_add_printf(page->samples[family], "%s%s%s%s %" PRIu64 "\n", families[family].name,
			    labels ? "{" : "", labels ? labels->s : "", labels ? "}" : "", value);
}

static void sample_by(struct page *page, enum family family, const char *key, const char *text,
		      uint64_t value)
{
	struct labels labels = {};

	label(&labels, key, text);
	sample(page, family, &labels, value);
}

static void add_backend(struct page *page, struct labels labels, const struct backend_note *note,
			const struct backend_survey *survey)
{
	label(&labels, "backend", ip_text(&note->address).s);
	if (note->name[0])
		label(&labels, "name", note->name);
	sample(page, PACKETS, &labels, survey->traffic.packets);
	sample(page, BYTES, &labels, survey->traffic.bytes);
	sample(page, UP, &labels, !note->reach && note->health.state == HEALTH_UP);
	sample(page, OWNED, &labels, note->slots);
	sample(page, FLOWS, &labels, survey->flows);
	label(&labels, "state", backend_state_names[survey->state]);
	sample(page, STATE, &labels, 1);
}

static int add_service(struct page *page, const struct live *live, struct census *census)
{
	AUTO_SURVEY struct survey survey = {};
	struct labels labels = {};

	if (survey_take(&survey, live, census))
		return -1;
	label(&labels, "service", live->notes->name);
	sample(page, SERVED, &labels, !service_problem(live));
	sample(page, ALL_DOWN, &labels, live->notes->all_down);
	sample(page, SLOTS, &labels, live_get_slot_count(live));
	sample(page, MOVING, &labels, survey.moving);
	sample(page, PAUSED, &labels, survey.paused);
	/* As many bits as a float holds exactly, in whole hexadecimal digits. */
	sample(page, DIGEST, &labels, live->notes->digest >> 16);
	sample(page, UNPLACED, &labels, survey.no_backend);
	for (uint32_t id = 1; id < live->notes->id_count; id++)
		if (survey.backends[id].state != BACKEND_ABSENT)
			add_backend(page, labels, &live->backends[id], &survey.backends[id]);
	return 0;
}

static int add_director(struct page *page, const struct director *director)
{
	AUTO_CENSUS struct census *census = census_new(director);
	uint64_t outcomes[SLOTLB_OUTCOME_COUNT], records;
	size_t count;
	AUTOFREE uint32_t *numbers = live_numbers(director, &count);

	if (director_outcomes(director, outcomes) || census_total(census, &records))
		return -1;
	for (int i = SLOTLB_FIRST_EVENT; i < SLOTLB_FIRST_DROP; i++)
		sample_by(page, EVENTS, "event", outcome_labels[i].name, outcomes[i]);
	for (int i = SLOTLB_FIRST_DROP; i < SLOTLB_OUTCOME_COUNT; i++)
		sample_by(page, DROPS, "reason", outcome_labels[i].name, outcomes[i]);
	sample(page, RECORDS, NULL, records);
	sample(page, RECORD_LIMIT, NULL, director->device->record_limit);
	for (size_t i = 0; i < count; i++) {
		AUTO_LIVE struct live live = {};

		if (live_open(&live, director, numbers[i]) ? errno != ENOENT :
							     add_service(page, &live, census))
			return -1;
	}
	return 0;
}

static void add_map(struct page *page, const struct tracked_service *map)
{
	for (size_t i = 0; i < map->count; i++) {
		struct labels labels = {};

		label(&labels, "service", map->name);
		label(&labels, "server", map->backends[i]->written);
		sample(page, SERVER_UP, &labels,
		       map->backends[i]->verdict.health.state == HEALTH_UP);
	}
}

static void add_health(struct page *page, const struct tracker *tracker)
{
	const struct prober_counts *counts = prober_counts(tracker->prober);

	sample(page, PROBES, NULL, counts->probes);
	sample_by(page, CHECKS, "result", "passed", counts->passed);
	sample_by(page, CHECKS, "result", "failed", counts->failed);
	sample_by(page, CHECKS, "result", "skipped", counts->skipped);
	sample(page, CHANGES, NULL, tracker->health_changes);
	for (size_t i = 0; i < tracker->count; i++)
		if (tracker->services[i]->is_map)
			add_map(page, tracker->services[i]);
}

static void add_durations(struct evbuffer *out, const struct daemon_counts *counts)
{
	const char *name = families[DURATION].name;
	uint64_t below = 0;

	for (int bucket = 0; bucket < DURATION_BUCKETS; bucket++) {
		below += counts->durations[bucket];
		evbuffer_add_printf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
				    (double)duration_bound_us(bucket) / 1e6, below);
	}
	evbuffer_add_printf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, counts->passes);
	evbuffer_add_printf(out, "%s_sum %.6f\n", name, (double)counts->total_us / 1e6);
	evbuffer_add_printf(out, "%s_count %" PRIu64 "\n", name, counts->passes);
}

static void add_controller(struct page *page, const struct daemon *daemon)
{
	const struct daemon_counts *counts = &daemon->counts;
	AUTOFREE char *store_away =
		store_is_shared(daemon->store) ? store_problem(daemon->store) : NULL;

	sample_by(page, BUILD, "version", SLOTLB_VERSION, 1);
	if (daemon->options->device)
		sample(page, READY, NULL, !daemon_problem(daemon));
	sample_by(page, TROUBLE, "part", "device", !!daemon->troubles[TROUBLE_DEVICE]);
	sample_by(page, TROUBLE, "part", "store", daemon->troubles[TROUBLE_STORE] || store_away);
	sample_by(page, TROUBLE, "part", "reconcile", !!daemon->troubles[TROUBLE_RECONCILE]);
	sample_by(page, TROUBLE, "part", "config", counts->config_is_bad);
	sample_by(page, TROUBLE, "part", "decode", tracker_has_undecodable(&daemon->tracker));
	add_durations(page->samples[DURATION], counts);
	sample(page, FAILURES, NULL, counts->failed_passes);
	sample(page, TABLES, NULL, counts->tables);
	sample(page, OVERRUNS, NULL, counts->overruns);
}

int metrics_write(const struct daemon *daemon, struct evbuffer *out)
{
	struct page page;
	int result;

	for (int family = 0; family < FAMILY_COUNT; family++)
		page.samples[family] = evbuffer_new();
	add_controller(&page, daemon);
	add_health(&page, &daemon->tracker);
	result = daemon->director ? add_director(&page, daemon->director) : 0;
	for (int family = 0; family < FAMILY_COUNT; family++) {
		const char *name = families[family].name;

		evbuffer_add_printf(out, "# HELP %s %s.\n# TYPE %s %s\n", name,
				    families[family].help, name, families[family].type);
		evbuffer_add_buffer(out, page.samples[family]);
		evbuffer_free(page.samples[family]);
	}
	return result;
}
