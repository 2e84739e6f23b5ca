// SPDX-License-Identifier: GPL-2.0
/* The commands that run on a backend. */
#include <inttypes.h>
#include <stdio.h>
#include "backend/prepare.h"
#include "cli/cli.h"
#include "cli/output.h"

/* A service address as `service add` takes it, or with its port and protocol left out. */
static int parse_address(const char *text, struct listener *listener)
{
	const struct slotlb_ip *ip = &listener->address;

	*listener = (struct listener){};
	if (strchr(text, '/') ? listener_parse(text, listener) : ip_parse(text, &listener->address))
		return fail(
			"'%s' is not a service address, such as 198.51.100.1 or 198.51.100.1:80/tcp",
			text);
	if (ip_is_v4(ip) ? !ip->byte[12] || ip->byte[12] >= 224 :
			   ip->byte[0] == 0xff || !(ip->half[0] | ip->half[1]))
		return fail("'%s' is not a unicast address", text);
	return 0;
}

/* A value may hold several, with commas between them. */
static int parse_peers(const char *value, struct setup *setup)
{
	AUTOFREE char *copy = xstrdup(value);
	struct prefix peer;
	char *rest = copy;

	while (rest) {
		if (prefix_parse(strsep(&rest, ","), &peer))
			return -1;
		setup_add_peer(setup, &peer);
		if (setup_check_size(setup))
			return -1;
	}
	return 0;
}

static int parse_setup(const struct call *call, struct setup *setup)
{
	enum forward forward;
	uint64_t port = 0;

	if (setup_parse_forward(cli_value(call, "forward") ?: "l2", &forward) ||
	    cli_number(call, "gue-port", 1, UINT16_MAX, &port))
		return -1;
	setup->gue_port = port;
	for (size_t i = 0; i < call->option_count; i++)
		if (!strcmp(call->options[i].name, "peer") &&
		    parse_peers(call->options[i].value, setup))
			return -1;
	for (int i = 0; i < call->arg_count; i++) {
		struct listener listener;

		if (parse_address(call->args[i], &listener))
			return -1;
		setup_add_address(setup, &listener.address, forward);
		if (setup_check_size(setup))
			return -1;
	}
	return 0;
}

/* What `setup` and `check` are told: options that would have no effect are a mistake. */
static int parse_wish(const struct call *call, const struct setup *known, struct setup *setup)
{
	if (parse_setup(call, setup))
		return -1;
	if (!cli_value(call, "forward"))
		setup_adopt_modes(setup, known);
	if (!call->arg_count && cli_value(call, "forward"))
		return fail("--forward needs the service addresses that it is for");
	if (call->arg_count && !setup_uses(setup, FORWARD_GUE) &&
	    (setup->peers.count || setup->gue_port))
		return fail("--peer and --gue-port are for --forward gue");
	return 0;
}

static int run_setup(const struct call *call)
{
	CLEANUP(setup_free) struct setup given = {}, wanted = {};
	CLEANUP(setup_record_close) struct setup_record record = { .lock = -1 };

	if (setup_record_open(&record, true))
		return -1;
	if (parse_wish(call, &record.setup, &given))
		return cli_usage(call);
	setup_merge(&wanted, &record.setup);
	setup_merge(&wanted, &given);
	if (!wanted.address_count)
		return fail_usage(call, "name at least one service address");
	if (setup_validate(&wanted))
		return cli_usage(call);
	return prepare_host(&record, &wanted);
}

