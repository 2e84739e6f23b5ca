// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>
#include "cli/live.h"
#include "kernel/survey.h"
#include "state/service.h"

enum { BAR_WIDTH = 20, HEADING_LINES = 4, SHORTEST_MS = 10 };

struct rate {
	double packets, bits;
};

struct backend_row {
	struct slotlb_ip address;
	char name[NAME_SIZE];
	enum backend_state state;
	struct slotlb_counter total;
	struct rate rate;
};

struct service_row {
	char name[NAME_SIZE];
	uint32_t moving;
	struct backend_row *backends; /* by address, until they are shown */
	size_t count;
	struct rate rate;
};

struct reading {
	int64_t taken_ms;
	struct service_row *services; /* by name */
	size_t count;
	uint64_t drops;
	double drop_rate;
	struct rate rate;
	struct census *census;
};

static void reading_free(struct reading *reading)
{
	for (size_t i = 0; i < reading->count; i++)
		free(reading->services[i].backends);
	free(reading->services);
}

static int read_service(struct live *live, void *context)
{
	struct reading *reading = context;
	AUTO_SURVEY struct survey survey = {};
	struct service_row *service;

	if (survey_take(&survey, live, reading->census))
		return -1;
	service = APPEND(reading->services, reading->count);
	memcpy(service->name, live->notes->name, sizeof(service->name));
	service->moving = survey.moving;
	service->backends = xcalloc(live->notes->id_count, sizeof(*service->backends));
	for (uint32_t id = 1; id < live->notes->id_count; id++) {
		struct backend_row *row = &service->backends[service->count];

		*row = (struct backend_row){ .address = live->backends[id].address,
					     .state = survey.backends[id].state,
					     .total = survey.backends[id].traffic };
		memcpy(row->name, live->backends[id].name, sizeof(row->name));
		service->count += row->state != BACKEND_ABSENT;
	}
	qsort(service->backends, service->count, sizeof(*service->backends), ip_order);
	return 0;
}

/* The director is opened each time, since the program may have been loaded anew. */
static int take_reading(const struct call *call, struct reading *reading)
{
	AUTO_DIRECTOR struct director *director = cli_director(call);
	AUTO_CENSUS struct census *census = director ? census_new(director) : NULL;
	uint64_t outcomes[SLOTLB_OUTCOME_COUNT];

	*reading = (struct reading){ .taken_ms = monotonic_ms(), .census = census };
	if (!director || director_outcomes(director, outcomes))
		return -1;
	for (int outcome = SLOTLB_FIRST_DROP; outcome < SLOTLB_OUTCOME_COUNT; outcome++)
		reading->drops += outcomes[outcome];
	return for_each_live(director, call->arg_count ? call->args[0] : NULL, read_service,
			     reading);
}

/* A counter that went back has started again. */
static double per_second(uint64_t now, uint64_t before, int64_t ms)
{
	return (double)(now >= before ? now - before : now) * 1000 / (double)ms;
}

static void add_rate(struct rate *sum, struct rate part)
{
	sum->packets += part.packets;
	sum->bits += part.bits;
}

static void rate_service(struct service_row *service, const struct service_row *old, int64_t ms)
{
	for (size_t i = 0; i < service->count; i++) {
		struct backend_row *row = &service->backends[i];
		const struct backend_row *then =
			old ? bsearch(row, old->backends, old->count, sizeof(*row), ip_order) :
			      NULL;
		/* One that was removed and added again may still have its old counts. */
		struct slotlb_counter before = (then ?: row)->total;

		row->rate.packets = per_second(row->total.packets, before.packets, ms);
		row->rate.bits = 8 * per_second(row->total.bytes, before.bytes, ms);
		add_rate(&service->rate, row->rate);
	}
}

static void rate_all(struct reading *now, const struct reading *old)
{
	int64_t ms = MAX(now->taken_ms - old->taken_ms, 1);
	size_t at = 0;

	now->drop_rate = per_second(now->drops, old->drops, ms);
	for (size_t i = 0; i < now->count; i++) {
		struct service_row *service = &now->services[i];

		while (at < old->count && strcmp(old->services[at].name, service->name) < 0)
			at++;
		rate_service(service,
			     at < old->count && !strcmp(old->services[at].name, service->name) ?
				     &old->services[at] :
				     NULL,
			     ms);
		add_rate(&now->rate, service->rate);
	}
}

static json_t *with_rate(json_t *object, struct rate rate)
{
	json_object_set_new(object, "packets_per_second", json_real(rate.packets));
	json_object_set_new(object, "bits_per_second", json_real(rate.bits));
	return object;
}

static json_t *service_json(const struct service_row *service)
{
	json_t *backends = json_array();

	for (const struct backend_row *row = service->backends;
	     row < service->backends + service->count; row++)
		json_array_append_new(
			backends,
			with_rate(json_pack("{ss ss* ss}", "address", ip_text(&row->address).s,
					    "name", row->name[0] ? row->name : NULL, "state",
					    backend_state_names[row->state]),
				  row->rate));
	return with_rate(json_pack("{ss si so}", "name", service->name, "moving_slots",
				   service->moving, "backends", backends),
			 service->rate);
}

