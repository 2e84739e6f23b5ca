// SPDX-License-Identifier: GPL-2.0
#include "fleet/fleet.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/rtnetlink.h>
#include "base/file.h"
#include "base/units.h"
#include "fleet/outlook.h"
#include "fleet/reporter.h"
#include "fleet/routes.h"
#include "state/undecodable.h"

/* A link that flaps takes its routes with it, and tells nobody. */
enum { RECHECK_MS = 900 };

struct fleet {
	struct store *store;
	const char *device;
	char *name;
	uint32_t table; /* 0: announce nothing */
	struct outlook *outlook;
	struct reporter *reporter;
	struct write_id taken; /* the last state that the tables were seen to match */
	json_t *undecodable;   /* names of the services whose tables do not match @taken, or NULL */
	bool serving;
	int announced; /* -1 after a failure */
	int64_t checked_ms;
};

char *fleet_name(const char *device)
{
	const char *given = getenv("SLOTLB_NAME");
	AUTOFREE char *namespace = namespace_name();
	char host[HOST_NAME_MAX + 1] = "", *name;

	gethostname(host, sizeof(host) - 1);
	name = given && *given ? xstrdup(given) :
				 xasprintf("%s%s%s:%s", host, namespace ? ":" : "",
					   namespace ? namespace : "", device);
	/* It becomes one part of a key, and a word on command lines. */
	for (char *c = name; *c; c++)
		if (*c == '/' || !isgraph((unsigned char)*c))
			*c = '_';
	return name;
}

bool fleet_is_drained(const struct store *store, const char *name, const struct state *state)
{
	AUTOFREE char *path = store_path(store, "drained");

	return !access(path, F_OK) || (state && state_director_is_drained(state, name));
}

int fleet_set_drained(const struct store *store, bool drained)
{
	AUTOFREE char *path = store_path(store, "drained");

	if (drained == !access(path, F_OK))
		return 0;
	if (drained)
		return file_make_parents(path) || file_replace(path, "", 0) ? -1 : 1;
	return unlink(path) ? fail_errno(errno, "cannot remove '%s'", path) : 1;
}

static int read_table_number(struct fleet *fleet)
{
	uint64_t table = store_is_shared(fleet->store) ? DEFAULT_ROUTE_TABLE : 0;
	const char *given = getenv("SLOTLB_ROUTE_TABLE");

	if (given && *given && number_parse(given, 0, UINT32_MAX, &table))
		return fail_within("SLOTLB_ROUTE_TABLE");
	if (table >= RT_TABLE_COMPAT && table <= RT_TABLE_LOCAL)
		return fail("SLOTLB_ROUTE_TABLE: '%s' is one of the kernel's own tables", given);
	fleet->table = table;
	return 0;
}

struct fleet *fleet_start(struct store *store, const char *device)
{
	struct fleet *fleet = xcalloc(1, sizeof(*fleet));

	fleet->store = store;
	fleet->device = device;
	fleet->name = fleet_name(device);
	fleet->outlook = xcalloc(1, sizeof(*fleet->outlook));
	if (read_table_number(fleet))
		goto err_stop;
	if (!store_is_shared(store))
		return fleet;
	fleet->reporter = reporter_start(store_url(store), fleet->name, device);
	if (fleet->reporter)
		return fleet;
err_stop:
	fleet_stop(fleet);
	return NULL;
}

void fleet_stop(struct fleet *fleet)
{
	if (!fleet)
		return;
	reporter_stop(fleet->reporter);
	outlook_free(fleet->outlook);
	json_decref(fleet->undecodable);
	free(fleet->name);
	free(fleet);
}

/* An address is worth its route if any service on it can be served from here. */
static int set_routes(const struct fleet *fleet)
{
	AUTOFREE struct route_wish *wishes = NULL;
	uint32_t now = ticks_now();
	size_t count = 0;

	for (size_t number = 0; fleet->serving && number < SLOTLB_SERVICES; number++) {
		const struct table_outlook *table = &fleet->outlook->tables[number];

		for (size_t i = 0; !table->cut_off && i < table->listener_count; i++)
			*APPEND(wishes, count) = (struct route_wish){ table->listeners[i].address,
								      now < table->unsure_until };
	}
	return routes_set((int)if_nametoindex(fleet->device), fleet->table, wishes, count);
}

