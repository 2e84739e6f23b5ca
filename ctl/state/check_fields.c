// SPDX-License-Identifier: LGPL-2.1
#include <arpa/nameser.h>
#include <ctype.h>
#include <stdlib.h>
#include "base/units.h"
#include "state/check_codec.h"

enum { MAX_TEXT = 1024, MAX_WORDS = 256, MAX_STREAK = 1000, LONGEST_MS = 24 * 3600 * 1000 };

const char *const check_kind_names[] = { "tcp", "http", "https", "dns", "exec", "none", NULL };

/* A failure is seen within three intervals and a timeout, which leaves room for a second SYN. */
const struct check check_defaults = {
	.holders = 1,
	.kind = CHECK_NONE,
	.rise = 2,
	.fall = 3,
	.interval_ms = 2000,
	.timeout_ms = 1500,
	.hold_down_ms = 300000,
};

static const char *const target_names[] = { "service", "backend", NULL };
static const char *const record_names[] = { "A",   "AAAA", "NS",  "SOA",   "MX",
					    "TXT", "SRV",  "PTR", "CNAME", NULL };
static const uint16_t record_types[] = { ns_t_a,   ns_t_aaaa, ns_t_ns,	ns_t_soa,  ns_t_mx,
					 ns_t_txt, ns_t_srv,  ns_t_ptr, ns_t_cname };

static int read_text(const json_t *value, int (*vet)(const char *text), char **field)
{
	const char *text = value_text(value);

	if (!text)
		return -1;
	if (strlen(text) > MAX_TEXT)
		return fail("'%.40s...' is longer than %d bytes", text, MAX_TEXT);
	if (vet && vet(text))
		return -1;
	*field = xstrdup(text);
	return 0;
}

static int read_count(const json_t *value, uint32_t max, uint32_t *field)
{
	return value_count(value, 1, max, field);
}

static int read_period(const json_t *value, int64_t min, int64_t *field)
{
	if (value_duration(value, field))
		return -1;
	if (*field < min || *field > LONGEST_MS)
		return fail("'%s' is not between %s and a day", value_text(value),
			    duration_text(min).s);
	return 0;
}

/* A path and a host go into a request as they are, so neither may end its line. */
static int vet_path(const char *path)
{
	if (*path != '/')
		return fail("'%s' does not start with /", path);
	for (const unsigned char *c = (const unsigned char *)path; *c; c++)
		if (*c > '~' || !isgraph(*c) || *c == '#')
			return fail("'%s' has a character that a URL writes as %%%02X", path, *c);
	return 0;
}

static int vet_name(const char *name)
{
	size_t label = 0;

	for (const char *c = name; *c; c++) {
		bool empty = *c == '.' && !label && strcmp(name, ".") != 0;

		label = *c == '.' ? 0 : label + 1;
		if (empty || label > NS_MAXLABEL || c - name >= NS_MAXCDNAME - 2 ||
		    !(isalnum((unsigned char)*c) || strchr("-_.", *c)))
			return fail("'%s' is not a host name", name);
	}
	return 0;
}

static int vet_host(const char *host)
{
	struct slotlb_ip ip;

	return ip_parse(host, &ip) ? vet_name(host) : 0;
}

static int vet_file(const char *path)
{
	return *path == '/' ? 0 : fail("'%s' is not an absolute path", path);
}

#define FIELD(field, read, limit, write)                                      \
	static int parse_##field(void *check, const json_t *value)            \
	{                                                                     \
		return read(value, limit, &((struct check *)check)->field);   \
	}                                                                     \
	static json_t *format_##field(const void *target)                     \
	{                                                                     \
		const struct check *check = target;                           \
		return check->field == check_defaults.field ? NULL : (write); \
	}
#define TEXT(field, vet) FIELD(field, read_text, vet, json_string(check->field))
#define COUNT(field, max) FIELD(field, read_count, max, json_integer(check->field))
#define PERIOD(field, min) \
	FIELD(field, read_period, min, json_string(duration_text(check->field).s))

