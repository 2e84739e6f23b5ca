// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "cli/source.h"
#include "daemon/daemon.h"
#include "kernel/bpf_loader.h"
#include "state/config.h"
#include "state/undecodable.h"

/* :9180 is every address, as Prometheus's own programs have it. */
static int parse_metrics(const char *text, struct endpoint *endpoint)
{
	static const char local[] = "localhost:";
	AUTOFREE char *whole = NULL;

	if (!strncmp(text, local, strlen(local)))
		whole = xasprintf("127.0.0.1:%s", text + strlen(local));
	else if (text[0] == ':' && text[1] != ':')
		whole = xasprintf("0.0.0.0%s", text);
	if (endpoint_parse(whole ?: text, endpoint) || !endpoint->port)
		return fail("--metrics: '%s' is not an address and a port, such as 127.0.0.1:9180",
			    text);
	return 0;
}

/* With no device, there is a job only if all that is asked for is shard maps. */
static bool is_for_maps(const struct call *call, const char *config)
{
	CLEANUP(state_free_indirect) struct state *state = NULL;

	if (call->store && !config)
		return true;
	state = config ? config_read(config) : cli_state(call);
	for (size_t i = 0; state && i < state_count(state); i++)
		if (state_can_listen(state, i))
			return false;
	/* If it cannot be read, the daemon will say why. */
	return !state || state_count(state);
}

static int run_controller(const struct call *call)
{
	struct daemon_options options = {
		.store_url = call->store,
		.config = call->arg_count ? call->args[0] : call->file,
		.attach = { .generic = cli_flag(call, "generic") },
		.prune = cli_flag(call, "prune"),
		.allow_programs = cli_flag(call, "allow-programs"),
	};
	const char *metrics = cli_value(call, "metrics");
	char device[IF_NAMESIZE];
	struct endpoint endpoint;

	if (call->arg_count && call->file)
		return fail_usage(call, "name one file");
	if (options.config && !strcmp(options.config, "-"))
		return fail_usage(call, "standard input cannot be read again; name a file");
	if (options.prune && !options.config)
		return fail_usage(call, "--prune needs a file");
	if (metrics && parse_metrics(metrics, &endpoint))
		return cli_usage(call);
	options.metrics = metrics ? &endpoint : NULL;
	loader_set_verbose(call->verbose);
	if (!cli_device(call, device))
		options.device = device;
	else if (errno != ENODEV && errno != EPERM)
		return -1;
	else if (!is_for_maps(call, options.config))
		return fail_usage(call, "name the device with -d");
	return daemon_run(&options);
}

static const struct cli_option run_options[] = {
	{ "metrics", "ADDRESS:PORT", "Serve Prometheus metrics there, at /metrics", 0 },
	{ "prune", NULL, "Also delete the services that commands made and FILE omits", 0 },
	{ "allow-programs", NULL, "Run the exec checks and hooks that a shared store names", 0 },
	{ "generic", NULL, "If the program has to be attached, do it as `load --generic` does", 0 },
	{},
};

COMMAND(run, .name = "run", .arguments = "[FILE]",
	.summary = "Run the controller: health checks, next hops and metrics",
	.details =
		"It attaches the program if none is there, and applies FILE now and on SIGHUP. Stopping it leaves forwarding on.",
	.group = GROUP_DIRECTOR, .order = 2, .max_args = 1, .takes_file = true,
	.options = run_options, .run = run_controller);
