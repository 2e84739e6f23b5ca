// SPDX-License-Identifier: GPL-2.0
#include "cli/wait.h"

#include <inttypes.h>
#include <unistd.h>
#include "cli/live.h"

enum {
	POLL_MS = 100,
	/*
	 * The default idle-timeout outlasts a keep-alive interval, which is too long for a deploy.
	 */
	DEFAULT_QUIET_MS = 15 * 60 * 1000,
	/* A poll reads every flow record, so a rest of this many times as long follows it. */
	REST_FACTOR = 10,
	TERMINAL_LINE_MS = 500,
	LOG_LINE_MS = 2000,
};

struct limits {
	int64_t quiet_ms;
	int64_t timeout_ms; /* -1: none */
};

struct display {
	bool terminal, started;
	int64_t shown_at;
	uint64_t packets;
};

struct local_drain {
	struct director *director;
	const char *service;
	const struct slotlb_ip *addresses;
	size_t count;
	struct census *census;
	struct drain_progress *sum;
};

static int read_limits(const struct call *call, struct limits *limits)
{
	*limits = (struct limits){ DEFAULT_QUIET_MS, -1 };
	return cli_duration(call, "quiet-for", &limits->quiet_ms) ?:
		       cli_duration(call, "timeout", &limits->timeout_ms);
}

int drain_wait_check(const struct call *call)
{
	struct limits limits;

	if (read_limits(call, &limits))
		return -1;
	if (!cli_flag(call, "wait") && (cli_value(call, "quiet-for") || cli_value(call, "timeout")))
		return fail("--quiet-for and --timeout go with --wait");
	return 0;
}

/* On standard error, which leaves standard output to --json. A terminal gets one line, redrawn. */
static void show_progress(struct display *display, const struct drain_progress *progress,
			  int64_t left_ms, int64_t now)
{
	int64_t elapsed = now - display->shown_at;
	uint64_t packets = progress->packets - MIN(progress->packets, display->packets);

	if (elapsed < (display->terminal || !display->started ? TERMINAL_LINE_MS : LOG_LINE_MS))
		return;
	fprintf(stderr, "%s%" PRIu64 " flows left, %s packets/s, %s to go if no more come%s",
		display->terminal ? "\r" : "", progress->flows,
		scaled_text(1000.0 * (double)packets / (double)elapsed).s,
		duration_text(roundup(left_ms, 1000)).s, display->terminal ? "\033[K" : "\n");
	display->started = true;
	display->shown_at = now;
	display->packets = progress->packets;
}

static int watch(struct display *display, struct limits limits, progress_fn *poll, void *context)
{
	int64_t start = monotonic_ms(), heard_at = start;
	uint64_t packets = 0;

	for (bool first = true;; first = false) {
		struct drain_progress progress = {};
		int64_t before = monotonic_ms(), now, left_ms, quiet_at;

		if (poll(&progress, context))
			return -1;
		now = monotonic_ms();
		if (first)
			*display =
				(struct display){ display->terminal, false, now, progress.packets };
		if (first || progress.packets != packets)
			heard_at = now;
		packets = progress.packets;
		if (progress.active)
			return fail("the backend has been undrained or added again");
		quiet_at = heard_at + limits.quiet_ms + progress.age_ms;
		if (!progress.busy || before >= quiet_at)
			return 0;
		if (limits.timeout_ms >= 0 && now - start >= limits.timeout_ms)
			return fail("timed out after %s with %" PRIu64
				    " flows left; the drain goes on",
				    duration_text(limits.timeout_ms).s, progress.flows);
		left_ms = MIN(progress.left_ms, MAX(0, quiet_at - now));
		show_progress(display, &progress, left_ms, now);
		usleep(1000 * MIN(MAX(POLL_MS, REST_FACTOR * (now - before)), TERMINAL_LINE_MS));
	}
}

int drain_wait_on(const struct call *call, progress_fn *poll, void *context)
{
	struct display display = { .terminal = isatty(STDERR_FILENO) };
	struct limits limits;
	int result = read_limits(call, &limits) ?: watch(&display, limits, poll, context);

	if (display.terminal && display.started)
		fputc('\n', stderr);
	return result;
}

static int poll_service(struct live *live, void *context)
{
	AUTO_SURVEY struct survey survey = {};
	struct local_drain *drain = context;

	for (size_t i = 0; i < drain->count; i++) {
		uint32_t id = live_find_backend(live, &drain->addresses[i]);
		struct drain_progress part;

		if (id == SLOTLB_NOBODY)
			continue;
		if (!survey.backends && survey_take(&survey, live, drain->census))
			return -1;
		part = progress_of(&survey, id);
		progress_add(drain->sum, &part);
	}
	return 0;
}

static int poll_local(struct drain_progress *progress, void *context)
{
	struct local_drain *drain = context;
	AUTO_CENSUS struct census *census = census_new(drain->director);

	drain->census = census;
	drain->sum = progress;
	return for_each_live(drain->director, drain->service, poll_service, drain);
}

int drain_wait(const struct call *call, const char *service, const struct slotlb_ip *addresses,
	       size_t count)
{
	AUTO_DIRECTOR struct director *director = cli_director(call);
	struct local_drain drain = { director, service, addresses, count, NULL, NULL };

	return director ? drain_wait_on(call, poll_local, &drain) : -1;
}