TEXT(path, vet_path)
TEXT(host, vet_host)
TEXT(body, NULL)
TEXT(ca_file, vet_file)
TEXT(query, vet_name)
COUNT(port, UINT16_MAX)
COUNT(rise, MAX_STREAK)
COUNT(fall, MAX_STREAK)
PERIOD(interval_ms, 10)
PERIOD(timeout_ms, 10)
PERIOD(hold_down_ms, 0)

static int parse_kind(void *check, const json_t *value)
{
	int index = value_choice(value, check_kind_names);

	if (index >= 0)
		((struct check *)check)->kind = index;
	return MIN(index, 0);
}

static json_t *format_kind(const void *check)
{
	return json_string(check_kind_names[((const struct check *)check)->kind]);
}

static int parse_target(void *check, const json_t *value)
{
	int index = value_choice(value, target_names);

	((struct check *)check)->own_address = index > 0;
	return MIN(index, 0);
}

static json_t *format_target(const void *check)
{
	return ((const struct check *)check)->own_address ? json_string("backend") : NULL;
}

static int parse_insecure(void *check, const json_t *value)
{
	return value_bool(value, &((struct check *)check)->insecure);
}

static json_t *format_insecure(const void *check)
{
	return ((const struct check *)check)->insecure ? json_true() : NULL;
}

static int add_status(void *target, const char *word)
{
	AUTOFREE char *copy = xstrdup(word);
	struct check *check = target;
	uint64_t first, last;
	char *end = copy;

	strsep(&end, "-");
	if (number_parse(copy, 100, 599, &first) || number_parse(end ?: copy, first, 599, &last))
		return fail("'%s' is neither a status nor a range such as 200-299", word);
	*APPEND(check->statuses, check->status_count) = (struct status_range){ first, last };
	return 0;
}

static int parse_status(void *check, const json_t *value)
{
	return value_each_word(value, add_status, check);
}

static json_t *format_status(const void *target)
{
	const struct check *check = target;
	json_t *list = check->status_count ? json_array() : NULL;

	for (size_t i = 0; i < check->status_count; i++) {
		struct status_range range = check->statuses[i];

		json_array_append_new(list, range.first == range.last ?
						    json_integer(range.first) :
						    json_sprintf("%u-%u", range.first, range.last));
	}
	return list;
}

static int parse_record(void *check, const json_t *value)
{
	int index = value_choice(value, record_names);

	if (index >= 0)
		((struct check *)check)->record = record_types[index];
	return MIN(index, 0);
}

static json_t *format_record(const void *check)
{
	for (size_t i = 0; i < ARRAY_SIZE(record_types); i++)
		if (record_types[i] == ((const struct check *)check)->record)
			return json_string(record_names[i]);
	return NULL;
}

static int add_word(void *target, const json_t *word)
{
	struct check *check = target;

	if (check->word_count == MAX_WORDS)
		return fail("there are over %d arguments", MAX_WORDS);
	return read_text(word, NULL, APPEND(check->command, check->word_count));
}

static int parse_command(void *check, const json_t *value)
{
	const char *line = json_string_value(value) ?: "";
	int length = (int)strcspn(line, " \t\n");

	/* The arguments may hold a password, and the controller logs this. */
	if (line[length])
		return fail(
			"no shell will split '%.*s ...'; write a list: [PROGRAM, ARGUMENT, ...]",
			length, line);
	return value_each(value, add_word, check);
}

static json_t *format_command(const void *target)
{
	const struct check *check = target;
	json_t *list = check->word_count ? json_array() : NULL;

	for (size_t i = 0; i < check->word_count; i++)
		json_array_append_new(list, json_string(check->command[i]));
	return list;
}

#define KEY(name, field) { .key = name, .parse = parse_##field, .format = format_##field }

const struct setting check_fields[] = {
	KEY("kind", kind),
	{ .key = "url", .parse = setting_skip },
	KEY("port", port),
	KEY("target", target),
	KEY("host", host),
	KEY("path", path),
	KEY("status", status),
	KEY("body", body),
	KEY("ca-file", ca_file),
	KEY("insecure", insecure),
	KEY("query", query),
	KEY("record", record),
	KEY("command", command),
	KEY("interval", interval_ms),
	KEY("timeout", timeout_ms),
	KEY("rise", rise),
	KEY("fall", fall),
	KEY("hold-down", hold_down_ms),
	{},
};
