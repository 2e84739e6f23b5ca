// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <bpf/libbpf.h>
#include "cli/live.h"

enum { DEFAULT_RATE = 100, MAX_RATE = 100000, POLL_MS = 100, LEASE = SLOTLB_TICKS(3000) };
enum { PART_SERVICE = 1, PART_ADDRESS = 2, PART_PORT = 4, PART_PROTOCOL = 8 };

struct tracer {
	const struct call *call;
	const struct director *director;
	struct live live; /* of the last service seen */
	int64_t opened_at;
	uint64_t left; /* events to print */
};

static volatile sig_atomic_t interrupted;

static void interrupt(UNUSED int signal)
{
	interrupted = true;
}

static void filter_prefix(struct slotlb_filter *filter, const struct prefix *prefix)
{
	size_t bits = 8 * (sizeof(prefix->address) - ip_size(&prefix->address)) + prefix->length;

	filter->address = prefix->address;
	for (size_t bit = 0; bit < bits; bit++)
		filter->mask.byte[bit / 8] |= 0x80 >> bit % 8;
}

/* Returns the parts of @filter that it has set, or fails. */
static int filter_term(struct slotlb_filter *filter, const struct director *director,
		       const char *term)
{
	int number = director_find_service(director, term);
	struct endpoint endpoint;
	struct prefix prefix;
	uint64_t port;

	if (number >= 0) {
		filter->cookie = director->device->listings[number].cookie;
		return PART_SERVICE;
	}
	if (!strcasecmp(term, "tcp") || !strcasecmp(term, "udp")) {
		filter->protocol = tolower(*term) == 't' ? IPPROTO_TCP : IPPROTO_UDP;
		return PART_PROTOCOL;
	}
	if (!strcasecmp(term, "drops") || !strcasecmp(term, "drop")) {
		filter->drops_only = true;
		return 0;
	}
	if (!number_parse(term, 1, UINT16_MAX, &port)) {
		filter->port = to_be16(port);
		return PART_PORT;
	}
	if (!prefix_parse(term, &prefix)) {
		filter_prefix(filter, &prefix);
		return PART_ADDRESS;
	}
	if (endpoint_parse(term, &endpoint))
		return fail(
			"'%s' is not a service, an address, a prefix, a port, tcp, udp or drops",
			term);
	filter_prefix(filter, &(struct prefix){ endpoint.address, 8 * ip_size(&endpoint.address) });
	if (!endpoint.port)
		return PART_ADDRESS;
	filter->port = to_be16(endpoint.port);
	return PART_ADDRESS | PART_PORT;
}

/* The program has room for one of each part, and a second would silently displace the first. */
static int filter_read(struct slotlb_filter *filter, const struct director *director,
		       const struct call *call)
{
	int taken = 0;

	for (int i = 0; i < call->arg_count; i++) {
		int parts = filter_term(filter, director, call->args[i]);

		if (parts < 0)
			return -1;
		if (parts & taken)
			return fail(
				"'%s' is one too many: give at most one service, one address or prefix, one port and one protocol",
				call->args[i]);
		taken |= parts;
	}
	return 0;
}

/* Reopened now and then, for the names of backends that have joined. */
static const struct live *service_of(struct tracer *tracer, uint32_t cookie)
{
	const struct slotlb_listing *listings = tracer->director->device->listings;
	struct live *live = &tracer->live;

	if (!cookie)
		return NULL;
	if (live->table && live->table->cookie == cookie &&
	    monotonic_ms() - tracer->opened_at < POLL_MS)
		return live;
	live_close(live);
	tracer->opened_at = monotonic_ms();
	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++)
		if (listings[number].cookie == cookie)
			return live_open(live, tracer->director, number) ? NULL : live;
	return NULL;
}

static void print_text(const struct slotlb_event *event, const struct live *live, int64_t now_ms)
{
	bool dropped = event->outcome >= SLOTLB_FIRST_DROP;
	time_t seconds = now_ms / 1000;
	char clock[sizeof("00:00:00")];
	struct tm local;

	strftime(clock, sizeof(clock), "%T", localtime_r(&seconds, &local));
	printf("%s.%03d %s > %s length %u", clock, (int)(now_ms % 1000),
	       client_text(&event->flow).s, destination_text(&event->flow).s, event->length);
	if (live)
		printf(" service %s", live->notes->name);
	if (live && event->reason)
		printf(" slot %u backend %s (%s)", event->slot / live->notes->subslots,
		       backend_label(live, event->backend).s, reason_labels[event->reason].name);
	printf(": %s%s%s%s", colour(dropped ? RED : PLAIN), dropped ? "dropped, " : "",
	       outcome_labels[event->outcome].name, colour(PLAIN));
	if (event->outcome >= SLOTLB_FIRST_EVENT)
		printf(" (%s)", outcome_labels[event->outcome].text);
	putchar('\n');
}

