// SPDX-License-Identifier: GPL-2.0
/* service add, service set and service remove. */
#include "cli/flags.h"
#include "cli/fleet.h"
#include "state/codec.h"

struct request {
	const char *name;
	json_t *settings;
};

static const struct cli_option *service_flags(void)
{
	return flags_declare(service_tables());
}

static void request_free(struct request *request)
{
	json_decref(request->settings);
}

/* Addresses after the name are one more way to write --listen. */
static int request_read(const struct call *call, struct request *request)
{
	json_auto_t *listen = json_array();
	json_t *flag;

	request->name = call->args[0];
	request->settings = flags_read(call, service_tables());
	if (!request->settings)
		return -1;
	for (int i = 1; i < call->arg_count; i++)
		json_array_append_new(listen, json_string_nocheck(call->args[i]));
	flag = json_object_get(request->settings, "listen");
	if (json_array_extend(listen, flag))
		json_array_append(listen, flag);
	if (call->arg_count > 1)
		json_object_set(request->settings, "listen", listen);
	return service_check_name(request->name);
}

static json_t *settings_of(const struct service *service)
{
	return settings_format(service_tables(), service, FORM_CONFIG);
}

/* @base, or a new service, with the request's settings in place of its own. */
static struct service *with_settings(const struct service *base, const struct request *request)
{
	json_auto_t *mapping =
		base ? service_encode(base, FORM_STORED) : json_pack("{ss}", "name", request->name);

	json_object_update(mapping, request->settings);
	return service_decode(mapping, FORM_STORED);
}

/* Repeating the command is harmless, even after `service set` has changed other settings. */
static int check_repeat(const struct service *stored, const struct request *request)
{
	CLEANUP(service_free_indirect) struct service *wanted = with_settings(stored, request);
	json_auto_t *old = settings_of(stored), *new = wanted ? settings_of(wanted) : NULL;

	if (!wanted)
		return -1;
	if (!json_equal(old, new))
		return fail(
			"service '%s' exists with other settings; 'slotctl service set' changes them",
			stored->name);
	return 0;
}

static int add_service(struct state *state, void *context)
{
	const struct request *request = context;
	const struct service *stored;
	struct service *service;

	if (state_find(state, request->name) >= 0) {
		stored = state_lookup(state, request->name);
		return stored ? check_repeat(stored, request) : -1;
	}
	service = with_settings(NULL, request);
	return service ? state_put(state, service) : -1;
}

static int run_add(const struct call *call)
{
	CLEANUP(request_free) struct request request = {};

	return request_read(call, &request) ? -1 : cli_change(call, add_service, &request);
}

static int set_service(struct state *state, void *context)
{
	const struct request *request = context;
	const struct service *stored = state_lookup(state, request->name);
	struct service *service = stored ? with_settings(stored, request) : NULL;

	return service ? state_put(state, service) : -1;
}

static int run_set(const struct call *call)
{
	CLEANUP(request_free) struct request request = {};

	if (request_read(call, &request))
		return -1;
	if (!json_object_size(request.settings))
		return fail_usage(call, "give at least one setting to change");
	return cli_change(call, set_service, &request);
}

static int remove_services(struct state *state, void *context)
{
	const struct call *call = context;

	for (int i = 0; i < call->arg_count; i++) {
		ssize_t index = state_find(state, call->args[i]);

		if (index >= 0)
			state_remove(state, index);
		else
			state_note(state, "there is no service '%s'; nothing to remove",
				   call->args[i]);
	}
	return 0;
}

static int run_remove(const struct call *call)
{
	return cli_change(call, remove_services, (void *)call);
}

static const struct cli_option set_options[] = {
	{ "force", NULL, "Move a map's keys without their data, or add or drop 'listen'", 0 },
	FLEET_WAIT_OPTIONS,
	{},
};

static const struct cli_option remove_options[] = {
	{ "force", NULL, "Accepted for symmetry: removing a service always cuts its flows", 0 },
	FLEET_WAIT_OPTIONS,
	{},
};

COMMAND(service_add, .name = "service add", .arguments = "NAME [ADDRESS:PORT/PROTO...]",
	.summary = "Create a service or, without an address, a shard map",
	.details = "IPv6 is written [2001:db8::1]:80/tcp. ADDRESS/PROTO is every port.",
	.group = GROUP_SERVICES, .order = 1, .min_args = 1, .max_args = ANY_ARGS,
	.options = fleet_wait_options, .more_options = service_flags, .run = run_add);

COMMAND(service_set, .name = "service set", .arguments = "NAME [ADDRESS:PORT/PROTO...]",
	.summary = "Change a service's settings",
	.details = "An empty value, as in --source '', restores a setting's default.",
	.group = GROUP_SERVICES, .order = 2, .min_args = 1, .max_args = ANY_ARGS,
	.options = set_options, .more_options = service_flags, .run = run_set);

COMMAND(service_remove, .name = "service remove", .arguments = "NAME...",
	.summary = "Delete services, with their backends and flows", .group = GROUP_SERVICES,
	.order = 3, .min_args = 1, .max_args = ANY_ARGS, .options = remove_options,
	.run = run_remove);
