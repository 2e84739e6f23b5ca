// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>
#include "cli/live.h"
#include "cli/source.h"
#include "controller/readiness.h"
#include "controller/reconcile.h"
#include "fleet/fleet.h"
#include "state/undecodable.h"

struct status {
	const char *only; /* a service, or NULL */
	json_t *problems, *warnings;
	size_t services, backends, serving;
	bool has_controller;
};

static PRINTF(2, 3) void add(json_t *list, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	/* A path in the message need not be UTF-8. */
	json_array_append_new(list, json_vsprintf(format, args) ?: json_string(format));
	va_end(args);
}

static int look_at_table(struct live *live, void *context)
{
	const char *name = live->notes->name, *problem = service_problem(live);
	struct status *status = context;
	size_t down = 0, unreachable = 0;

	status->services++;
	for (uint32_t id = 1; id < live->notes->id_count; id++) {
		const struct backend_note *note = &live->backends[id];

		if (note->role != ROLE_ACTIVE && note->role != ROLE_DRAINING)
			continue;
		status->backends++;
		status->serving += note->slots > 0;
		unreachable += note->reach != REACHABLE;
		down += !note->reach && note->health.state == HEALTH_DOWN;
	}
	if (ticks_now() < live->director->device->listings[live->table->service].paused_until)
		add(status->warnings, "service %s: " PAUSE_WARNING, name);
	if (problem)
		add(status->problems, "service %s: %s", name, problem);
	else if (live->notes->all_down)
		add(status->warnings,
		    "service %s: all backends fail their check, so all of them get traffic", name);
	else if (down || unreachable)
		add(status->warnings, "service %s: %zu down, %zu unreachable", name, down,
		    unreachable);
	return 0;
}

static void add_undecodable(struct status *status, struct state *state, size_t index,
			    bool has_table)
{
	AUTOFREE char *cause = xstrdup(failure());
	const char *name = state_name(state, index);

	if (!has_table && state_can_listen(state, index))
		add(status->problems, "service %s: it has no table: %s", name, cause);
	else
		add(status->warnings, "service %s: updates and failover are suspended: %s", name,
		    cause);
}

static void look_at_services(struct status *status, const struct director *director,
			     struct state *state)
{
	AUTOFREE bool *is_live = xcalloc(state_count(state), sizeof(*is_live));
	bool has_checks = false;

	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++) {
		const struct slotlb_listing *listing = &director->device->listings[number];

		if (listing->index_stamp && state_find(state, listing->name) >= 0)
			is_live[state_find(state, listing->name)] = true;
	}
	for (size_t i = 0; i < state_count(state); i++) {
		const struct service *service;

		if (status->only && strcmp(status->only, state_name(state, i)) != 0)
			continue;
		service = state_service(state, i);
		if (!service) {
			add_undecodable(status, state, i, is_live[i]);
			continue;
		}
		has_checks |= service_has_check(service);
		if (service->listener_count && !is_live[i])
			add(status->problems,
			    "service %s: it is stored, but has no table; `slotctl load` restores it",
			    service->name);
	}
	if (has_checks && !status->has_controller)
		add(status->warnings, "no controller is running, so nothing checks health");
}

/* Forwarding needs no store, so trouble with it is only a warning. */
static void look_at_store(struct status *status, const struct call *call,
			  const struct director *director)
{
	CLEANUP(store_close_indirect)
	struct store *store = store_open(call->store, director->netdev.name);
	CLEANUP(state_free_indirect) struct state *state = store ? store_read_local(store) : NULL;
	AUTOFREE char *name = fleet_name(director->netdev.name);
	AUTOFREE char *away = NULL;

	if (!state || reconcile_check_origin(director, state, false))
		add(status->warnings, "%s", failure());
	else
		look_at_services(status, director, state);
	if (!store)
		return;
	/* The note is the controller's, and outlasts one that was killed. */
	away = status->has_controller ? store_problem(store) : NULL;
	if (away)
		add(status->warnings, "%s", away);
	if (fleet_is_drained(store, name, state))
		add(status->problems, "%s: this director is drained", director->netdev.name);
}

static void look(struct status *status, const struct call *call)
{
	AUTO_DIRECTOR struct director *director = cli_director(call);

	if (!director) {
		add(status->problems, "%s", failure());
		return;
	}
	status->has_controller = director_has_controller(director);
	if (director_problem(director))
		add(status->problems, "%s: %s", director->netdev.name, director_problem(director));
	if (for_each_live(director, status->only, look_at_table, status))
		add(status->problems, "%s", failure());
	look_at_store(status, call, director);
}

static void print_lines(const json_t *lines, enum colour which, const char *prefix)
{
	const json_t *line;
	size_t i;

	json_array_foreach(lines, i, line)
		printf("%s%s%s: %s\n", colour(which), prefix, colour(PLAIN),
		       json_string_value(line));
}

static int run_status(const struct call *call)
{
	json_auto_t *problems = json_array(), *warnings = json_array();
	struct status status = { .only = call->arg_count ? call->args[0] : NULL,
				 .problems = problems,
				 .warnings = warnings };
	bool ready;

	look(&status, call);
	ready = !json_array_size(problems);
	if (call->json)
		return print_json(json_pack("{sb sb sI sI sI sO sO}", "ready", ready, "controller",
					    status.has_controller, "services",
					    (json_int_t)status.services, "backends",
					    (json_int_t)status.backends, "serving",
					    (json_int_t)status.serving, "problems", problems,
					    "warnings", warnings)) ?:
			       !ready;
	if (ready)
		printf("%sready%s: %zu service%s, %zu of %zu backends serving, controller %s\n",
		       colour(GREEN), colour(PLAIN), status.services,
		       status.services == 1 ? "" : "s", status.serving, status.backends,
		       status.has_controller ? "running" : "not running");
	print_lines(problems, RED, "not ready");
	print_lines(warnings, YELLOW, "warning");
	return !ready;
}

COMMAND(status, .name = "status", .arguments = "[SERVICE]",
	.summary = "Exit with 0 if traffic can be served, and otherwise say why",
	.details = "Every service must be able to take a new flow, or with SERVICE, that one.",
	.group = GROUP_DIRECTOR, .order = 3, .max_args = 1, .run = run_status);
