// SPDX-License-Identifier: LGPL-2.1
/* From libyaml's events to a tree. */
#include "state/document.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

/* An alias counts as all the nodes that it stands for, so no small file means endless work. */
enum { MAX_DEPTH = 32, MAX_NODES = 4 << 20 };

struct document_place {
	json_t *value;
	size_t line;
};

struct reader {
	yaml_parser_t parser;
	yaml_event_t event;
	struct document *document;
	json_t *anchors; /* name: [value, nodes] */
	size_t nodes;
	const char *text;
	size_t size;
};

static json_t *read_node(struct reader *reader, size_t line, int depth);

static size_t event_line(const struct reader *reader)
{
	return reader->event.start_mark.line + 1;
}

/* The start of a line, without its indentation. */
static char *excerpt(const struct reader *reader, size_t line)
{
	AUTOFREE char *text = strndup(reader->text, reader->size);
	char *start = text;

	while (start && --line)
		strsep(&start, "\n");
	if (!start)
		return xstrdup("");
	start += strspn(start, " ");
	return xasprintf("%.*s", (int)MIN(strcspn(start, "\r\n"), 80), start);
}

static const char *hint(const char *line)
{
	if (*line == '\t')
		return "; YAML is indented with spaces, not tabs";
	if (strstr(line, "\xc2\xa0"))
		return "; it holds a no-break space";
	if (strstr(line, "]:") || strstr(line, "]/"))
		return "; put an IPv6 address in quotes, as in \"[2001:db8::1]:80/tcp\"";
	if (!strncmp(line, "//", 2))
		return "; a comment starts with #";
	if (strcasestr(line, "\\ud8"))
		return "; write the character itself, not a pair of surrogates";
	return "";
}

static bool hints_at_run_on(const char *line)
{
	return strstr(line, ":\xc2\xa0") || !strncmp(line, "//", 2);
}

static int fail_syntax(struct reader *reader, size_t line, const char *problem)
{
	AUTOFREE char *text = excerpt(reader, line), *above = excerpt(reader, MAX(line, 2) - 1);

	/* A line that makes no sense runs on into the next, and only that one is refused. */
	if (!*hint(text) && hints_at_run_on(above))
		return fail_syntax(reader, line - 1, problem);
	reader->document->error_line = line;
	return fail("bad YAML at '%s': %s%s", text, problem, hint(text));
}

static int syntax_error(struct reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	size_t line = parser->problem_mark.line + 1;
	AUTOFREE char *problem = NULL;

	if (parser->error == YAML_READER_ERROR) {
		for (size_t i = 0; i < MIN(parser->problem_offset, reader->size); i++)
			line += reader->text[i] == '\n';
		reader->document->error_line = line;
		return fail("this is not text in UTF-8: %s", parser->problem);
	}
	if (parser->context && parser->context_mark.line + 1 != line)
		problem = xasprintf("%s, %s from line %zu", parser->problem, parser->context,
				    parser->context_mark.line + 1);
	return fail_syntax(reader, line, problem ? problem : parser->problem);
}

static int next(struct reader *reader)
{
	yaml_event_delete(&reader->event);
	if (!yaml_parser_parse(&reader->parser, &reader->event))
		return syntax_error(reader);
	reader->document->error_line = event_line(reader);
	return 0;
}

static int count_nodes(struct reader *reader, size_t nodes)
{
	reader->nodes += nodes;
	if (reader->nodes > MAX_NODES)
		return fail("with its aliases expanded, the file is over the limit of %d values",
			    MAX_NODES);
	return 0;
}

static int read_sequence(struct reader *reader, json_t *list, int depth)
{
	while (!next(reader)) {
		if (reader->event.type == YAML_SEQUENCE_END_EVENT)
			return 0;
		if (json_array_append(list, read_node(reader, event_line(reader), depth)))
			return -1;
	}
	return -1;
}

/* The mapping's own keys win over merged ones, and earlier merged ones over later. */
static int merge(json_t *mapping, json_t *source)
{
	size_t count = json_is_array(source) ? json_array_size(source) : 1;

	for (size_t i = 0; i < count; i++)
		if (json_object_update_missing(
			    mapping, json_is_array(source) ? json_array_get(source, i) : source))
			return fail("'<<' takes a mapping or a list of mappings");
	return 0;
}

static int read_pair(struct reader *reader, json_t *mapping, int depth)
{
	size_t line = event_line(reader);
	AUTOFREE char *key = NULL;

	if (reader->event.type != YAML_SCALAR_EVENT)
		return fail_syntax(reader, line, "a key must be a word");
	key = xstrdup((const char *)reader->event.data.scalar.value);
	if (json_object_get(mapping, key))
		return fail("the key '%.80s' is given twice", key);
	return next(reader) ? -1 :
			      json_object_set_nocheck(mapping, key, read_node(reader, line, depth));
}

