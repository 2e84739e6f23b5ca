/* SPDX-License-Identifier: GPL-2.0 */
/* Output for people and for scripts. */
#ifndef SLOTLB_CLI_OUTPUT_H
#define SLOTLB_CLI_OUTPUT_H

#include <jansson.h>
#include "base/units.h"

enum { GRID_MAX_COLUMNS = 16, BAR_MAX_WIDTH = 40 };

/* Prints @value and releases it. Fails if it is NULL, as from a json_pack() that failed. */
int print_json(json_t *value);

enum colour { PLAIN, BOLD, DIM, RED, GREEN, YELLOW, CYAN };

/* The escape that starts a colour; "" unless the output is a terminal and NO_COLOR is unset. */
const char *colour(enum colour which);

struct bar_text {
	char s[3 * BAR_MAX_WIDTH + 1];
};

/* @width characters, filled to @fraction (0 to 1). */
struct bar_text bar_text(double fraction, unsigned int width);
/* 950, 12.3k, 4.56M. */
struct unit_text scaled_text(double value);

/* Aligned columns. Titles are separated by tabs; one that starts with '>' is aligned right. */
struct grid *grid_new(const char *titles);
/* Adds the next cell. Rows wrap by themselves. */
void grid_cell(struct grid *grid, enum colour which, const char *format, ...) PRINTF(3, 4);
/* Prints the grid, each line after @indent, and frees it. */
void grid_print(struct grid *grid, const char *indent);

#endif
