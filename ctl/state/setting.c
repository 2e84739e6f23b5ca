// SPDX-License-Identifier: LGPL-2.1
#include "state/setting.h"

#include <stdlib.h>
#include <strings.h>
#include "base/units.h"

static thread_local const json_t *blamed;

int value_blame(const json_t *value)
{
	if (!blamed)
		blamed = value;
	return -1;
}

const json_t *value_take_blame(void)
{
	const json_t *value = blamed;

	blamed = NULL;
	return value;
}

const char *value_text(const json_t *value)
{
	static thread_local struct unit_text number;

	if (json_is_string(value))
		return json_string_value(value);
	if (json_is_boolean(value))
		return json_is_true(value) ? "true" : "false";
	if (json_is_integer(value)) {
		snprintf(number.s, sizeof(number.s), "%lld", json_integer_value(value));
		return number.s;
	}
	if (json_is_real(value)) {
		snprintf(number.s, sizeof(number.s), "%.17g", json_real_value(value));
		return number.s;
	}
	(void)fail("expected a single value, not %s",
		   json_is_array(value) ? "a list" : "a mapping");
	return NULL;
}

char *value_copy(const json_t *value)
{
	const char *text = value_text(value);
	json_auto_t *valid = json_string(text);

	if (text && !valid)
		(void)fail("'%.80s' is not UTF-8", text);
	return valid ? xstrdup(text) : NULL;
}

bool value_is_absent(const json_t *value)
{
	return !value || json_is_null(value) ||
	       (json_is_string(value) && !json_string_length(value));
}

int value_number(const json_t *value, uint64_t min, uint64_t max, uint64_t *number)
{
	const char *text = value_text(value);

	return text ? number_parse(text, min, max, number) : -1;
}

int value_count(const json_t *value, uint32_t min, uint32_t max, uint32_t *count)
{
	uint64_t number;

	if (value_number(value, min, max, &number))
		return -1;
	*count = number;
	return 0;
}

int value_duration(const json_t *value, int64_t *ms)
{
	const char *text = value_text(value);

	return text ? duration_parse(text, ms) : -1;
}

int value_bool(const json_t *value, bool *flag)
{
	static const char *const words[] = { "true", "false", "yes", "no", "on", "off", NULL };
	int index = value_choice(value, words);

	if (index < 0)
		return -1;
	*flag = index % 2 == 0;
	return 0;
}

static void list_add(char **list, const char *word)
{
	AUTOFREE char *old = *list;

	*list = old ? xasprintf("%s, %s", old, word) : xstrdup(word);
}

int value_choice(const json_t *value, const char *const *names)
{
	const char *text = value_text(value);
	AUTOFREE char *choices = NULL;

	if (!text)
		return -1;
	for (int i = 0; names[i]; i++)
		if (!strcasecmp(text, names[i]))
			return i;
	for (int i = 0; names[i]; i++)
		list_add(&choices, names[i]);
	return fail("'%s' is not one of %s", text, choices);
}

int value_each(const json_t *value, int (*each)(void *target, const json_t *item), void *target)
{
	const json_t *item;
	size_t i;

	if (!json_is_array(value))
		return each(target, value) ? value_blame(value) : 0;
	json_array_foreach(value, i, item)
		if (each(target, item))
			return value_blame(item);
	return 0;
}

struct word_reader {
	int (*each)(void *target, const char *word);
	void *target;
};

static int read_words(void *context, const json_t *item)
{
	const struct word_reader *reader = context;
	const char *text = value_text(item);
	AUTOFREE char *copy = text ? xstrdup(text) : NULL;

	for (char *rest = copy, *word; (word = strsep(&rest, ", \t\n"));)
		if (*word && reader->each(reader->target, word))
			return -1;
	return text ? 0 : -1;
}

int value_each_word(const json_t *value, int (*each)(void *target, const char *word), void *target)
{
	return value_each(value, read_words, &(struct word_reader){ each, target });
}

int setting_skip(void *target UNUSED, const json_t *value UNUSED)
{
	return 0;
}

static bool in_form(const struct setting *setting, enum form form)
{
	return form == FORM_STORED || !setting->stored_only;
}

static int check_key(const struct setting *const *tables, const char *key, enum form form)
{
	AUTOFREE char *known = NULL;

	for (; *tables; tables++) {
		for (const struct setting *setting = *tables; setting->key; setting++) {
			if (!in_form(setting, form))
				continue;
			if (!strcmp(setting->key, key))
				return 0;
			list_add(&known, setting->key);
		}
	}
	return fail("unknown key '%.80s'; the keys here are %s", key, known);
}

/* Counting first keeps the search for the stray key off the path of a good mapping. */
static int check_keys(const struct setting *const *tables, const json_t *mapping, enum form form)
{
	size_t unknown = json_object_size(mapping);
	const json_t *value;
	const char *key;

	for (size_t i = 0; tables[i]; i++)
		for (const struct setting *setting = tables[i]; unknown && setting->key; setting++)
			unknown -= in_form(setting, form) && json_object_get(mapping, setting->key);
	if (!unknown)
		return 0;
	json_object_foreach((json_t *)mapping, key, value)
		if (check_key(tables, key, form))
			return value_blame(value);
	return 0;
}

int settings_parse(const struct setting *const *tables, void *target, const json_t *mapping,
		   enum form form)
{
	if (json_is_array(mapping))
		return fail("expected keys with values, not a list");
	if (!json_is_object(mapping))
		return fail("expected keys with values, not '%.80s'", value_text(mapping));
	if (check_keys(tables, mapping, form))
		return -1;
	for (; *tables; tables++) {
		for (const struct setting *setting = *tables; setting->key; setting++) {
			const json_t *value = json_object_get(mapping, setting->key);

			if (value_is_absent(value) || !setting->parse(target, value))
				continue;
			value_blame(value);
			return fail_within("%s", setting->key);
		}
	}
	return 0;
}

json_t *settings_format(const struct setting *const *tables, const void *target, enum form form)
{
	json_t *mapping = json_object();

	for (; *tables; tables++) {
		for (const struct setting *setting = *tables; setting->key; setting++) {
			bool wanted = setting->format && in_form(setting, form);
			json_t *value = wanted ? setting->format(target) : NULL;

			if (value)
				json_object_set_new_nocheck(mapping, setting->key, value);
		}
	}
	return mapping;
}