static int read_mapping(struct reader *reader, json_t *mapping, int depth)
{
	json_auto_t *merged = NULL;

	if (next(reader))
		return -1;
	while (reader->event.type != YAML_MAPPING_END_EVENT)
		if (read_pair(reader, mapping, depth) || next(reader))
			return -1;
	merged = json_incref(json_object_get(mapping, "<<"));
	if (!merged)
		return 0;
	json_object_del(mapping, "<<");
	if (!merge(mapping, merged))
		return 0;
	reader->document->error_line = document_line(reader->document, merged);
	return -1;
}

static json_t *read_scalar(const yaml_event_t *event)
{
	const char *text = (const char *)event->data.scalar.value;
	bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

	if (strlen(text) != event->data.scalar.length) {
		(void)fail("the value that starts with '%.80s' holds a NUL", text);
		return NULL;
	}
	return json_string_nocheck(
		plain && (!strcmp(text, "~") || !strcasecmp(text, "null")) ? "" : text);
}

static json_t *read_alias(struct reader *reader)
{
	const char *name = (const char *)reader->event.data.alias.anchor;
	json_t *anchor = json_object_get(reader->anchors, name);

	if (!anchor)
		(void)fail("the alias '*%.80s' follows no anchor of that name", name);
	if (!anchor || count_nodes(reader, json_integer_value(json_array_get(anchor, 1))))
		return NULL;
	return json_array_get(anchor, 0);
}

/* Dropping a tag would make `!env SEED` the text SEED, and `!secret` no value at all. */
static bool is_foreign(const yaml_char_t *tag)
{
	static const char standard[] = "tag:yaml.org,2002:";

	return tag && tag[1] && strncmp((const char *)tag, standard, strlen(standard)) != 0;
}

static json_t *start_node(const yaml_event_t *event, char **anchor)
{
	const yaml_char_t *name = event->data.scalar.anchor, *tag = event->data.scalar.tag;
	json_t *value;

	if (event->type == YAML_SEQUENCE_START_EVENT) {
		name = event->data.sequence_start.anchor;
		tag = event->data.sequence_start.tag;
		value = json_array();
	} else if (event->type == YAML_MAPPING_START_EVENT) {
		name = event->data.mapping_start.anchor;
		tag = event->data.mapping_start.tag;
		value = json_object();
	} else {
		value = read_scalar(event);
	}
	if (is_foreign(tag)) {
		(void)fail("'%.80s' is an unknown YAML tag; put text that starts with ! in quotes",
			   (const char *)tag);
		json_decref(value);
		return NULL;
	}
	*anchor = name ? xstrdup((const char *)name) : NULL;
	return value;
}

/* The document holds the reference. */
static json_t *read_node(struct reader *reader, size_t line, int depth)
{
	struct document *document = reader->document;
	size_t before = reader->nodes;
	AUTOFREE char *anchor = NULL;
	json_t *value;

	if (reader->event.type == YAML_ALIAS_EVENT)
		return read_alias(reader);
	if (depth > MAX_DEPTH) {
		(void)fail("values are nested more than %d deep", MAX_DEPTH);
		return NULL;
	}
	value = start_node(&reader->event, &anchor);
	if (!value)
		return NULL;
	*APPEND(document->places, document->place_count) = (struct document_place){ value, line };
	/* Long text is work too. */
	if (count_nodes(reader, 1 + json_string_length(value) / 64) ||
	    (json_is_array(value) && read_sequence(reader, value, depth + 1)) ||
	    (json_is_object(value) && read_mapping(reader, value, depth + 1)))
		return NULL;
	if (anchor)
		json_object_set_new(reader->anchors, anchor,
				    json_pack("[OI]", value, (json_int_t)(reader->nodes - before)));
	return value;
}

/* A stray "---" makes an empty document, which is harmless. A second full one is not. */
static int read_stream(struct reader *reader)
{
	while (!next(reader)) {
		size_t line = event_line(reader);
		json_t *root;

		if (reader->event.type == YAML_STREAM_END_EVENT)
			return 0;
		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		root = next(reader) ? NULL : read_node(reader, event_line(reader), 0);
		if (!root)
			return -1;
		if (json_is_string(root) && !json_string_length(root))
			continue;
		reader->document->error_line = line;
		if (reader->document->root)
			return fail("a second YAML document starts here; put everything in one");
		reader->document->root = root;
	}
	return -1;
}

int document_parse(struct document *document, const char *text, size_t size)
{
	struct reader reader = {
		.document = document, .anchors = json_object(), .text = text, .size = size
	};
	int result;

	*document = (struct document){};
	yaml_parser_initialize(&reader.parser);
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, size);
	result = read_stream(&reader);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	json_decref(reader.anchors);
	return result;
}

void document_free(struct document *document)
{
	for (size_t i = document->place_count; i-- > 0;)
		json_decref(document->places[i].value);
	free(document->places);
}

size_t document_line(const struct document *document, const json_t *value)
{
	for (size_t i = document->place_count; i-- > 0;)
		if (document->places[i].value == value)
			return document->places[i].line;
	return 0;
}
