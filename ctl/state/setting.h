/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A setting is declared once, in a table, and is then a YAML key, a flag, a part of the export and
 * a part of the stored form. All four reach it as a JSON tree. In a tree from YAML or from flags
 * every scalar is a string, and the empty string stands for a value that was left out.
 */
#ifndef SLOTLB_STATE_SETTING_H
#define SLOTLB_STATE_SETTING_H

#include <jansson.h>
#include "state/service.h"

enum form {
	FORM_CONFIG, /* what users write */
	FORM_STORED, /* that, and what commands and the passing of time add to it */
};

/* A table of these ends with an empty one. They are parsed and printed in the table's order. */
struct setting {
	const char *key;
	const char *value; /* what the help calls the flag's argument; NULL if there is no flag */
	const char *help;
	/* Not called for a value that is left out. The caller adds key and line to errors. */
	int (*parse)(void *target, const json_t *value);
	/* A new reference that parse() reads back, or NULL while the setting has its default. */
	json_t *(*format)(const void *target);
	bool list;	  /* its flag may be repeated */
	bool verbatim;	  /* its flag is free text, and never YAML */
	bool stored_only; /* not in FORM_CONFIG */
};

/* What a feature adds to services. Every member is optional. */
struct service_part {
	const struct setting *settings;		/* their target is the struct service */
	const struct setting *backend_settings; /* their target is a struct backend */
	/* After the settings are parsed, before the backends are: fills in defaults. */
	int (*complete)(struct service *service);
	/* `apply` is replacing @stored with @service: keep what the file does not speak of. */
	int (*carry)(struct service *service, const struct service *stored);
	/* After each edit, before validation. @before is NULL for a new service. Not for files. */
	int (*settle)(struct service *service, const struct service *before);
	/* After settle() and validation, only if the service differs from @before. */
	void (*changed)(struct service *service, const struct service *before);
	/* For files and edits. What is already stored is not validated again. */
	int (*validate)(const struct service *service);
	/* These also see a service or a backend whose parsing failed halfway. */
	void (*release)(struct service *service);
	void (*release_backend)(struct backend *backend);
};

extern const struct service_part core_part, timeouts_part, shard_part, check_part;
extern const struct setting core_backend_settings[];
/* Ended by NULL. */
extern const struct service_part *const service_parts[];

/* @tables ends with NULL. Keys that no table has are refused. */
int settings_parse(const struct setting *const *tables, void *target, const json_t *mapping,
		   enum form form);
json_t *settings_format(const struct setting *const *tables, const void *target, enum form form);
/* The `parse` of a key that the caller reads itself. */
int setting_skip(void *target, const json_t *value);

/* The text of a scalar, valid until the next call. */
const char *value_text(const json_t *value);
/* A copy of that text, if it can go back into YAML and JSON. */
char *value_copy(const json_t *value);
bool value_is_absent(const json_t *value);
int value_number(const json_t *value, uint64_t min, uint64_t max, uint64_t *number);
int value_count(const json_t *value, uint32_t min, uint32_t max, uint32_t *count);
int value_duration(const json_t *value, int64_t *ms);
int value_bool(const json_t *value, bool *flag);
/* Returns the index in @names, which ends with NULL, whatever the case; or fails. */
int value_choice(const json_t *value, const char *const *names);
/* Calls @each for every item of a list, or for @value itself if it is not one. */
int value_each(const json_t *value, int (*each)(void *target, const json_t *item), void *target);
/* The same for words, which a scalar may also hold several of, between commas or spaces. */
int value_each_word(const json_t *value, int (*each)(void *target, const char *word), void *target);

/* Marks where the current failure lies, unless a value inside it is marked. Returns -1. */
int value_blame(const json_t *value);
/* Returns the marked value and clears the mark. */
const json_t *value_take_blame(void);

#endif
