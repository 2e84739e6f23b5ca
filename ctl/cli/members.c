// SPDX-License-Identifier: GPL-2.0
/* add, weight, drain, undrain and remove. */
#include <stdlib.h>
#include "cli/flags.h"
#include "cli/fleet.h"
#include "cli/wait.h"
#include "state/codec.h"
#include "state/undecodable.h"

struct request {
	const struct call *call;
	const char *service; /* NULL: every service that has one of the backends */
	char **backends;
	int count;
	json_t *settings;     /* to give each backend */
	struct drains drains; /* what --wait waits for */
	/* An undecodable service that can have one of @backends, or "". */
	char skipped_service[NAME_SIZE];
};

static struct request request_new(const struct call *call, json_t *settings)
{
	int first = !cli_flag(call, "all");

	return (struct request){ .call = call,
				 .service = first ? call->args[0] : NULL,
				 .backends = call->args + first,
				 .count = call->arg_count - first,
				 .settings = settings };
}

static void request_free(struct request *request)
{
	json_decref(request->settings);
	free(request->drains.addresses);
}

/* Of the backend or the leaver that @text names; NULL if there is none, or in a shard map. */
static const struct slotlb_ip *address_of(const struct service *service, const char *text)
{
	ssize_t index;

	if (!service->listener_count)
		return NULL;
	index = service_find_backend(service, text);
	if (index >= 0)
		return &service->backends[index].address;
	index = service_find_leaver(service, text);
	return index >= 0 ? &service->leavers[index].address : NULL;
}

static void add_once(struct drains *set, const struct slotlb_ip *address)
{
	for (size_t i = 0; i < set->count; i++)
		if (!ip_compare(&set->addresses[i], address))
			return;
	*APPEND(set->addresses, set->count) = *address;
}

static void await(struct request *request, const struct service *service, const char *text)
{
	const struct slotlb_ip *address = address_of(service, text);

	request->drains.service = request->service;
	if (address)
		add_once(&request->drains, address);
}

/* Settings that the request leaves out stay as they are, so that repeating `add` is harmless. */
static int update_backend(struct service *service, struct backend *backend, json_t *settings)
{
	json_auto_t *mapping = backend_encode(backend, FORM_STORED);
	struct backend updated = {};

	json_object_update(mapping, settings);
	if (backend_decode(service, mapping, &updated, FORM_STORED)) {
		backend_release(&updated);
		return -1;
	}
	backend_release(backend);
	*backend = updated;
	return 0;
}

static struct backend *find_or_add(struct service *service, const char *text)
{
	ssize_t index = service_find_backend(service, text);
	const struct leaver *leaver;
	struct backend *backend;

	if (index >= 0)
		return &service->backends[index];
	index = service_find_leaver(service, text);
	backend = APPEND(service->backends, service->backend_count);
	backend->weight = 1;
	if (index < 0)
		return backend_parse_address(service, text, backend) ? NULL : backend;
	leaver = &service->leavers[index];
	backend->address = leaver->address;
	/* Its successor may have taken the name. */
	if (service_find_backend(service, leaver->name) < 0)
		memcpy(backend->name, leaver->name, sizeof(backend->name));
	return backend;
}

static int add_backends(struct state *state, void *context)
{
	const struct request *request = context;
	struct service *service = state_edit(state, request->service);

	for (int i = 0; service && i < request->count; i++) {
		struct backend *backend = find_or_add(service, request->backends[i]);

		if (!backend || update_backend(service, backend, request->settings))
			return -1;
		if (backend->drained)
			state_note(state, "'%s' is still drained; 'slotctl undrain' ends that",
				   request->backends[i]);
	}
	return service ? 0 : -1;
}

static int run_add(const struct call *call)
{
	CLEANUP(request_free)
	struct request request = request_new(call, flags_read(call, backend_tables()));

	if (request.count > MAX_BACKENDS)
		return fail("%d backends are over the limit of %d", request.count, MAX_BACKENDS);
	return request.settings ? cli_change(call, add_backends, &request) : -1;
}

static bool draining(const struct request *request)
{
	return json_is_true(json_object_get(request->settings, "drained"));
}

/* Returns whether the service has the backend. One that is leaving is as good as drained. */
static int update_in(struct state *state, const struct service *stored, const char *text,
		     struct request *request)
{
	ssize_t index = service_find_backend(stored, text);
	struct service *service;

