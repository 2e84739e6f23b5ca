// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "cli/plan.h"
#include "state/codec.h"

enum change_kind { UNCHANGED, ADDED, REMOVED, CHANGED };

static const struct {
	const char *name, *sign;
	enum colour colour;
} kinds[] = {
	[UNCHANGED] = { "unchanged", " ", PLAIN },
	[ADDED] = { "added", "+", GREEN },
	[REMOVED] = { "removed", "-", RED },
	[CHANGED] = { "changed", "~", YELLOW },
};

static enum change_kind service_change(const struct forecast *forecast)
{
	const struct shard_map *map = &forecast->map;

	if (map->service == &forecast->nothing)
		return ADDED;
	if (map->target == &forecast->nothing)
		return REMOVED;
	return shard_services_differ(map->service, map->target) ? CHANGED : UNCHANGED;
}

static enum change_kind row_change(const struct forecast_row *row)
{
	json_auto_t *before = NULL, *after = NULL;

	if (!row->backend[BEFORE] || !row->backend[AFTER])
		return row->backend[AFTER] ? ADDED : REMOVED;
	before = backend_encode(row->backend[BEFORE], FORM_CONFIG);
	after = backend_encode(row->backend[AFTER], FORM_CONFIG);
	return json_equal(before, after) ? UNCHANGED : CHANGED;
}

/* A seed is a secret, and plans end up in logs and reviews. */
static json_t *shown_value(const char *key, json_t *value)
{
	return value && !strcmp(key, "seed") ? json_string("(secret)") : json_incref(value);
}

/* The settings that differ, each with "before" and "after". Null stands for the default. */
static json_t *changed_settings(const struct forecast *forecast)
{
	json_auto_t *before = service_encode(forecast->map.service, FORM_CONFIG);
	json_auto_t *after = service_encode(forecast->map.target, FORM_CONFIG);
	json_auto_t *all = json_copy(before);
	json_t *changes = json_object(), *value;
	const char *key;

	json_object_update(all, after);
	json_object_del(all, "backends");
	json_object_del(all, "epoch");
	json_object_del(all, "migration");
	json_object_foreach(all, key, value) {
		json_t *old = json_object_get(before, key), *new = json_object_get(after, key);

		if (!json_equal(old, new))
			json_object_set_new(changes, key,
					    json_pack("{so? so?}", "before", shown_value(key, old),
						      "after", shown_value(key, new)));
	}
	return changes;
}

/* Slots then say nothing about where flows go. */
static bool rehashes_flows(const struct shard_map *map)
{
	return map->service->listener_count &&
	       (map->service->hash != map->target->hash || map->service->seed != map->target->seed);
}

static char *setting_text(const json_t *value)
{
	return json_is_null(value) ? xstrdup("default") : json_dumps(value, JSON_ENCODE_ANY);
}

static void print_settings(const struct forecast *forecast)
{
	json_auto_t *changes = changed_settings(forecast);
	const char *key;
	json_t *change;

	json_object_foreach(changes, key, change) {
		AUTOFREE char *before = setting_text(json_object_get(change, "before"));
		AUTOFREE char *after = setting_text(json_object_get(change, "after"));

		printf("  %s: %s -> %s\n", key, before, after);
	}
}

static struct host_text row_address(const struct forecast *forecast, size_t index)
{
	return backend_text(shard_primary(forecast->map.backends[index]));
}

static void print_backends(const struct forecast *forecast)
{
	struct grid *grid = grid_new("  BACKEND\t>WEIGHT\t>BEFORE\t>AFTER\t");

	for (size_t i = 0; i < forecast->map.backend_count; i++) {
		const struct forecast_row *row = &forecast->rows[i];
		const struct backend *before = row->backend[BEFORE], *after = row->backend[AFTER];
		enum change_kind kind = row_change(row);
		enum colour tint = kinds[kind].colour;

		grid_cell(grid, tint, "%s %s", kinds[kind].sign, row_address(forecast, i).s);
		if (before && after && before->weight != after->weight)
			grid_cell(grid, tint, "%u -> %u", before->weight, after->weight);
		else
			grid_cell(grid, tint, "%u", forecast->map.backends[i]->weight);
		for (enum side side = BEFORE; side < SIDES; side++)
			grid_cell(grid, tint, "%s",
				  row->backend[side] ? percent_text(forecast, row->load[side]).s :
						       "-");
		grid_cell(grid, DIM, "%s", after && after->drained ? "drained" : "");
	}
	grid_print(grid, "  ");
}

static void print_movement(const struct forecast *forecast)
{
	double least = forecast_least(forecast);

	if (forecast->basis == BASIS_HASHES || forecast->basis == BASIS_SAMPLE)
		printf("  %s%s of %s move; the least possible is %s\n",
		       forecast->basis == BASIS_SAMPLE ? "about " : "",
		       percent_text(forecast, forecast->moved).s,
		       forecast->map.service->listener_count ? "flows" : "keys",
		       percent_text(forecast, least).s);
	else
		printf("  %.0f of %.0f %s move (%s); the least possible is %.0f\n", forecast->moved,
		       forecast->total, forecast_basis_names[forecast->basis],
		       percent_text(forecast, forecast->moved).s, least);
}

void plan_print(const struct forecast *forecast)
{
	const struct shard_map *map = &forecast->map;
	enum change_kind kind = service_change(forecast);

	printf("%s%s%s: %s\n", colour(BOLD), map->service->name, colour(PLAIN), kinds[kind].name);
	print_settings(forecast);
	if (map->backend_count)
		print_backends(forecast);
	if (forecast_has_moves(forecast))
		print_movement(forecast);
	if (rehashes_flows(map))
		puts("  every flow is hashed anew, so most will change backend");
	if (forecast->basis == BASIS_RANGES)
		puts("  shares count ranges; --keys weighs them by your keys");
	else if (forecast_has_moves(forecast))
		printf("  the busiest backend has %s times its share, and had %s\n",
		       peak_text(forecast, AFTER).s, peak_text(forecast, BEFORE).s);
	if (!map->service->listener_count && forecast_has_moves(forecast) && forecast->moved)
		puts("  `migrate` moves the data too; `apply --force` changes only the map");
}

static json_t *weight_json(const struct backend *backend)
{
	return backend ? json_integer(backend->weight) : json_null();
}

json_t *plan_json(const struct forecast *forecast)
{
	json_t *backends = json_array();
	json_t *object = json_pack("{ss ss so so sb}", "name", forecast->map.service->name,
				   "change", kinds[service_change(forecast)].name, "settings",
				   changed_settings(forecast), "backends", backends, "rehashed",
				   rehashes_flows(&forecast->map));

	for (size_t i = 0; i < forecast->map.backend_count; i++) {
		const struct forecast_row *row = &forecast->rows[i];

		json_array_append_new(
			backends,
			json_pack("{ss ss so so sf sf}", "address", row_address(forecast, i).s,
				  "change", kinds[row_change(row)].name, "weight_before",
				  weight_json(row->backend[BEFORE]), "weight_after",
				  weight_json(row->backend[AFTER]), "share_before",
				  forecast_fraction(forecast, row->load[BEFORE]), "share_after",
				  forecast_fraction(forecast, row->load[AFTER])));
	}
	json_object_update_new(object, forecast_json(forecast));
	return object;
}
