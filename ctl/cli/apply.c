// SPDX-License-Identifier: GPL-2.0
/* The configuration as a whole: apply, export and set. */
#include "cli/flags.h"
#include "cli/fleet.h"
#include "fleet/rollcall.h"
#include "state/config.h"
#include "state/snapshot.h"

struct takeover {
	struct config_merge *merge;
	json_t *rollcall;
};

/* A store that was rolled back may match the file, yet directors need a write to trust it. */
static int take_over(struct state *state, void *context)
{
	const struct takeover *takeover = context;
	const char *name;
	json_t *report;

	json_object_foreach(takeover->rollcall, name, report)
		if (json_object_get(report, "problem") && !rollcall_has_reached(report, state, 0))
			state_touch(state);
	return config_merge(state, takeover->merge);
}

static int prune_fleet(const struct call *call, struct config_merge *merge)
{
	CLEANUP(store_close_indirect) struct store *store = cli_store(call);
	json_auto_t *rollcall = store ? rollcall_read(store_etcd(store)) : NULL;
	struct takeover takeover = { merge, rollcall };
	struct store_update update = { take_over, &takeover, .adopt = true };

	return rollcall ? cli_update(call, &update) : -1;
}

static int run_apply(const struct call *call)
{
	const char *path = call->arg_count ? call->args[0] : call->file;
	CLEANUP(state_free_indirect) struct state *config = NULL;
	struct config_merge merge = { .prune = cli_flag(call, "prune"),
				      .force = cli_flag(call, "force") };
	struct store_update update = { config_merge, &merge, .adopt = merge.prune };

	if (!!call->file + call->arg_count != 1)
		return fail_usage(call, "name one file to apply");
	merge.config = config = config_read(path);
	if (!config)
		return -1;
	return call->store && merge.prune ? prune_fleet(call, &merge) : cli_update(call, &update);
}

static int keep_only(struct state *state, const struct call *call)
{
	for (int i = 0; i < call->arg_count; i++)
		if (!state_lookup(state, call->args[i]))
			return -1;
	for (size_t index = state_count(state); call->arg_count && index-- > 0;) {
		bool named = false;

		for (int i = 0; i < call->arg_count; i++)
			named |= !strcmp(state_name(state, index), call->args[i]);
		if (!named)
			state_remove(state, index);
	}
	return 0;
}

static int run_export(const struct call *call)
{
	CLEANUP(state_free_indirect) struct state *state = cli_state(call);
	json_auto_t *root = state && !keep_only(state, call) ? config_export(state) : NULL;

	return root ? cli_print_config(call, root) : -1;
}

static const struct setting *const top_tables[] = { state_settings_table, NULL };

static const struct cli_option *top_flags(void)
{
	return flags_declare(top_tables);
}

static int configure(struct state *state, void *settings)
{
	return state_configure(state, settings, FORM_CONFIG);
}

static int run_set(const struct call *call)
{
	json_auto_t *settings = flags_read(call, top_tables);

	if (settings && !json_object_size(settings))
		return fail_usage(call, "give at least one setting to change");
	return settings ? cli_change(call, configure, settings) : -1;
}

static const struct cli_option apply_options[] = {
	{ "prune", NULL, "Also delete the services that the file omits", 0 },
	{ "force", NULL, "Cut omitted backends, even the last; move a map's keys without data", 0 },
	FLEET_WAIT_OPTIONS,
	{},
};

COMMAND(apply, .name = "apply", .arguments = "FILE",
	.summary = "Make the services in a file so, all or nothing",
	.details = "FILE is YAML or JSON; - is standard input. Drains stay as they are.",
	.group = GROUP_CONFIG, .order = 2, .max_args = 1, .takes_file = true,
	.options = apply_options, .run = run_apply);

COMMAND(export, .name = "export", .arguments = "[SERVICE...]",
	.summary = "Print the configuration in a form that `apply` reads",
	.details = "With -f, it checks a file and prints it in its plainest form.",
	.group = GROUP_CONFIG, .order = 3, .max_args = ANY_ARGS, .takes_file = true,
	.run = run_export);

COMMAND(set, .name = "set", .summary = "Change the settings that belong to no service",
	.group = GROUP_CONFIG, .order = 4, .options = fleet_wait_options, .more_options = top_flags,
	.run = run_set);
