// SPDX-License-Identifier: LGPL-2.1
/* From a tree to libyaml's events. */
#include <stdlib.h>
#include <strings.h>
#include <yaml.h>
#include "state/document.h"
#include "state/setting.h"

/* Whether another reader of YAML might take the text for a null, a boolean or a number. */
static bool needs_quotes(const char *text)
{
	static const char *const words[] = {
		"~", "null", "true", "false", "yes", "no", "on", "off"
	};
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(text, words[i]))
			return true;
	(void)strtod(text, &end);
	return !*end || !text[strspn(text, "0123456789:-_")];
}

static bool emit_scalar(yaml_emitter_t *emitter, const char *text, bool is_text)
{
	bool quote = is_text && needs_quotes(text);
	yaml_event_t event;

	return yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text, -1, 1, 1,
					    quote ? YAML_SINGLE_QUOTED_SCALAR_STYLE :
						    YAML_ANY_SCALAR_STYLE) &&
	       yaml_emitter_emit(emitter, &event);
}

static bool emit(yaml_emitter_t *emitter, const json_t *value);

static bool emit_sequence(yaml_emitter_t *emitter, const json_t *list)
{
	const json_t *item;
	yaml_event_t event;
	size_t i;

	yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE);
	if (!yaml_emitter_emit(emitter, &event))
		return false;
	json_array_foreach(list, i, item)
		if (!emit(emitter, item))
			return false;
	return yaml_sequence_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit_mapping(yaml_emitter_t *emitter, const json_t *mapping)
{
	const json_t *value;
	yaml_event_t event;
	const char *key;

	yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE);
	if (!yaml_emitter_emit(emitter, &event))
		return false;
	json_object_foreach((json_t *)mapping, key, value)
		if (!emit_scalar(emitter, key, true) || !emit(emitter, value))
			return false;
	return yaml_mapping_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit(yaml_emitter_t *emitter, const json_t *value)
{
	if (json_is_array(value))
		return emit_sequence(emitter, value);
	if (json_is_object(value))
		return emit_mapping(emitter, value);
	return emit_scalar(emitter, json_is_null(value) ? "null" : value_text(value),
			   json_is_string(value));
}

int document_write(const json_t *root, FILE *out)
{
	CLEANUP(yaml_emitter_delete) yaml_emitter_t emitter;
	yaml_event_t event;

	yaml_emitter_initialize(&emitter);
	yaml_emitter_set_output_file(&emitter, out);
	yaml_emitter_set_unicode(&emitter, 1);
	yaml_emitter_set_width(&emitter, -1);
	if (yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
	    yaml_emitter_emit(&emitter, &event) &&
	    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
	    yaml_emitter_emit(&emitter, &event) && emit(&emitter, root) &&
	    yaml_document_end_event_initialize(&event, 1) && yaml_emitter_emit(&emitter, &event) &&
	    yaml_emitter_flush(&emitter))
		return 0;
	return fail("cannot write YAML: %s", emitter.problem ? emitter.problem : "bad text");
}