static void print_line_of_json(const struct slotlb_event *event, const struct live *live,
			       int64_t now_ms)
{
	json_auto_t *object = json_pack(
		"{sI ss ss si si ss? ss sb}", "time_ms", (json_int_t)now_ms, "client",
		client_text(&event->flow).s, "destination", destination_text(&event->flow).s,
		"protocol", event->flow.protocol, "length", event->length, "service",
		live ? live->notes->name : NULL, "outcome", outcome_labels[event->outcome].name,
		"dropped", event->outcome >= SLOTLB_FIRST_DROP);

	if (live && event->reason)
		json_object_update_new(
			object,
			json_pack("{si ss? ss}", "slot", event->slot / live->notes->subslots,
				  "backend",
				  event->backend ? backend_label(live, event->backend).s : NULL,
				  "reason", reason_labels[event->reason].name));
	json_dumpf(object, stdout, 0);
	putchar('\n');
}

static int print_event(void *context, void *data, UNUSED size_t size)
{
	const struct slotlb_event *event = data;
	struct tracer *tracer = context;

	if (!tracer->left)
		return 0;
	tracer->left--;
	(tracer->call->json ? print_line_of_json :
			      print_text)(event, service_of(tracer, event->cookie), wall_ms());
	return 0;
}

static int follow(struct tracer *tracer, const struct slotlb_filter *filter, int64_t duration_ms)
{
	struct ring_buffer *ring =
		ring_buffer__new(tracer->director->maps[MAP_TRACE], print_event, tracer, NULL);
	struct slotlb_device *device = tracer->director->device;
	int64_t start = monotonic_ms();
	uint64_t wanted = tracer->left;

	if (!ring)
		return fail_errno(errno, "cannot read the trace buffer");
	/* What an earlier tracer left is not for this filter. */
	tracer->left = 0;
	ring_buffer__consume(ring);
	tracer->left = wanted;
	device->filter = *filter;
	while (tracer->left && !interrupted && monotonic_ms() - start < duration_ms &&
	       !fflush(stdout)) {
		device->trace_until = ticks_now() + LEASE;
		ring_buffer__poll(ring, POLL_MS);
	}
	device->trace_until = 0;
	ring_buffer__free(ring);
	live_close(&tracer->live);
	return 0;
}

static int run_trace(const struct call *call)
{
	struct slotlb_filter filter = { .passed_too = cli_flag(call, "passed") };
	struct tracer tracer = { .call = call, .left = UINT64_MAX };
	AUTO_DIRECTOR struct director *director = NULL;
	CLEANUP(close_indirect) int claim = -1;
	int64_t duration_ms = INT64_MAX;
	uint64_t rate = DEFAULT_RATE;

	if (cli_number(call, "count", 1, UINT32_MAX, &tracer.left) ||
	    cli_number(call, "rate", 1, MAX_RATE, &rate) || cli_duration(call, "for", &duration_ms))
		return cli_usage(call);
	tracer.director = director = cli_director(call);
	if (!director)
		return -1;
	if (filter_read(&filter, director, call))
		return cli_usage(call);
	filter.per_tick = DIV_ROUND_UP(rate, SLOTLB_TICKS(1000));
	claim = director_claim(director, "tracer");
	/* Taking the lock starts the clock of a program that nothing has configured yet. */
	if (claim < 0 || director_lock(director))
		return -1;
	director_unlock(director);
	signal(SIGINT, interrupt);
	signal(SIGTERM, interrupt);
	return follow(&tracer, &filter, duration_ms);
}

static const struct cli_option trace_options[] = {
	{ "count", "N", "Stop after this many packets", 'c' },
	{ "for", "DURATION", "Stop after this long", 0 },
	{ "rate", "N", "Sample at most about this many packets a second on each CPU (100)", 0 },
	{ "passed", NULL, "Include packets that are not for a service", 0 },
	{},
};

COMMAND(trace, .name = "trace", .arguments = "[FILTER...]",
	.summary = "Print what becomes of sampled packets, and why",
	.details = "A packet has to match every filter: a service, an address or prefix, a port,\n"
		   "ADDRESS:PORT, tcp, udp or drops. With --json, each line is an object.",
	.group = GROUP_INSPECT, .order = 5, .max_args = ANY_ARGS, .options = trace_options,
	.run = run_trace);