static void announce(struct fleet *fleet, bool changed, const char *why_not)
{
	int announced;

	if (!changed && fleet->serving == !why_not &&
	    monotonic_ms() - fleet->checked_ms < RECHECK_MS)
		return;
	fleet->serving = !why_not;
	fleet->checked_ms = monotonic_ms();
	announced = set_routes(fleet);
	if (announced == fleet->announced)
		return;
	if (announced < 0)
		report("%s", failure());
	else if (why_not)
		report("announcing nothing: %s", why_not);
	else
		report("announcing %d address%s in routing table %u", announced,
		       announced == 1 ? "" : "es", fleet->table);
	fleet->announced = announced;
}

/* Appends the service's name to @names and returns true if the service is undecodable. */
static bool append_if_undecodable(json_t *names, struct state *state, size_t index)
{
	if (state_service(state, index))
		return false;
	json_array_append_new(names, json_string(state_name(state, index)));
	return true;
}

/*
 * A revision is claimed only once every table shows it, so a failed publish holds up --wait.
 * Undecodable services are exempt: those whose table is outdated or missing go into @undecodable.
 */
static bool tables_match(const struct fleet *fleet, const struct director *director,
			 struct state *state, json_t *undecodable)
{
	AUTOFREE bool *has_table = xcalloc(state_count(state), sizeof(*has_table));

	for (size_t number = 0; number < SLOTLB_SERVICES; number++) {
		const struct slotlb_listing *listing = &director->device->listings[number];
		ssize_t index;

		if (!listing->cookie)
			continue;
		index = state_find(state, listing->name);
		if (index < 0)
			return false;
		has_table[index] = true;
		if ((listing->stamp != state_stamp(state, index) ||
		     fleet->outlook->tables[number].asking) &&
		    !append_if_undecodable(undecodable, state, index))
			return false;
	}
	for (size_t i = 0; i < state_count(state); i++)
		if (!has_table[i] && state_can_listen(state, i) &&
		    !append_if_undecodable(undecodable, state, i))
			return false;
	return true;
}

static void update_taken(struct fleet *fleet, const struct director *director, struct state *state)
{
	json_auto_t *undecodable = json_array();

	if (!tables_match(fleet, director, state, undecodable))
		return;
	fleet->taken = state_write_id(state);
	json_decref(fleet->undecodable);
	fleet->undecodable = json_array_size(undecodable) ? json_incref(undecodable) : NULL;
}

/* Returns the report's "problem", or NULL. The caller frees it. */
static char *format_problem(const struct fleet *fleet)
{
	size_t count = json_array_size(fleet->undecodable);
	char *store_error = store_problem(fleet->store);

	if (store_error || !count)
		return store_error;
	return xasprintf("cannot decode service '%s'%s",
			 json_string_value(json_array_get(fleet->undecodable, 0)),
			 count > 1 ? " and others" : "");
}

static bool is_taken(const struct fleet *fleet, const struct state *state)
{
	return state_revision(state) == fleet->taken.revision &&
	       state_follows_write(state, fleet->taken);
}

static void post_status(struct fleet *fleet, bool drained, const char *not_ready)
{
	AUTOFREE char *problem = format_problem(fleet);

	reporter_post(fleet->reporter,
		      json_pack("{so sI sI sb si so* so* so*}", "origin",
				json_sprintf("%016" PRIx64, fleet->taken.origin), "revision",
				(json_int_t)fleet->taken.revision, "mark",
				(json_int_t)fleet->taken.mark, "drained", drained, "announced",
				MAX(fleet->announced, 0), "not_ready", json_string(not_ready),
				"problem", json_string(problem), "undecodable",
				json_deep_copy(fleet->undecodable)));
}

void fleet_update(struct fleet *fleet, const struct director *director, struct state *state,
		  const char *not_ready)
{
	bool drained, changed;

	if (!fleet->table && !fleet->reporter)
		return;
	drained = fleet_is_drained(fleet->store, fleet->name, state);
	changed = director && outlook_refresh(fleet->outlook, director);
	if (fleet->table)
		announce(fleet, changed, drained ? "the director is drained" : not_ready);
	if (!fleet->reporter)
		return;
	if (director && state && !is_taken(fleet, state))
		update_taken(fleet, director, state);
	post_status(fleet, drained, not_ready);
}
