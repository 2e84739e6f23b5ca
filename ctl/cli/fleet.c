// SPDX-License-Identifier: GPL-2.0
/* fleet: what every director reports, and where they disagree. */
#include <inttypes.h>
#include <stdlib.h>
#include "cli/fleet.h"
#include "cli/output.h"
#include "fleet/rollcall.h"

enum { MAX_LINES = 20 }; /* of one kind of detail */

struct store *cli_shared_store(const struct call *call)
{
	if (call->store)
		return cli_store(call);
	(void)fail(
		"a fleet needs a shared store: give --store etcd://HOST:PORT, or set SLOTLB_STORE");
	return NULL;
}

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static const char *condition(const json_t *report, const struct state *state)
{
	if (rollcall_is_drained(report))
		return "drained";
	if (!rollcall_answers(report))
		return "silent";
	if (*text_of(report, "not_ready"))
		return "not ready";
	return rollcall_has_reached(report, state, state_revision(state)) ? "ready" : "behind";
}

/* Service: digest: the names of the directors that have it. */
static json_t *digests_by_service(json_t *rollcall)
{
	json_t *services = json_object(), *report, *digests;
	const char *name, *service;

	json_object_foreach(rollcall, name, report)
		json_object_update_missing(services, json_object_get(report, "tables"));
	json_object_foreach(services, service, digests) {
		digests = json_object();
		json_object_set_new(services, service, digests);
		json_object_foreach(rollcall, name, report) {
			const json_t *table =
				json_object_get(json_object_get(report, "tables"), service);
			const char *digest = table ? text_of(table, "digest") : "none";

			if (!rollcall_answers(report))
				continue;
			if (!json_object_get(digests, digest))
				json_object_set_new(digests, digest, json_array());
			json_array_append_new(json_object_get(digests, digest), json_string(name));
		}
	}
	return services;
}

static json_t *disagreements(json_t *rollcall)
{
	json_auto_t *services = digests_by_service(rollcall);
	json_t *differing = json_object(), *digests;
	const char *service;

	json_object_foreach(services, service, digests)
		if (json_object_size(digests) > 1)
			json_object_set(differing, service, digests);
	return differing;
}

static json_t *summarize(json_t *rollcall, const struct state *state)
{
	json_t *directors = json_array(), *differing = disagreements(rollcall), *report;
	bool agree = !json_object_size(differing), healthy = json_object_size(rollcall);
	const char *name;

	json_object_foreach(rollcall, name, report) {
		const char *word = condition(report, state);
		json_t *director = json_pack("{ssss}", "name", name, "state", word);

		json_object_update(director, report);
		json_array_append_new(directors, director);
		agree &= !rollcall_answers(report) ||
			 rollcall_has_reached(report, state, state_revision(state));
		healthy &= (!strcmp(word, "ready") || !strcmp(word, "drained")) &&
			   !*text_of(report, "problem");
	}
	return json_pack("{sI sb sb so so}", "revision", (json_int_t)state_revision(state), "agree",
			 agree, "healthy", agree && healthy, "directors", directors,
			 "disagreements", differing);
}

static void print_directors(const json_t *directors)
{
	static const char *const counts[] = { "announced", "services", "down", "unreachable" };
	struct grid *grid = grid_new(
		"DIRECTOR\tSTATE\t>REVISION\tDIGEST\t>ROUTES\t>SERVICES\t>DOWN\t>UNREACHABLE\tNOTE");
	const json_t *director;
	size_t i;

	json_array_foreach(directors, i, director) {
		const char *word = text_of(director, "state"),
			   *problem = text_of(director, "problem");
		bool answers = rollcall_answers(director);

		grid_cell(grid, PLAIN, "%s", text_of(director, "name"));
		grid_cell(grid,
			  !strcmp(word, "ready") ? GREEN :
			  answers		 ? YELLOW :
						   RED,
			  "%s", word);
		grid_cell(grid, PLAIN, answers ? "%" PRId64 : "-",
			  etcd_number(director, "revision"));
		grid_cell(grid, PLAIN, "%s", answers ? text_of(director, "digest") : "-");
		for (size_t j = 0; j < ARRAY_SIZE(counts); j++)
			grid_cell(grid, PLAIN, answers ? "%" PRId64 : "-",
				  etcd_number(director, counts[j]));
		grid_cell(grid, RED, "%s", *problem ? problem : text_of(director, "not_ready"));
	}
	grid_print(grid, "");
}

