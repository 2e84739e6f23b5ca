// SPDX-License-Identifier: LGPL-2.1
/*
 * The stored form, version 1. It is text, with fields between tabs:
 *
 *	slotlb-state 1 CHECKSUM			XXH3-64, in hex, of all that follows this line
 *	{"origin": ..., "settings": {...}}
 *	NAME  BACKENDS  {settings}  {"backends": [...], "leavers": [...], "history": [...]}
 *	...					a line per service, sorted by name
 *
 * A reader splits the lines and decodes only those that it needs; a writer copies the rest.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>
#include "state/codec.h"
#include "state/snapshot.h"

#define MAGIC "slotlb-state "
#define FIRST_LINE MAGIC "%d %016" PRIx64 "\n"

enum { FORMAT_VERSION = 1, FIRST_LINE_SIZE = sizeof(MAGIC "1 0123456789abcdef\n") - 1 };

static char *compact(const json_t *value)
{
	return must_allocate(json_dumps(value, JSON_COMPACT));
}

char *entry_encode(const struct service *service)
{
	static const char *const bulk_keys[] = { "backends", "leavers", "history" };
	json_auto_t *settings = service_encode(service, FORM_STORED), *bulk = json_object();
	AUTOFREE char *settings_text = NULL, *bulk_text = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(bulk_keys); i++) {
		json_object_set(bulk, bulk_keys[i], json_object_get(settings, bulk_keys[i]));
		json_object_del(settings, bulk_keys[i]);
	}
	json_object_del(settings, "name");
	settings_text = compact(settings);
	bulk_text = compact(bulk);
	return xasprintf("%s\t%zu\t%s\t%s\n", service->name, service->backend_count, settings_text,
			 bulk_text);
}

/* Adds the mapping in the line's field number @index to @mapping. */
static int load_field(const struct entry *entry, int index, json_t *mapping)
{
	const char *start = entry->line, *end = entry->line + entry->length, *tab;
	json_error_t error;
	json_t *field;

	for (; (tab = memchr(start, '\t', end - start)) && index; index--)
		start = tab + 1;
	field = json_loadb(start, (tab ? tab : end) - start, 0, &error);
	if (!field)
		return fail("%s", error.text);
	return json_object_update_new(mapping, field) || index ? fail("a field is missing") : 0;
}

json_t *entry_load_json(const struct entry *entry, bool whole)
{
	json_auto_t *mapping = json_pack("{ss}", "name", entry->name);

	if (!load_field(entry, 2, mapping) && !(whole && load_field(entry, 3, mapping)))
		return json_incref(mapping);
	(void)fail_within("service '%s'", entry->name);
	return NULL;
}

struct service *entry_decode(const struct entry *entry, bool whole)
{
	json_auto_t *mapping = entry_load_json(entry, whole);
	struct service *service = mapping ? service_decode(mapping, FORM_STORED) : NULL;

	if (!service)
		(void)fail_within(
			"cannot decode a service that is damaged or from a later slotctl");
	return service;
}

static int parse_entry(struct state *state, const char *line, size_t length)
{
	size_t name_length = strcspn(line, "\t\n");
	struct entry *entry;
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)name_length, line);
	if (name_length >= NAME_SIZE || line[name_length] != '\t' ||
	    (state->count && strcmp(state_name(state, state->count - 1), name) >= 0))
		return fail_as(FAILURE_DAMAGED, "it is damaged: line %zu is malformed",
			       state->count + 3);
	entry = state_insert(state, state->count, name);
	entry->line = line;
	entry->length = length;
	entry->backend_count = MIN(strtoul(line + name_length, NULL, 10), MAX_BACKENDS);
	return 0;
}

