// SPDX-License-Identifier: GPL-2.0
#include "cli/output.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct cell {
	char *text;
	int width;
	enum colour colour;
};

struct grid {
	struct cell *cells;
	size_t cell_count, columns;
	int width[GRID_MAX_COLUMNS];
	bool right[GRID_MAX_COLUMNS];
};

static bool to_terminal(void)
{
	static int known = -1;

	if (known < 0)
		known = isatty(STDOUT_FILENO);
	return known;
}

int print_json(json_t *value)
{
	size_t layout = to_terminal() ? JSON_INDENT(2) : 0;
	AUTOFREE char *text = json_dumps(value, layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

	json_decref(value);
	if (!text)
		return fail("cannot write the result as JSON");
	puts(text);
	return 0;
}

const char *colour(enum colour which)
{
	static const char *const escapes[] = {
		[PLAIN] = "\033[0m", [BOLD] = "\033[1m",   [DIM] = "\033[2m",
		[RED] = "\033[31m",  [GREEN] = "\033[32m", [YELLOW] = "\033[33m",
		[CYAN] = "\033[36m",
	};
	const char *off = to_terminal() ? getenv("NO_COLOR") : "1";

	return off && *off ? "" : escapes[which];
}

struct bar_text bar_text(double fraction, unsigned int width)
{
	long columns = MIN(width, BAR_MAX_WIDTH);
	long filled = fraction > 0 ? MAX(lround(MIN(fraction, 1) * (double)columns), 1) : 0;
	struct bar_text bar = {};
	char *end = bar.s;

	for (long i = 0; i < columns; i++)
		end = stpcpy(end, i < filled ? "█" : "░");
	return bar;
}

struct unit_text scaled_text(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct unit_text text;
	size_t i = 0;

	for (; value >= 999.5 && i + 1 < ARRAY_SIZE(prefixes); i++)
		value /= 1000;
	snprintf(text.s, sizeof(text.s), "%.3g%s", value, prefixes[i]);
	return text;
}

struct grid *grid_new(const char *titles)
{
	struct grid *grid = xcalloc(1, sizeof(*grid));
	AUTOFREE char *copy = xstrdup(titles);

	for (char *rest = copy, *title; (title = strsep(&rest, "\t"));) {
		assert(grid->columns < GRID_MAX_COLUMNS);
		grid->right[grid->columns++] = *title == '>';
		grid_cell(grid, DIM, "%s", title + (*title == '>'));
	}
	return grid;
}

void grid_cell(struct grid *grid, enum colour which, const char *format, ...)
{
	int *widest = &grid->width[grid->cell_count % grid->columns];
	struct cell *cell = APPEND(grid->cells, grid->cell_count);
	va_list args;

	va_start(args, format);
	if (vasprintf(&cell->text, format, args) < 0)
		cell->text = xstrdup("?");
	va_end(args);
	cell->colour = which;
	for (unsigned char *c = (unsigned char *)cell->text; *c; c++) {
		/* A cell may hold a user's text, which must not drive the terminal. */
		if (iscntrl(*c))
			*c = '?';
		cell->width += (*c & 0xc0) != 0x80;
	}
	*widest = MAX(*widest, cell->width);
}

/* Padding is owed until some text follows it, so that no line ends in spaces. */
static void print_row(const struct grid *grid, const struct cell *cells, size_t count)
{
	int owed = 0;

	for (size_t i = 0; i < count; i++) {
		const struct cell *cell = &cells[i];
		int padding = grid->width[i] - cell->width;

		owed += grid->right[i] ? padding : 0;
		if (*cell->text) {
			printf("%*s%s%s%s", owed, "", cell->colour ? colour(cell->colour) : "",
			       cell->text, cell->colour ? colour(PLAIN) : "");
			owed = 0;
		}
		owed += 2 + (grid->right[i] ? 0 : padding);
	}
	putchar('\n');
}

void grid_print(struct grid *grid, const char *indent)
{
	for (size_t i = 0; i < grid->cell_count; i += grid->columns) {
		fputs(indent, stdout);
		print_row(grid, &grid->cells[i], MIN(grid->columns, grid->cell_count - i));
	}
	for (size_t i = 0; i < grid->cell_count; i++)
		free(grid->cells[i].text);
	free(grid->cells);
	free(grid);
}
