// SPDX-License-Identifier: GPL-2.0
/* `plan`: finds the services that differ between two states. */
#include "cli/plan.h"
#include "cli/source.h"
#include "state/config.h"
#include "state/undecodable.h"

struct plan {
	const struct call *call;
	struct state *before, *after;
	bool prune;		  /* a service that @after lacks is removed */
	struct forecasts waiting; /* for the keys to be counted */
	json_t *services;
	size_t shown;
	bool changed;
};

static void show(struct plan *plan, const struct forecast *forecast)
{
	if (plan->call->json) {
		json_array_append_new(plan->services, plan_json(forecast));
		return;
	}
	if (plan->shown++)
		putchar('\n');
	plan_print(forecast);
}

static int plan_service(struct plan *plan, const struct service *before,
			const struct service *after)
{
	CLEANUP(forecast_free) struct forecast forecast = {};
	bool differ = shard_services_differ(before, after);
	bool is_map = !(before && before->listener_count) && !(after && after->listener_count);

	plan->changed |= differ;
	if (is_map && cli_value(plan->call, "keys"))
		return forecasts_add(&plan->waiting, before, after) ? 0 : -1;
	if (!differ)
		return 0;
	if (forecast_init(&forecast, before, after))
		return -1;
	show(plan, &forecast);
	return 0;
}

static int plan_kept(struct plan *plan, size_t index)
{
	ssize_t old = state_find(plan->before, state_name(plan->after, index));
	const struct service *before, *after;

	if (old >= 0 && state_stamp(plan->before, old) == state_stamp(plan->after, index) &&
	    (!cli_value(plan->call, "keys") || state_warn_if_undecodable(plan->before, old)))
		return 0;
	before = old >= 0 ? state_service(plan->before, old) : NULL;
	after = state_service(plan->after, index);
	return after && (before || old < 0) ? plan_service(plan, before, after) : -1;
}

static int plan_services(struct plan *plan)
{
	for (size_t i = 0; i < state_count(plan->after); i++)
		if (plan_kept(plan, i))
			return -1;
	for (size_t i = 0; plan->prune && i < state_count(plan->before); i++) {
		const struct service *gone;

		if (state_find(plan->after, state_name(plan->before, i)) >= 0)
			continue;
		gone = state_service(plan->before, i);
		if (!gone) {
			report("warning: undecodable service '%s' would be removed",
			       state_name(plan->before, i));
			plan->changed = true;
		} else if (plan_service(plan, gone, NULL)) {
			return -1;
		}
	}
	if (forecasts_count_keys(&plan->waiting, plan->call))
		return -1;
	for (size_t i = 0; i < plan->waiting.count; i++)
		show(plan, plan->waiting.items[i]);
	return 0;
}

static int read_files(struct plan *plan, const char *before, const char *after)
{
	plan->before = config_read(before);
	plan->after = plan->before ? config_read(after) : NULL;
	return plan->after ? 0 : -1;
}

/* The edit that `apply` makes, on a snapshot that is never written. */
static int preview(struct plan *plan, const char *path)
{
	CLEANUP(state_free_indirect) struct state *config = config_read(path);
	struct config_merge merge = { .config = config,
				      .prune = plan->prune,
				      .force = cli_flag(plan->call, "force") };

	plan->before = config ? cli_state(plan->call) : NULL;
	plan->after = plan->before ? cli_state(plan->call) : NULL;
	return plan->after ? config_preview(plan->after, &merge) : -1;
}

static int read_states(struct plan *plan)
{
	const struct call *call = plan->call;

	plan->prune = call->arg_count == 2 || cli_flag(call, "prune");
	if (call->arg_count == 2)
		return read_files(plan, call->args[0], call->args[1]);
	if (call->file && call->arg_count)
		return read_files(plan, call->file, call->args[0]);
	return preview(plan, call->file ? call->file : call->args[0]);
}

static int conclude(const struct plan *plan)
{
	uint32_t before = state_flow_records(plan->before), after = state_flow_records(plan->after);
	bool changed = plan->changed || before != after;
	json_t *records = NULL;

	if (!plan->call->json) {
		if (before != after)
			printf("flow-records: %u -> %u\n", before, after);
		if (!changed)
			puts("No changes.");
		return 0;
	}
	if (before != after)
		records = json_pack("{si si}", "before", before, "after", after);
	return print_json(json_pack("{sb s{so*} sO}", "changed", changed, "settings",
				    "flow-records", records, "services", plan->services));
}

static void plan_free(struct plan *plan)
{
	json_decref(plan->services);
	forecasts_free(&plan->waiting);
	state_free(plan->after);
	state_free(plan->before);
}

static int run_plan(const struct call *call)
{
	CLEANUP(plan_free) struct plan plan = { .call = call, .services = json_array() };
	int files = call->arg_count + !!call->file;

	if (files < 1 || files > 2)
		return fail_usage(call, "name one file to preview, or two to compare");
	return read_states(&plan) || plan_services(&plan) ? -1 : conclude(&plan);
}

static const struct cli_option options[] = {
	{ "prune", NULL, "As for `apply`: also delete the services that the file omits", 0 },
	{ "force", NULL, "As for `apply`: cut the backends that it omits", 0 },
	KEYS_OPTION,
	KEYS_NULL_OPTION,
	{},
};

COMMAND(plan, .name = "plan", .arguments = "[OLD] NEW",
	.summary = "Preview what applying a file would change and move",
	.details = "With two files, it compares those, and needs no root and no device.",
	.group = GROUP_CONFIG, .order = 1, .max_args = 2, .takes_file = true, .options = options,
	.run = run_plan);