struct details {
	struct grid *grid;
	size_t rows;
};

/* Returns whether there is room for the rest of the row. */
static bool start_row(struct details *details, const json_t *director, const char *service,
		      const char *address)
{
	if (!details->rows)
		details->grid = grid_new("DIRECTOR\tSERVICE\tBACKEND\tSTATE");
	if (details->rows++ >= MAX_LINES)
		return false;
	grid_cell(details->grid, PLAIN, "%s", text_of(director, "name"));
	grid_cell(details->grid, PLAIN, "%s", service);
	grid_cell(details->grid, PLAIN, "%s", address);
	return true;
}

static void add_backends(struct details *details, const json_t *director)
{
	const char *service, *address;
	json_t *table, *item;
	size_t i;

	json_object_foreach(json_object_get(director, "tables"), service, table)
		json_object_foreach(json_object_get(table, "unwell"), address, item)
			if (start_row(details, director, service, address))
				grid_cell(details->grid, RED, "%s", json_string_value(item));
	json_array_foreach(json_object_get(director, "drains"), i, item)
		if (start_row(details, director, text_of(item, "service"),
			      text_of(item, "address")))
			grid_cell(details->grid, YELLOW, "draining: %" PRId64 " flows, %s to go",
				  etcd_number(item, "flows"),
				  duration_text(roundup(etcd_number(item, "left_ms"), 1000)).s);
}

static void print_backends(const json_t *directors)
{
	struct details details = {};
	const json_t *director;
	size_t i;

	json_array_foreach(directors, i, director)
		add_backends(&details, director);
	if (!details.rows)
		return;
	putchar('\n');
	grid_print(details.grid, "");
	if (details.rows > MAX_LINES)
		printf("and %zu more, which --json lists\n", details.rows - MAX_LINES);
}

static void print_disagreements(json_t *services)
{
	const char *service, *digest;
	json_t *digests, *names, *name;
	size_t i, lines = 0;

	json_object_foreach(services, service, digests) {
		if (lines++ == MAX_LINES)
			return;
		printf("%s:\n", service);
		json_object_foreach(digests, digest, names) {
			printf("  %-16s", digest);
			json_array_foreach(names, i, name)
				printf(" %s", json_string_value(name));
			putchar('\n');
		}
	}
}

static bool any_answers(const json_t *directors)
{
	const json_t *director;
	size_t i;

	json_array_foreach(directors, i, director)
		if (rollcall_answers(director))
			return true;
	return false;
}

static void print_summary(const json_t *summary)
{
	const json_t *directors = json_object_get(summary, "directors");
	int64_t revision = etcd_number(summary, "revision");

	if (!json_array_size(directors)) {
		printf("No director has joined. The store is at revision %" PRId64 ".\n", revision);
		return;
	}
	print_directors(directors);
	print_backends(directors);
	if (!any_answers(directors))
		printf("\nNo director answers. The store is at revision %" PRId64 ".\n", revision);
	else if (json_is_true(json_object_get(summary, "agree")))
		printf("\nThe directors that answer agree on revision %" PRId64 ".\n", revision);
	else
		printf("\n%sThe directors DISAGREE.%s The store is at revision %" PRId64 ".\n",
		       colour(RED), colour(PLAIN), revision);
	print_disagreements(json_object_get(summary, "disagreements"));
}

static int run_fleet(const struct call *call)
{
	CLEANUP(store_close_indirect) struct store *store = cli_shared_store(call);
	json_auto_t *rollcall = store ? rollcall_read(store_etcd(store)) : NULL;
	CLEANUP(state_free_indirect)
	struct state *state = rollcall ? store_read_header(store) : NULL;
	json_auto_t *summary = NULL;

	if (!state || rollcall_add_tables(store_etcd(store), rollcall))
		return -1;
	summary = summarize(rollcall, state);
	if (!call->json)
		print_summary(summary);
	else if (print_json(json_incref(summary)))
		return -1;
	return cli_flag(call, "check") && !json_is_true(json_object_get(summary, "healthy"));
}

static const struct cli_option options[] = {
	{ "check", NULL, "Exit 1 unless all agree, and each is ready or drained", 0 },
	{},
};

COMMAND(fleet, .name = "fleet", .summary = "Show every director, and whether they agree",
	.group = GROUP_FLEET, .options = options, .run = run_fleet);
