// SPDX-License-Identifier: LGPL-2.1
#include "state/config.h"

#include <stdlib.h>
#include "state/codec.h"
#include "state/document.h"
#include "state/history.h"
#include "state/leavers.h"
#include "state/snapshot.h"

/* Before any is decoded, so that a file which is too large is refused at once. */
static int check_size(const json_t *services)
{
	size_t i, backends = 0;
	const json_t *item;

	if (json_array_size(services) > MAX_SERVICES)
		return fail("%zu services are over the limit of %d", json_array_size(services),
			    MAX_SERVICES);
	json_array_foreach(services, i, item)
		backends += json_array_size(json_object_get(item, "backends"));
	if (backends > MAX_TOTAL_BACKENDS)
		return fail("%zu backends in all are over the limit of %d", backends,
			    MAX_TOTAL_BACKENDS);
	return 0;
}

static int read_service(void *context, const json_t *item)
{
	struct service *service = service_decode(item, FORM_CONFIG);

	if (!service)
		return -1;
	if (state_find(context, service->name) < 0)
		return state_put(context, service);
	(void)fail("duplicate service '%s'", service->name);
	service_free(service);
	return -1;
}

static int blame_listen(const json_t *services, const char *name)
{
	const json_t *item;
	size_t i;

	json_array_foreach(services, i, item)
		if (name && !strcmp(json_string_value(json_object_get(item, "name")), name))
			return value_blame(json_object_get(item, "listen"));
	return value_blame(services);
}

static int read_root(struct state *state, json_t *root)
{
	const json_t *services = json_object_get(root, "services");
	const char *key;
	json_t *value;
	void *next;

	/* As in a Compose file, these are a place for anchors. */
	json_object_foreach_safe(root, next, key, value) if (!strncmp(key, "x-", 2))
		json_object_del(root, key);
	if (root && state_configure(state, root, FORM_CONFIG))
		return value_blame(root);
	/* A file that was cut short must not pass for an order to prune everything. */
	if (!json_is_array(services)) {
		value_blame(services);
		return fail(
			"expected a list under 'services', with '- ' before each, or 'services: []'");
	}
	if (check_size(services) || value_each(services, read_service, state))
		return value_blame(services);
	return state_seal_as_written(state) ? blame_listen(services, state->culprit) : 0;
}

struct state *config_parse(const char *label, const char *text, size_t size)
{
	CLEANUP(document_free) struct document document;
	struct state *state;
	size_t line;

	if (document_parse(&document, text, size)) {
		(void)fail_within("%s:%zu", label, document.error_line);
		return NULL;
	}
	value_take_blame();
	state = state_new();
	if (!read_root(state, document.root))
		return state;
	line = document_line(&document, value_take_blame());
	(void)fail_within("%s:%zu", label, MAX(line, 1));
	state_free(state);
	return NULL;
}

struct state *config_read(const char *path)
{
	CLEANUP(buffer_free) struct buffer text = {};

	if (file_read(path, MAX_CONFIG_SIZE, &text))
		return NULL;
	return config_parse(file_label(path), text.data, text.size);
}

json_t *config_export(struct state *state)
{
	json_auto_t *root = json_object(), *services = json_array();

	for (const struct setting *setting = state_settings_table; setting->key; setting++)
		if (!setting->stored_only)
			json_object_set(root, setting->key,
					json_object_get(state->settings, setting->key));
	for (size_t i = 0; i < state->count; i++) {
		const struct service *service = state_service(state, i);

		if (!service)
			return NULL;
		json_array_append_new(services, service_encode(service, FORM_CONFIG));
	}
	json_object_set(root, "services", services);
	return json_incref(root);
}

static int carry(struct service *service, const struct service *stored, bool force)
{
	AUTOFREE const struct backend **sorted = service_sorted_backends(service);

	if (stored->backend_count && !service->backend_count && !force)
		return fail("this would take away its last backend; use --force if you mean it");
	if (!force)
		leavers_copy(service, stored);
	history_copy(service, stored);
	for (size_t i = 0; i < stored->backend_count; i++) {
		const struct backend *old = &stored->backends[i], **kept;

		kept = bsearch(&old, sorted, service->backend_count, sizeof(void *),
			       backend_compare_indirect);
		if (kept)
			service->backends[*kept - service->backends].drained = old->drained;
		else if (!force && stored->listener_count)
			service_add_leaver(service, old);
	}
	for (const struct service_part *const *part = service_parts; *part; part++)
		if ((*part)->carry && (*part)->carry(service, stored))
			return -1;
	return 0;
}

static int merge_service(struct state *state, const struct config_merge *how, size_t index)
{
	struct service *service = state_copy(how->config, index);
	const struct service *stored;

	if (!service)
		return -1;
	if (state_find(state, service->name) < 0)
		return state_put(state, service);
	stored = state_lookup(state, service->name);
	if (stored && !carry(service, stored, how->force))
		return state_put(state, service);
	service_free(service);
	if (!stored && how->skip_undecodable) {
		state_note(state,
			   "warning: service '%s' is undecodable, so the file is not applied to it",
			   state_name(how->config, index));
		return 0;
	}
	return fail_within("service '%s'", state_name(how->config, index));
}

int config_merge(struct state *state, void *context)
{
	const struct config_merge *how = context;

	for (size_t i = state->count; how->prune && i-- > 0;)
		if (state_find(how->config, state_name(state, i)) < 0)
			state_remove(state, i);
	for (size_t i = 0; i < how->config->count; i++)
		if (merge_service(state, how, i))
			return -1;
	return state_configure(state, how->config->settings, FORM_CONFIG);
}

int config_preview(struct state *state, struct config_merge *how)
{
	state->forced = true;
	return config_merge(state, how) ? -1 : state_seal(state);
}
