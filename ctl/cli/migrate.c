// SPDX-License-Identifier: GPL-2.0
/* `migrate`: its options and its progress bar. */
#include <stdlib.h>
#include <unistd.h>
#include "cli/output.h"
#include "cli/source.h"
#include "shard/migrate.h"
#include "state/config.h"
#include "state/shard_map.h"

/* The list of a batch's slots must fit in one environment variable. */
enum { DEFAULT_BATCH = 128, MAX_BATCH = 4096, BAR_WIDTH = 30 };

/* A terminal gets one line that is redrawn, and a log a line for each tenth. */
static void show_progress(const char *map, uint32_t done, uint32_t total)
{
	static uint32_t last_tenth;
	uint32_t tenth = (uint64_t)done * 10 / total;
	bool terminal = isatty(STDERR_FILENO);

	if (terminal || !done || tenth != last_tenth)
		fprintf(stderr, "%s %s %3u%% %u of %u slots%c", map,
			bar_text((double)done / total, BAR_WIDTH).s,
			(unsigned int)((uint64_t)done * 100 / total), done, total,
			terminal && done < total ? '\r' : '\n');
	last_tenth = tenth;
}

static int migrate_in(const struct call *call, const char *path, struct migrate_options options,
		      const struct service *goal)
{
	CLEANUP(store_close_indirect) struct store *store = path ? NULL : cli_store(call);
	CLEANUP(home_close) struct home home = { .lock = -1 };
	struct migrate_result result = {};

	/* A hook that calls `locate` must read the store that is being migrated. */
	if (call->store)
		setenv("SLOTLB_STORE", call->store, 1);
	options.home = &home;
	if ((!path && !store) || home_open(&home, path, store) || migrate(&options, goal, &result))
		return -1;
	if (!call->json)
		return 0;
	return print_json(json_pack("{sb si}", "changed", result.changed, "moved", result.moved));
}

static int run_migrate(const struct call *call)
{
	struct migrate_options options = { .hook = cli_value(call, "hook"),
					   .progress = show_progress };
	const char *path = call->arg_count == 2 ? call->args[0] : call->file;
	const char *goal_path = call->args[call->arg_count - 1];
	CLEANUP(state_free_indirect) struct state *config = NULL;
	const struct service *goal;
	uint64_t batch = DEFAULT_BATCH;

	if (call->file && call->arg_count == 2)
		return fail_usage(call, "name at most two files");
	/* As from a shell variable that was never set: it would commit with nothing copied. */
	if (options.hook && !*options.hook)
		return fail_usage(call, "--hook is empty; give `true` to move no data");
	if (cli_number(call, "batch", 1, MAX_BATCH, &batch) ||
	    cli_duration(call, "pause", &options.pause_ms))
		return cli_usage(call);
	options.batch = batch;

	config = config_read(goal_path);
	if (!config)
		return -1;
	goal = shard_map_choose(config, cli_value(call, "map"));
	return goal ? migrate_in(call, path, options, goal) : fail_within("%s", goal_path);
}

static const struct cli_option options[] = {
	{ "hook", "COMMAND", "Copies SLOTLB_SLOTS from SLOTLB_FROM to SLOTLB_TO", 0 },
	{ "batch", "SLOTS", "How many move at a time, up to 4096 (128)", 0 },
	{ "pause", "DURATION", "Time for clients to see each mark, before the copy (0)", 0 },
	{ "map", "NAME", "The shard map, if NEW has several", 0 },
	{},
};

COMMAND(migrate, .name = "migrate", .arguments = "[OLD] NEW",
	.summary = "Move a shard map's data to where a new map has it",
	.details =
		"OLD is the file that clients read; without it, the map is the stored one. It is\n"
		"rewritten at each batch, and ends as NEW. Redis Cluster needs no --hook. If the\n"
		"command is interrupted, run it again.",
	.group = GROUP_SHARDS, .order = 2, .min_args = 1, .max_args = 2, .takes_file = true,
	.options = options, .run = run_migrate);