static int parse_header(struct state *state, const char *line, size_t length)
{
	json_auto_t *header = json_loadb(line, length, 0, NULL);
	json_t *settings, *lineage = NULL, *mark;
	json_int_t revision, adoption = 0;
	const char *origin;
	size_t i;

	if (json_unpack(header, "{ss sI so s?I s?o}", "origin", &origin, "revision", &revision,
			"settings", &settings, "adoption", &adoption, "lineage", &lineage) ||
	    json_array_size(lineage) > LINEAGE)
		return fail_as(FAILURE_DAMAGED, "it is damaged: line 2 is malformed");
	state->origin = strtoull(origin, NULL, 16);
	state->revision = revision;
	state->adoption = adoption;
	json_array_foreach(lineage, i, mark)
		state->lineage[state->lineage_count++] = json_integer_value(mark);
	return state_configure(state, settings, FORM_STORED);
}

static char *format_header(const struct state *state)
{
	json_auto_t *header =
		json_pack("{so sI sO}", "origin", json_sprintf("%016" PRIx64, state->origin),
			  "revision", (json_int_t)state->revision, "settings", state->settings);
	json_auto_t *lineage = json_array();

	for (size_t i = 0; i < state->lineage_count; i++)
		json_array_append_new(lineage, json_integer(state->lineage[i]));
	if (state->lineage_count)
		json_object_set(header, "lineage", lineage);
	if (state->adoption)
		json_object_set_new(header, "adoption", json_integer((json_int_t)state->adoption));
	return compact(header);
}

static char *first_line(const struct buffer *text)
{
	return xasprintf(FIRST_LINE, FORMAT_VERSION,
			 XXH3_64bits(text->data + FIRST_LINE_SIZE, text->size - FIRST_LINE_SIZE));
}

static int verify(const struct buffer *text)
{
	AUTOFREE char *expected = NULL;
	unsigned long version;

	if (text->size <= FIRST_LINE_SIZE || strncmp(text->data, MAGIC, strlen(MAGIC)) != 0)
		return fail_as(FAILURE_DAMAGED, "it is damaged, or not slotlb's state");
	version = strtoul(text->data + strlen(MAGIC), NULL, 10);
	if (version > FORMAT_VERSION)
		return fail(
			"it has format version %lu, from a later slotctl; this one reads up to %d",
			version, FORMAT_VERSION);
	expected = first_line(text);
	if (memcmp(text->data, expected, FIRST_LINE_SIZE) != 0 ||
	    text->data[text->size - 1] != '\n')
		return fail_as(FAILURE_DAMAGED, "it is damaged: its checksum does not match");
	return 0;
}

static int parse_lines(struct state *state)
{
	const char *header = state->text.data + FIRST_LINE_SIZE;
	const char *end = state->text.data + state->text.size;

	for (const char *line = header, *next; line < end; line = next) {
		next = (const char *)rawmemchr(line, '\n') + 1;
		if ((line == header ? parse_header : parse_entry)(state, line, next - line))
			return -1;
	}
	state->changed = false;
	return 0;
}

struct state *state_parse(struct buffer *text)
{
	struct state *state = state_new();

	state->text = *text;
	*text = (struct buffer){};
	if (!verify(&state->text) && !parse_lines(state))
		return state;
	state_free(state);
	return NULL;
}

struct state *state_parse_header(const struct buffer *text)
{
	const char *line = text->data + MIN(text->size, FIRST_LINE_SIZE);
	struct state *state = state_new();

	if (!parse_header(state, line, strcspn(line, "\n")))
		return state;
	state_free(state);
	return NULL;
}

void state_format(const struct state *state, struct buffer *text)
{
	AUTOFREE char *header = format_header(state), *first = NULL;

	buffer_reserve(text, MAX(state->text.size, FIRST_LINE_SIZE) + 4096);
	text->size = FIRST_LINE_SIZE;
	buffer_add(text, header, strlen(header));
	buffer_add(text, "\n", 1);
	for (size_t i = 0; i < state->count; i++)
		buffer_add(text, state->entries[i]->line, state->entries[i]->length);
	first = first_line(text);
	memcpy(text->data, first, FIRST_LINE_SIZE);
}
