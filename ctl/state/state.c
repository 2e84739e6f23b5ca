// SPDX-License-Identifier: LGPL-2.1
#include "state/snapshot.h"

#include <stdarg.h>
#include <stdlib.h>
#include <xxhash.h>

#define DRAINED_KEY "drained-directors"

static int parse_flow_records(void *target, const json_t *value)
{
	uint64_t count;

	if (value_number(value, MIN_FLOW_RECORDS, MAX_FLOW_RECORDS, &count))
		return -1;
	return json_object_set_new(target, "flow-records", json_integer((json_int_t)count));
}

static int parse_drained(void *target, const json_t *value)
{
	return json_object_set_new(target, DRAINED_KEY, json_deep_copy(value));
}

/* Their target is the mapping that holds their canonical form. */
const struct setting state_settings_table[] = {
	{ "flow-records", "COUNT", "Room for flows in moving slots, 1000 to 500000000 (automatic)",
	  .parse = parse_flow_records },
	{ DRAINED_KEY, .parse = parse_drained, .stored_only = true },
	{ "services", .parse = setting_skip },
	{},
};

int state_configure(struct state *state, const json_t *mapping, enum form form)
{
	static const struct setting *const tables[] = { state_settings_table, NULL };
	json_auto_t *settings = json_copy(state->settings);
	const json_t *value;
	const char *key;

	if (settings_parse(tables, settings, mapping, form))
		return -1;
	json_object_foreach((json_t *)mapping, key, value)
		if (value_is_absent(value))
			json_object_del(settings, key);
	state->changed |= !json_equal(settings, state->settings);
	json_decref(state->settings);
	state->settings = json_incref(settings);
	return 0;
}

struct state *state_new(void)
{
	struct state *state = xcalloc(1, sizeof(*state));

	state->settings = json_object();
	return state;
}

static void entry_free(struct entry *entry)
{
	service_free(entry->settings);
	service_free(entry->service);
	free(entry->decode_error);
	free(entry->own_line);
	free(entry);
}

void state_free(struct state *state)
{
	if (!state)
		return;
	for (size_t i = 0; i < state->count; i++)
		entry_free(state->entries[i]);
	free(state->entries);
	buffer_free(&state->text);
	buffer_free(&state->notes);
	json_decref(state->settings);
	free(state);
}

void state_free_indirect(struct state **state)
{
	state_free(*state);
}

uint64_t state_origin(const struct state *state)
{
	return state->origin;
}

uint64_t state_revision(const struct state *state)
{
	return state->revision;
}

bool state_is_shared(const struct state *state)
{
	return state->shared;
}

uint32_t state_flow_records(const struct state *state)
{
	const json_t *count = json_object_get(state->settings, "flow-records");

	return count ? json_integer_value(count) : DEFAULT_FLOW_RECORDS;
}

bool state_has_flow_records(const struct state *state)
{
	return json_object_get(state->settings, "flow-records");
}

bool state_director_is_drained(const struct state *state, const char *name)
{
	return json_object_get(json_object_get(state->settings, DRAINED_KEY), name);
}

int state_drain_director(struct state *state, const char *name, bool drained)
{
	json_auto_t *names = json_object(), *mapping = NULL;

	json_object_update(names, json_object_get(state->settings, DRAINED_KEY));
	json_object_del(names, name);
	if (drained && json_object_set(names, name, json_true()))
		return fail("'%s' is not the name of a director", name);
	mapping = json_pack("{sO?}", DRAINED_KEY, json_object_size(names) ? names : NULL);
	return state_configure(state, mapping, FORM_STORED);
}

size_t state_count(const struct state *state)
{
	return state->count;
}

const char *state_name(const struct state *state, size_t index)
{
	return state->entries[index]->name;
}

/* Where @name is, or would go. */
static size_t position(const struct state *state, const char *name)
{
	size_t low = 0, high = state->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(state_name(state, middle), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

ssize_t state_find(const struct state *state, const char *name)
{
	size_t index = position(state, name);

	return index < state->count && !strcmp(state_name(state, index), name) ? (ssize_t)index :
										 -1;
}

uint64_t state_stamp(const struct state *state, size_t index)
{
	return XXH3_64bits(state->entries[index]->line, state->entries[index]->length);
}

bool state_changed(const struct state *state, size_t index)
{
	return state->entries[index]->changed;
}

const struct service *state_settings(struct state *state, size_t index)
{
	struct entry *entry = state->entries[index];

	if (entry->service)
		return entry->service;
	if (!entry->settings)
		entry->settings = entry_decode(entry, false);
	return entry->settings;
}

const struct service *state_service(struct state *state, size_t index)
{
	struct entry *entry = state->entries[index];

	if (!entry->service && !entry->decode_error) {
		entry->service = entry_decode(entry, true);
		entry->decode_error = entry->service ? NULL : xstrdup(failure());
	}
	if (!entry->service)
		(void)fail("%s", entry->decode_error);
	return entry->service;
}

const struct service *state_lookup(struct state *state, const char *name)
{
	ssize_t index = state_find(state, name);

	if (index >= 0)
		return state_service(state, index);
	(void)fail("there is no service '%s'", name);
	return NULL;
}

struct service *state_edit(struct state *state, const char *name)
{
	struct entry *entry;

	if (!state_lookup(state, name))
		return NULL;
	entry = state->entries[position(state, name)];
	entry->dirty = true;
	return entry->service;
}

struct service *state_copy(const struct state *state, size_t index)
{
	return entry_decode(state->entries[index], true);
}

struct entry *state_insert(struct state *state, size_t index, const char *name)
{
	struct entry *entry = xcalloc(1, sizeof(*entry));

	snprintf(entry->name, sizeof(entry->name), "%s", name);
	state->entries = array_grow(state->entries, state->count, sizeof(void *));
	memmove(&state->entries[index + 1], &state->entries[index],
		(state->count++ - index) * sizeof(void *));
	state->entries[index] = entry;
	return entry;
}

int state_put(struct state *state, struct service *service)
{
	ssize_t index = state_find(state, service->name);
	struct entry *entry;

	if (index < 0 && state->count >= MAX_SERVICES) {
		(void)fail("service '%s' is one over the limit of %d", service->name, MAX_SERVICES);
		service_free(service);
		return -1;
	}
	entry = index >= 0 ? state->entries[index] :
			     state_insert(state, position(state, service->name), service->name);
	service_free(entry->service);
	entry->service = service;
	entry->dirty = true;
	return 0;
}

void state_touch(struct state *state)
{
	state->changed = true;
}

void state_note(struct state *state, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	buffer_add(&state->notes, text, strlen(text) + 1);
}

void state_remove(struct state *state, size_t index)
{
	entry_free(state->entries[index]);
	memmove(&state->entries[index], &state->entries[index + 1],
		(--state->count - index) * sizeof(void *));
	state->changed = true;
}