	await(request, stored, text);
	if (index < 0)
		return draining(request) && service_find_leaver(stored, text) >= 0;
	service = state_edit(state, stored->name);
	return update_backend(service, &service->backends[index], request->settings) ? -1 : 1;
}

/* A name stands for its addresses, also in the services that know them by another, or by none. */
static int find_in_all(struct state *state, const char *text, struct request *request)
{
	bool found = false, has_undecodable = false;

	for (size_t i = 0; i < state_count(state); i++) {
		const struct service *service = state_service(state, i);
		const struct slotlb_ip *address = service ? address_of(service, text) : NULL;

		has_undecodable |= !service;
		if (address)
			add_once(&request->drains, address);
		found |= address && (draining(request) || service_find_backend(service, text) >= 0);
	}
	return found ? 0 :
		       fail("no %sservice has a backend '%s'", has_undecodable ? "decodable " : "",
			    text);
}

static void skip_undecodable(struct state *state, size_t index, const struct slotlb_ip *address,
			     struct request *request)
{
	if (!state_can_listen(state, index) || !state_can_have_backend(state, index, address))
		return;
	state_note(state,
		   "warning: backend %s is not changed in service '%s', which is undecodable",
		   ip_text(address).s, state_name(state, index));
	memcpy(request->skipped_service, state_name(state, index), NAME_SIZE);
}

static int update_in_all(struct state *state, struct slotlb_ip address, struct request *request)
{
	for (size_t i = 0; i < state_count(state); i++) {
		const struct service *service = state_service(state, i);

		if (!service)
			skip_undecodable(state, i, &address, request);
		/* Only an order that names a shard map may touch it. */
		if (service && service->listener_count &&
		    update_in(state, service, ip_text(&address).s, request) < 0)
			return -1;
	}
	return 0;
}

static int update_in_one(struct state *state, const char *text, struct request *request)
{
	const struct service *service = state_lookup(state, request->service);
	int has = service ? update_in(state, service, text, request) : -1;

	if (has)
		return MIN(has, 0);
	if (service_find_leaver(service, text) >= 0)
		return fail("'%s' is being removed from '%s'; 'slotctl add' takes it back", text,
			    service->name);
	return fail("service '%s' has no backend '%s'", service->name, text);
}

static int update_backends(struct state *state, void *context)
{
	struct request *request = context;

	for (int i = 0; i < request->count; i++)
		if ((request->service ? update_in_one : find_in_all)(state, request->backends[i],
								     request))
			return -1;
	for (size_t i = 0; !request->service && i < request->drains.count; i++)
		if (update_in_all(state, request->drains.addresses[i], request))
			return -1;
	return 0;
}

static int run_weight(const struct call *call)
{
	json_t *weight = json_string_nocheck(call->args[call->arg_count - 1]);
	CLEANUP(request_free)
	struct request request = request_new(call, json_pack("{so}", "weight", weight));
	uint64_t unused;

	request.count--;
	if (value_number(weight, 0, MAX_WEIGHT, &unused))
		return fail_within("weight");
	return cli_change(call, update_backends, &request);
}

static int wait_for_drains(const struct request *request)
{
	const struct drains *drains = &request->drains;

	if (*request->skipped_service)
		return fail(
			"the change is stored, but --wait cannot succeed: undecodable service '%s' is not drained",
			request->skipped_service);
	if (request->call->store)
		return fleet_wait(request->call, drains->count ? drains : NULL);
	return drains->count ? drain_wait(request->call, drains->service, drains->addresses,
					  drains->count) :
			       0;
}

static int change_and_wait(struct request *request, state_fn *edit)
{
	struct store_update update = { .edit = edit, .edit_context = request };
	const struct call *call = request->call;

	if (drain_wait_check(call))
		return cli_usage(call);
	if (cli_commit(call, &update) || (cli_flag(call, "wait") && wait_for_drains(request)))
		return -1;
	return cli_print_changed(call, update.changed);
}

static int set_drained(const struct call *call, bool drained)
{
	CLEANUP(request_free)
	struct request request = request_new(call, json_pack("{sb}", "drained", drained));

	if (!request.count)
		return fail_usage(call,
				  "name a service and a backend, or give --all and a backend");
	return drained ? change_and_wait(&request, update_backends) :
			 cli_change(call, update_backends, &request);
}