static int run_teardown(const struct call *call)
{
	CLEANUP(setup_free) struct setup given = {}, wanted = {};
	CLEANUP(setup_record_close) struct setup_record record = { .lock = -1 };

	if (parse_setup(call, &given))
		return cli_usage(call);
	if (setup_record_open(&record, true))
		return -1;
	if (given.address_count || given.peers.count)
		setup_merge(&wanted, &record.setup);
	if (setup_subtract(&wanted, &given) || setup_validate(&wanted))
		return -1;
	return prepare_host(&record, &wanted);
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void print_problems(const json_t *problems)
{
	json_t *problem;
	size_t i;

	json_array_foreach(problems, i, problem)
		printf("%s%s%s\n  fix: %s\n", colour(RED), text_of(problem, "problem"),
		       colour(PLAIN), text_of(problem, "fix"));
	if (!json_array_size(problems))
		printf("%sready%s\n", colour(GREEN), colour(PLAIN));
}

static int run_check(const struct call *call)
{
	CLEANUP(setup_free) struct setup wanted = {}, given = {};
	CLEANUP(setup_record_close) struct setup_record record = { .lock = -1 };
	json_auto_t *problems = json_array();
	struct listener listener;
	bool ready;

	if (setup_record_open(&record, false))
		return -1;
	if (parse_wish(call, &record.setup, &given))
		return cli_usage(call);
	if (!given.address_count)
		setup_merge(&wanted, &record.setup);
	wanted.gue_port = record.setup.gue_port;
	setup_merge(&wanted, &given);
	if (!wanted.address_count)
		return fail(
			"this host is not set up as a backend: run 'slotctl backend setup ADDRESS'");
	if (prepare_check(&wanted, problems))
		return -1;
	for (int i = 0; i < call->arg_count; i++)
		if (!parse_address(call->args[i], &listener))
			prepare_check_server(&listener, problems);

	ready = !json_array_size(problems);
	if (!call->json)
		print_problems(problems);
	else if (print_json(json_pack("{sb sO}", "ready", ready, "problems", problems)))
		return -1;
	return !ready;
}

static json_t *module_json(const struct module_state *module)
{
	json_t *counters;

	if (!module->port)
		return json_null();
	counters = json_object();
	for (size_t i = 0; i < SLOTLB_RX_COUNT; i++)
		json_object_set_new(counters, module_counter_names[i],
				    json_integer((json_int_t)module->counters[i]));
	return json_pack("{si so so so}", "port", module->port, "peers",
			 prefixes_json(&module->peers), "services",
			 prefixes_json(&module->services), "counters", counters);
}

static void print_addresses(const struct setup *setup)
{
	struct grid *grid = grid_new("ADDRESS\tFORWARD");

	for (size_t i = 0; i < setup->address_count; i++) {
		grid_cell(grid, BOLD, "%s", ip_text(&setup->addresses[i].ip).s);
		grid_cell(grid, PLAIN, "%s", forward_names[setup->addresses[i].forward]);
	}
	grid_print(grid, "");
}

static void print_module(const struct module_state *module)
{
	struct grid *grid = grid_new("OUTCOME\t>PACKETS");

	printf("\nmodule: UDP port %u\n", module->port);
	for (size_t i = 0; i < module->peers.count; i++)
		printf("  peer %s\n", prefix_text(&module->peers.items[i]).s);
	for (size_t i = 0; i < SLOTLB_RX_COUNT; i++) {
		if (!module->counters[i] && i != SLOTLB_RX_REDIRECTED)
			continue;
		grid_cell(grid, i > SLOTLB_RX_REDIRECTED ? YELLOW : PLAIN, "%s",
			  module_counter_names[i]);
		grid_cell(grid, PLAIN, "%" PRIu64, module->counters[i]);
	}
	grid_print(grid, "  ");
}

static int run_show(const struct call *call)
{
	CLEANUP(setup_record_close) struct setup_record record = { .lock = -1 };
	CLEANUP(module_state_free) struct module_state module = {};

	if (setup_record_open(&record, false) || module_get(&module))
		return -1;
	if (call->json)
		return print_json(json_pack("{so so}", "addresses",
					    setup_addresses_json(&record.setup), "module",
					    module_json(&module)));
	if (!record.setup.address_count && !module.port)
		puts("not set up as a backend");
	else
		print_addresses(&record.setup);
	if (module.port)
		print_module(&module);
	return 0;
}

static const struct cli_option wish_options[] = {
	{ .name = "forward",
	  .value = "MODE",
	  .help = "How the addresses' packets arrive: l2 (default), ipip or gue" },
	{ .name = "peer",
	  .value = "PREFIX",
	  .help = "Under gue, directors and other backends; may be repeated" },
	{ .name = "gue-port", .value = "PORT", .help = "The UDP port under gue (19523)" },
	{},
};

static const struct cli_option teardown_options[] = {
	{ .name = "peer", .value = "PREFIX", .help = "Stop trusting this peer; may be repeated" },
	{},
};

COMMAND(backend_setup, .name = "backend setup", .arguments = "[ADDRESS...]",
	.summary = "Make this host ready to receive for service addresses",
	.details =
		"Adds to what earlier runs set up, and repairs it. It lasts until the next boot.",
	.group = GROUP_HOST, .order = 1, .max_args = ANY_ARGS, .options = wish_options,
	.run = run_setup);

COMMAND(backend_check, .name = "backend check", .arguments = "[ADDRESS...]",
	.summary = "Name what keeps this host from receiving, and how to fix it",
	.details =
		"Without an address it checks all that was set up. Given 198.51.100.1:80/tcp, it also\n"
		"connects to the server. It exits with 1 if it finds a problem.",
	.group = GROUP_HOST, .order = 2, .max_args = ANY_ARGS, .options = wish_options,
	.run = run_check);

COMMAND(backend_show, .name = "backend show",
	.summary = "Show this host's service addresses, and the module's peers and counters",
	.group = GROUP_HOST, .order = 3, .run = run_show);

COMMAND(backend_teardown, .name = "backend teardown", .arguments = "[ADDRESS...]",
	.summary = "Undo what setup changed, for some addresses or for all",
	.details = "Whatever was already in place when setup ran stays.", .group = GROUP_HOST,
	.order = 4, .max_args = ANY_ARGS, .options = teardown_options, .run = run_teardown);
