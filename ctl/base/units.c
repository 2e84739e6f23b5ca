// SPDX-License-Identifier: LGPL-2.1
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

enum { DAY_MS = 24 * 60 * 60 * 1000, MAX_DAYS = 3650 };

/* Largest first, for printing. */
static const struct unit {
	const char *name;
	int64_t ms;
} units[] = { { "d", DAY_MS }, { "h", DAY_MS / 24 }, { "m", 60000 }, { "s", 1000 }, { "ms", 1 } };

int number_parse(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	bool hex = !strncasecmp(text, "0x", 2);
	unsigned long long number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, hex ? 16 : 10);
	/* Some tools write every number in JSON as 2.0. */
	if (!hex && end[0] == '.' && end[1] == '0')
		end += 1 + strspn(end + 1, "0");
	/* strtoull() alone would take white space, and wrap a negative number around. */
	if (!isdigit((unsigned char)*text) || *end || errno || number < min || number > max)
		return fail("'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, min,
			    max);
	*value = number;
	return 0;
}

static const struct unit *unit_find(const char *text, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strlen(units[i].name) == length && !strncasecmp(text, units[i].name, length))
			return &units[i];
	return NULL;
}

/* Reads 30 or 1.5, whatever the locale, and moves past it. Negative if there is no number. */
static double take_decimal(const char **text)
{
	size_t whole = strspn(*text, DIGITS);
	size_t fraction = (*text)[whole] == '.' ? strspn(*text + whole + 1, DIGITS) : 0;
	const char *end = *text + whole + (fraction ? fraction + 1 : 0);
	double value = 0;

	if (!whole || fraction > 9)
		return -1;
	for (; *text < end; ++*text)
		if (**text != '.')
			value = 10 * value + (**text - '0');
	return value / pow(10, fraction);
}

int duration_parse(const char *text, int64_t *ms)
{
	const char *next = text;
	double total = 0;

	do {
		bool first = next == text;
		double count = take_decimal(&next);
		const struct unit *unit;
		size_t length;

		next += strspn(next, " ");
		length = strcspn(next, DIGITS " ");
		unit = first && !*next ? unit_find("s", 1) : unit_find(next, length);
		if (count < 0 || !unit)
			return fail("'%s' is not a duration, such as 500ms, 30s, 5m or 1h30m",
				    text);
		total += count * (double)unit->ms;
		next += length + strspn(next + length, " ");
	} while (*next);

	if (total > (double)MAX_DAYS * DAY_MS)
		return fail("'%s' is longer than the limit of %d days", text, MAX_DAYS);
	/* Zero often means "off", so nothing else may round to it. */
	if (total > 0 && total < 1)
		return fail("'%s' is shorter than a millisecond", text);
	*ms = llround(total);
	return 0;
}

struct unit_text duration_text(int64_t ms)
{
	struct unit_text text = { "0s" };
	size_t length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (ms < units[i].ms)
			continue;
		length += snprintf(text.s + length, sizeof(text.s) - length, "%" PRId64 "%s",
				   ms / units[i].ms, units[i].name);
		ms %= units[i].ms;
	}
	return text;
}