static int run_drain(const struct call *call)
{
	return set_drained(call, true);
}

static int run_undrain(const struct call *call)
{
	return set_drained(call, false);
}

static int remove_backend(struct state *state, struct service *service, const char *text,
			  bool force)
{
	ssize_t index = service_find_backend(service, text);
	CLEANUP(backend_release) struct backend absent = {};

	if (index >= 0) {
		if (service->backend_count == 1 && !force)
			return fail("'%s' is the last backend of '%s'; use --force if you mean it",
				    text, service->name);
		if (!force)
			service_add_leaver(service, &service->backends[index]);
		service_delete_backend(service, index);
		return 0;
	}
	index = service_find_leaver(service, text);
	if (index >= 0 && force)
		service_delete_leaver(service, index);
	if (index >= 0)
		return 0;
	/* Repeating a removal is harmless, but what is not even an address may well be a typo. */
	if (strspn(text, "0123456789.:[]") > 1 && backend_parse_address(service, text, &absent))
		return -1;
	state_note(state, "service '%s' has no backend '%s'; nothing to remove", service->name,
		   text);
	return 0;
}

static int remove_backends(struct state *state, void *context)
{
	struct request *request = context;
	struct service *service = state_edit(state, request->service);
	bool force = cli_flag(request->call, "force");

	for (int i = 0; service && i < request->count; i++) {
		await(request, service, request->backends[i]);
		if (remove_backend(state, service, request->backends[i], force))
			return -1;
	}
	return service ? 0 : -1;
}

static int run_remove(const struct call *call)
{
	CLEANUP(request_free) struct request request = request_new(call, NULL);

	return change_and_wait(&request, remove_backends);
}

static const struct cli_option *backend_flags(void)
{
	return flags_declare(backend_tables());
}

static const char all_help[] = "In every service that has the backend; give no SERVICE";

static const struct cli_option weighing_options[] = {
	{ "force", NULL, "In a shard map, let keys change owner without their data", 0 },
	FLEET_WAIT_OPTIONS,
	{},
};

static const struct cli_option drain_options[] = {
	{ "all", NULL, all_help, 0 },
	DRAIN_WAIT_OPTIONS,
	{},
};

static const struct cli_option undrain_options[] = {
	{ "all", NULL, all_help, 0 },
	FLEET_WAIT_OPTIONS,
	{},
};

static const struct cli_option remove_options[] = {
	{ "force", NULL, "Cut its flows now; needed for a last backend, or one that holds keys",
	  0 },
	DRAIN_WAIT_OPTIONS,
	{},
};

COMMAND(add, .name = "add", .arguments = "SERVICE ADDRESS...",
	.summary = "Add backends, or change those that are there", .group = GROUP_BACKENDS,
	.order = 1, .min_args = 2, .max_args = ANY_ARGS, .options = weighing_options,
	.more_options = backend_flags, .run = run_add);

COMMAND(weight, .name = "weight", .arguments = "SERVICE BACKEND... WEIGHT",
	.summary = "Set the weight of backends", .group = GROUP_BACKENDS, .order = 2, .min_args = 3,
	.max_args = ANY_ARGS, .options = weighing_options, .run = run_weight);

COMMAND(drain, .name = "drain", .arguments = "SERVICE BACKEND...",
	.summary = "Send backends no new flows, and let the open ones finish",
	.group = GROUP_BACKENDS, .order = 3, .min_args = 1, .max_args = ANY_ARGS,
	.options = drain_options, .run = run_drain);

COMMAND(undrain, .name = "undrain", .arguments = "SERVICE BACKEND...",
	.summary = "Give drained backends their slots back", .group = GROUP_BACKENDS, .order = 4,
	.min_args = 1, .max_args = ANY_ARGS, .options = undrain_options, .run = run_undrain);

COMMAND(remove, .name = "remove", .arguments = "SERVICE BACKEND...",
	.summary = "Drain backends, then forget them",
	.details = "It returns at once. What is left at the service's drain-timeout is cut.",
	.group = GROUP_BACKENDS, .order = 5, .min_args = 2, .max_args = ANY_ARGS,
	.options = remove_options, .run = run_remove);
