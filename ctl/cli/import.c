// SPDX-License-Identifier: GPL-2.0
/* Configurations from other systems: Redis Cluster, Solr and IPVS. */
#include "cli/cli.h"
#include "cli/source.h"
#include "import/ipvs.h"
#include "shard/import.h"
#include "state/codec.h"
#include "state/document.h"

/* Going through the model checks each service, and leaves out what is default. */
static int print_services(const struct call *call, const json_t *services)
{
	json_auto_t *root = json_pack("{s[]}", "services");
	const json_t *item;
	size_t i;

	json_array_foreach(services, i, item) {
		CLEANUP(service_free_indirect)
		struct service *service = service_decode(item, FORM_CONFIG);

		if (!service)
			return fail_within("%s", call->arg_count ? call->args[0] : "-");
		json_array_append_new(json_object_get(root, "services"),
				      service_encode(service, FORM_CONFIG));
	}
	return cli_print_config(call, root);
}

static int import(const struct call *call, int (*read)(const char *source, json_t *services))
{
	json_auto_t *services = json_array();
	const char *name = cli_value(call, "name");

	if (name && service_check_name(name))
		return cli_usage(call);
	if (read(call->args[0], services))
		return -1;
	if (name && json_array_size(services) > 1)
		return fail("--name is for one map, but '%s' has %zu", call->args[0],
			    json_array_size(services));
	if (name)
		json_object_set_new(json_array_get(services, 0), "name", json_string(name));
	return print_services(call, services);
}

static int run_import_redis(const struct call *call)
{
	return import(call, import_redis);
}

static int run_import_solr(const struct call *call)
{
	return import(call, import_solr);
}

static int run_import_ipvsadm(const struct call *call)
{
	json_auto_t *services = json_array(), *losses = json_array();
	const json_t *loss;
	size_t i;

	if (ipvs_import(call->arg_count ? call->args[0] : "-", services, losses))
		return -1;
	json_array_foreach(losses, i, loss)
		report("not carried over: %s", json_string_value(loss));
	return print_services(call, services);
}

static const struct cli_option options[] = {
	{ "name", "NAME", "The map's name (redis, or that of the Solr collection)", 0 },
	{},
};

COMMAND(import_redis, .name = "import redis", .arguments = "HOST:PORT",
	.summary = "Print the shard map of a live Redis Cluster",
	.details = "Any node will do. The password, if there is one, is in REDISCLI_AUTH.",
	.group = GROUP_SHARDS, .order = 4, .min_args = 1, .max_args = 1, .options = options,
	.run = run_import_redis);

COMMAND(import_solr, .name = "import solr", .arguments = "FILE",
	.summary = "Print the shard maps in a Solr state.json",
	.details = "FILE may also be the answer to CLUSTERSTATUS; - is standard input.",
	.group = GROUP_SHARDS, .order = 5, .min_args = 1, .max_args = 1, .options = options,
	.run = run_import_solr);

COMMAND(import_ipvsadm, .name = "import ipvsadm", .arguments = "[FILE]",
	.summary = "Print the services in the output of `ipvsadm-save -n`",
	.details =
		"It reads standard input by default, and names on standard error what it cannot carry over.",
	.group = GROUP_CONFIG, .order = 5, .max_args = 1, .run = run_import_ipvsadm);
