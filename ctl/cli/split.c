// SPDX-License-Identifier: GPL-2.0
/* `split`: cuts a range of keys in two, in a configuration to migrate to. */
#include "cli/source.h"
#include "state/config.h"
#include "state/shard_map.h"

static void add_start(struct backend *backend, const char *key)
{
	*APPEND(backend->shard.starts, backend->shard.start_count) = xstrdup(key);
}

/* The lowest range reaches down to the empty key, which must be said once there may be a lower. */
static int spell_out_lowest(struct service *service)
{
	CLEANUP(layout_free) struct layout layout = {};
	struct shard_backend *shard;
	char *lowest;

	if (shard_lay_ranges(service, &layout))
		return -1;
	if (layout.owners[0] == RING_NOBODY)
		return fail("service '%s' has no range to split", service->name);
	shard = &service->backends[layout.owners[0]].shard;
	if (!shard->start_count)
		add_start(&service->backends[layout.owners[0]], "");
	lowest = shard->starts[0];
	for (size_t i = 1; i < shard->start_count; i++)
		if (strcmp(shard->starts[i], lowest) < 0)
			lowest = shard->starts[i];
	*lowest = '\0';
	return 0;
}

static int split(struct service *service, const char *key, const char *address)
{
	ssize_t index = service_find_backend(service, address);
	json_auto_t *text = json_string(key);
	struct backend *backend;
	size_t culprit;

	if (service->shard.placement != PLACEMENT_RANGE)
		return fail("service '%s' has placement '%s', and only 'range' can be split",
			    service->name, placement_names[service->shard.placement]);
	if (service->shard.migration.target)
		return fail("service '%s' is being migrated; let that finish first", service->name);
	if (!text || !*key)
		return fail("'%s' cannot start a range: it must be UTF-8, and not empty", key);
	if (spell_out_lowest(service))
		return -1;

	backend = index >= 0 ? &service->backends[index] :
			       APPEND(service->backends, service->backend_count);
	if (index < 0 && backend_parse_address(service, address, backend))
		return -1;
	if (index >= 0 && !backend->weight)
		return fail("'%s' has weight 0, so it would get no keys", address);
	backend->weight = MAX(backend->weight, 1);
	for (size_t i = 0; i < backend->shard.start_count; i++)
		if (!strcmp(backend->shard.starts[i], key))
			return 0;
	add_start(backend, key);
	return service_validate(service, &culprit);
}

static int run_split(const struct call *call)
{
	CLEANUP(state_free_indirect) struct state *state = cli_state(call);
	struct service *service = state ? state_edit(state, call->args[0]) : NULL;
	json_auto_t *root = NULL;

	if (!service || split(service, call->args[1], call->args[2]))
		return -1;
	root = config_export(state);
	if (!root)
		return -1;
	return cli_print_config(call, root);
}

COMMAND(split, .name = "split", .arguments = "MAP KEY ADDRESS",
	.summary = "Print the configuration with a range cut in two",
	.details =
		"The keys from KEY to the end of its range go to ADDRESS, which may be new. Give the\n"
		"result to `plan` and `migrate`.",
	.group = GROUP_SHARDS, .order = 3, .min_args = 3, .max_args = 3, .takes_file = true,
	.run = run_split);
