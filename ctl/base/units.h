/* SPDX-License-Identifier: LGPL-2.1 */
/* Numbers and durations as users write them. */
#ifndef SLOTLB_BASE_UNITS_H
#define SLOTLB_BASE_UNITS_H

#include "base/util.h"

/* For strspn(), which unlike isalnum() does not depend on the locale. */
#define ALNUM "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

struct unit_text {
	char s[32];
};

int number_parse(const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* 500ms, 30s, 5m, 1h30m, 2d; a bare number is seconds. */
int duration_parse(const char *text, int64_t *ms);
/* Exact: duration_parse() reads it back. */
struct unit_text duration_text(int64_t ms);

#endif
