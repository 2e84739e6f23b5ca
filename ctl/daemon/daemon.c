// SPDX-License-Identifier: GPL-2.0
#include "daemon/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include "base/file.h"
#include "base/timer.h"
#include "controller/readiness.h"
#include "daemon/metrics.h"
#include "fleet/fleet.h"
#include "state/config.h"

enum { TICK_MS = 1000, PROBES_A_TURN = 16 };

int daemon_note(struct daemon *daemon, enum trouble trouble, int result)
{
	static const char *const endings[TROUBLE_COUNT] = {
		[TROUBLE_DEVICE] = "the device runs slotlb again",
		[TROUBLE_STORE] = "the desired state can be read again",
		[TROUBLE_RECONCILE] = "the tables are up to date again",
	};
	char **text = &daemon->troubles[trouble];

	if (result < 0 && (!*text || strcmp(*text, failure()) != 0))
		report("error: %s", failure());
	else if (result >= 0 && *text)
		report("%s", endings[trouble]);
	free(*text);
	*text = result < 0 ? xstrdup(failure()) : NULL;
	return result;
}

const char *daemon_problem(const struct daemon *daemon)
{
	if (!daemon->director)
		return "it does not run slotlb";
	return director_problem(daemon->director);
}

void daemon_tell_fleet(struct daemon *daemon)
{
	if (daemon->fleet)
		fleet_update(daemon->fleet, daemon->director, daemon->state,
			     daemon_problem(daemon));
}

static void on_tick(UNUSED int fd, UNUSED short what, void *context)
{
	struct daemon *daemon = context;

	if (daemon_check_device(daemon))
		daemon_want_pass(daemon);
	else
		daemon_tell_fleet(daemon);
	if (daemon->director && daemon->state)
		record_monitor_run(&daemon->record_monitor, daemon->director,
				   !state_has_flow_records(daemon->state));
	tracker_reap(&daemon->tracker, false);
	sd_notify(0, "WATCHDOG=1");
}

static void on_store(UNUSED int fd, UNUSED short what, void *context)
{
	struct daemon *daemon = context;

	daemon->must_read |= store_watch_clear(daemon->store);
	if (daemon->must_read)
		daemon_want_pass(daemon);
}

static void on_hangup(UNUSED int signal, UNUSED short what, void *context)
{
	struct daemon *daemon = context;
	const char *path = daemon->options->config;
	CLEANUP(state_free_indirect) struct state *config = path ? config_read(path) : NULL;

	daemon_check_device(daemon);
	daemon->counts.config_is_bad = path && (!config || daemon_apply(daemon, config));
	if (daemon->counts.config_is_bad)
		report("error: not reloaded, and the old configuration stays in force: %s",
		       failure());
	else
		report("reloaded %s: SIGHUP", path ?: "the desired state");
	daemon->must_read = true;
	daemon_want_pass(daemon);
}

static void on_stop(int signal, UNUSED short what, void *context)
{
	struct daemon *daemon = context;

	report("stopping on SIG%s; forwarding goes on", sigabbrev_np(signal));
	sd_notify(0, "STOPPING=1");
	event_base_loopbreak(daemon->base);
}

static struct event *add_event(struct daemon *daemon, int fd, short what, event_callback_fn run)
{
	struct event *event = event_new(daemon->base, fd, what, run, daemon);

	if (!event || (what & (EV_READ | EV_SIGNAL) && event_add(event, NULL)))
		abort();
	*APPEND(daemon->all_events, daemon->event_count) = event;
	return event;
}

/* A check that is waiting for a dead backend holds a descriptor. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int open_loop(struct daemon *daemon)
{
	struct event_config *config = event_config_new();
	struct tracker *tracker = &daemon->tracker;

	/* A pass can take long, and the timers that it sets must count from its end. */
	event_config_set_flag(config,
			      EVENT_BASE_FLAG_NO_CACHE_TIME | EVENT_BASE_FLAG_PRECISE_TIMER);
	event_config_set_max_dispatch_interval(config, NULL, PROBES_A_TURN, PROBE_PRIORITY);
	daemon->base = event_base_new_with_config(config);
	event_config_free(config);
	if (!daemon->base || event_base_priority_init(daemon->base, LOOP_PRIORITIES))
		return fail("cannot start the event loop");
	signal(SIGPIPE, SIG_IGN);
	/* Whoever started us may ignore it, which would discard the status of every child. */
	signal(SIGCHLD, SIG_DFL);
	add_event(daemon, SIGHUP, EV_SIGNAL | EV_PERSIST, on_hangup);
	add_event(daemon, SIGTERM, EV_SIGNAL | EV_PERSIST, on_stop);
	add_event(daemon, SIGINT, EV_SIGNAL | EV_PERSIST, on_stop);
	daemon->pass = add_event(daemon, -1, 0, daemon_pass);
	daemon->chore = add_event(daemon, -1, 0, daemon_pass);
	daemon->review = add_event(daemon, -1, 0, daemon_review);
	timer_set(add_event(daemon, -1, EV_PERSIST, on_tick), TICK_MS);
	*tracker = (struct tracker){ .base = daemon->base,
				     .steering = steering_new(),
				     .neighbours = neighbours_new(daemon->base),
				     .store_url = daemon->options->store_url,
				     .device = daemon->options->device,
				     .runs_programs = daemon->options->allow_programs ||
						      !store_is_shared(daemon->store),
				     .changed = daemon_want_pass,
				     .context = daemon };
	tracker->prober = prober_new(daemon->base, tracker->steering, tracker->runs_programs);
	return tracker->neighbours ? 0 : -1;
}

