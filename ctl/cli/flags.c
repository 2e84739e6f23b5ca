// SPDX-License-Identifier: GPL-2.0
#include "cli/flags.h"

#include <stdlib.h>
#include "state/document.h"

const struct cli_option *flags_declare(const struct setting *const *tables)
{
	static struct cli_option *options;
	size_t count = 0;

	for (; *tables; tables++)
		for (const struct setting *setting = *tables; setting->key; setting++)
			if (setting->value)
				*APPEND(options, count) =
					(struct cli_option){ setting->key, setting->value,
							     setting->help, 0 };
	(void)APPEND(options, count);
	return options;
}

/* {...} and [...] are YAML, for settings that have parts. An IPv6 address goes on after its ]. */
static json_t *flag_value(const struct setting *setting, const char *text)
{
	CLEANUP(document_free) struct document document = {};
	size_t length = strlen(text);

	if (setting->verbatim || (*text != '{' && (*text != '[' || text[length - 1] != ']')))
		return json_string_nocheck(text);
	return document_parse(&document, text, length) ? NULL : json_incref(document.root);
}

static int read_flag(const struct call *call, const struct setting *setting, json_t *mapping)
{
	json_auto_t *values = json_array();
	size_t count;

	for (size_t i = 0; i < call->option_count; i++) {
		const struct given_option *option = &call->options[i];

		if (!strcmp(option->name, setting->key) &&
		    json_array_append_new(values, flag_value(setting, option->value)))
			return fail_within("--%s '%s'", option->name, option->value);
	}
	count = json_array_size(values);
	if (count)
		json_object_set(mapping, setting->key,
				setting->list && count > 1 ? values :
							     json_array_get(values, count - 1));
	return 0;
}

json_t *flags_read(const struct call *call, const struct setting *const *tables)
{
	json_auto_t *mapping = json_object();

	for (; *tables; tables++)
		for (const struct setting *setting = *tables; setting->key; setting++)
			if (setting->value && read_flag(call, setting, mapping))
				return NULL;
	return json_incref(mapping);
}