static void print_line_of_json(const struct reading *reading)
{
	json_auto_t *root = json_pack("{sI sf s[]}", "time_ms", (json_int_t)wall_ms(),
				      "drops_per_second", reading->drop_rate, "services");

	for (size_t i = 0; i < reading->count; i++)
		json_array_append_new(json_object_get(root, "services"),
				      service_json(&reading->services[i]));
	json_dumpf(root, stdout, JSON_REAL_PRECISION(6));
	putchar('\n');
}

static int busier(struct rate a, struct rate b)
{
	return (a.packets < b.packets) - (a.packets > b.packets);
}

static int busier_service(const void *left, const void *right)
{
	const struct service_row *a = left, *b = right;

	return busier(a->rate, b->rate) ?: strcmp(a->name, b->name);
}

static int busier_backend(const void *left, const void *right)
{
	const struct backend_row *a = left, *b = right;

	return busier(a->rate, b->rate) ?: ip_compare(&a->address, &b->address);
}

static void add_rate_cells(struct grid *grid, struct rate rate, struct rate whole)
{
	double share = whole.packets > 0 ? rate.packets / whole.packets : 0;

	grid_cell(grid, PLAIN, "%s", scaled_text(rate.packets).s);
	grid_cell(grid, PLAIN, "%s", scaled_text(rate.bits).s);
	grid_cell(grid, PLAIN, "%.1f%%", 100 * share);
	grid_cell(grid, CYAN, "%s", bar_text(share, BAR_WIDTH).s);
}

static void add_backends(struct grid *grid, const struct service_row *service, size_t count)
{
	AUTOFREE struct backend_row *rows =
		xmemdup(service->backends, service->count * sizeof(*rows));

	qsort(rows, service->count, sizeof(*rows), busier_backend);
	for (const struct backend_row *row = rows; row < rows + count; row++) {
		grid_cell(grid, PLAIN, "  %s%s%s", ip_text(&row->address).s,
			  row->name[0] ? " " : "", row->name);
		grid_cell(grid, row->state == BACKEND_UP ? GREEN : YELLOW, "%s",
			  backend_state_names[row->state]);
		add_rate_cells(grid, row->rate, service->rate);
	}
}

static size_t lines_on_screen(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row)
		return SIZE_MAX;
	return MAX(size.ws_row - HEADING_LINES, 1);
}

/* Deals @spare lines to the services in turn, so what one does not need goes to the others. */
static size_t *deal_lines(const struct service_row *services, size_t count, size_t spare)
{
	size_t *lines = xcalloc(count, sizeof(*lines)), before;

	do {
		before = spare;
		for (size_t i = 0; i < count && spare; i++) {
			if (lines[i] == services[i].count)
				continue;
			lines[i]++;
			spare--;
		}
	} while (spare < before);
	return lines;
}

/* The busiest services get a line each, and share what is left among their busiest backends. */
static void print_screen(const struct reading *reading)
{
	AUTOFREE struct service_row *rows =
		xmemdup(reading->services, reading->count * sizeof(*rows));
	struct grid *grid = grid_new("SERVICE\tSTATE\t>PACKETS/S\t>BITS/S\t>SHARE\t");
	size_t room = lines_on_screen(), shown = MIN(reading->count, room);
	AUTOFREE size_t *lines = NULL;

	qsort(rows, reading->count, sizeof(*rows), busier_service);
	lines = deal_lines(rows, shown, room - shown);
	printf("%s%s packets/s, %s bits/s, %s drops/s\n\n",
	       isatty(STDOUT_FILENO) ? "\033[H\033[J" : "", scaled_text(reading->rate.packets).s,
	       scaled_text(reading->rate.bits).s, scaled_text(reading->drop_rate).s);
	for (size_t i = 0; i < shown; i++) {
		grid_cell(grid, BOLD, "%s", rows[i].name);
		grid_cell(grid, DIM, rows[i].moving ? "%u moving" : "%.0u", rows[i].moving);
		add_rate_cells(grid, rows[i].rate, reading->rate);
		add_backends(grid, &rows[i], lines[i]);
	}
	grid_print(grid, "");
	if (!isatty(STDOUT_FILENO))
		putchar('\n');
}

static int run_top(const struct call *call)
{
	/* A script that gave no count would wait for ever. */
	uint64_t count = isatty(STDOUT_FILENO) ? UINT64_MAX : 1;
	CLEANUP(reading_free) struct reading old = {};
	int64_t ms = 1000;

	if (cli_duration(call, "interval", &ms) || cli_number(call, "count", 1, UINT64_MAX, &count))
		return cli_usage(call);
	if (ms < SHORTEST_MS)
		return fail_usage(call, "--interval: '%s' is under %d ms",
				  cli_value(call, "interval"), SHORTEST_MS);
	if (take_reading(call, &old))
		return -1;
	while (count-- && !fflush(stdout)) {
		CLEANUP(reading_free) struct reading before = old;

		nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
		if (take_reading(call, &old))
			return -1;
		rate_all(&old, &before);
		(call->json ? print_line_of_json : print_screen)(&old);
	}
	return 0;
}

static const struct cli_option top_options[] = {
	{ "interval", "DURATION", "The time between updates (1s)", 0 },
	{ "count", "N", "Stop after this many; unless on a terminal, 1 by default", 'n' },
	{},
};

COMMAND(top, .name = "top", .arguments = "[SERVICE]",
	.summary = "Show live rates by service and backend", .group = GROUP_INSPECT, .order = 1,
	.max_args = 1, .options = top_options, .run = run_top);