static int claim_maps(struct daemon *daemon)
{
	AUTOFREE char *path = store_path(daemon->store, "controller");

	if (file_make_parents(path))
		return -1;
	daemon->claim = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (daemon->claim < 0)
		return fail_errno(errno, "cannot open '%s'", path);
	if (flock(daemon->claim, LOCK_EX | LOCK_NB))
		return fail("a controller is already running");
	return 0;
}

static int take_charge(struct daemon *daemon)
{
	int fd;

	if (!daemon->options->device)
		return claim_maps(daemon);
	daemon->fleet = fleet_start(daemon->store, daemon->options->device);
	fd = daemon->fleet ? daemon_open_network(daemon) : -1;
	if (fd < 0 || daemon_take_device(daemon))
		return -1;
	add_event(daemon, fd, EV_READ | EV_PERSIST, daemon_hear_network);
	return 0;
}

/* A director must come up from its own copy while a shared store is away. */
static int first_state(struct daemon *daemon, const struct state *config)
{
	bool shared = store_is_shared(daemon->store);
	int fd = store_watch(daemon->store);

	if (fd < 0)
		return -1;
	add_event(daemon, fd, EV_READ | EV_PERSIST, on_store);
	if (config && daemon_apply(daemon, config)) {
		if (!shared)
			return -1;
		report("error: %s is not applied: %s", daemon->options->config, failure());
		daemon->counts.config_is_bad = true;
	}
	daemon->must_read = true;
	return shared ? 0 : daemon_read_state(daemon);
}

static int start(struct daemon *daemon)
{
	const struct daemon_options *options = daemon->options;
	CLEANUP(state_free_indirect)
	struct state *config = options->config ? config_read(options->config) : NULL;

	if (options->config && !config)
		return -1;
	raise_file_limit();
	daemon->store = store_open(options->store_url, options->device);
	if (!daemon->store || open_loop(daemon) || take_charge(daemon))
		return -1;
	if (options->metrics) {
		daemon->metrics = metrics_serve(daemon, options->metrics);
		if (!daemon->metrics)
			return -1;
	}
	if (first_state(daemon, config))
		return -1;
	daemon_review(-1, 0, daemon);
	report("running on %s: %zu service%s", options->device ?: "no device",
	       daemon->tracker.count, daemon->tracker.count == 1 ? "" : "s");
	sd_notify(0, "READY=1");
	return 0;
}

static void finish(struct daemon *daemon)
{
	fleet_stop(daemon->fleet);
	metrics_stop(daemon->metrics);
	tracker_clear(&daemon->tracker);
	if (daemon->base) {
		prober_free(daemon->tracker.prober);
		steering_free(daemon->tracker.steering);
		neighbours_free(daemon->tracker.neighbours);
		for (size_t i = 0; i < daemon->event_count; i++)
			event_free(daemon->all_events[i]);
		event_base_free(daemon->base);
	}
	for (int trouble = 0; trouble < TROUBLE_COUNT; trouble++)
		free(daemon->troubles[trouble]);
	free(daemon->all_events);
	nl_socket_free(daemon->queries);
	nl_socket_free(daemon->events);
	director_close(daemon->director);
	director_close(daemon->previous);
	state_free(daemon->state);
	store_close(daemon->store);
	close_indirect(&daemon->claim);
}

int daemon_run(const struct daemon_options *options)
{
	struct daemon daemon = { .options = options, .claim = -1 };
	AUTOFREE char *cause = NULL;

	if (start(&daemon))
		cause = xstrdup(failure());
	else if (event_base_dispatch(daemon.base) < 0)
		cause = xstrdup("the event loop has failed");
	finish(&daemon);
	return cause ? fail("%s", cause) : 0;
}
