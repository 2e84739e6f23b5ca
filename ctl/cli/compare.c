// SPDX-License-Identifier: GPL-2.0
/* `compare`: one change of backends under every placement. */
#include <stdlib.h>
#include "cli/forecasts.h"
#include "placement/deal.h"
#include "state/config.h"

enum { USUAL_VNODES = 160 };

enum variant { BOUNDED, CLASSIC, KETAMA, MODULO, SLOTS, RANGE, VARIANTS };

static const struct {
	const char *name;
	enum placement placement;
} variants[VARIANTS] = {
	[BOUNDED] = { "ring", PLACEMENT_RING },	 [CLASSIC] = { "vnodes", PLACEMENT_RING },
	[KETAMA] = { "ketama", PLACEMENT_RING }, [MODULO] = { "modulo", PLACEMENT_MODULO },
	[SLOTS] = { "slots", PLACEMENT_SLOTS },	 [RANGE] = { "range", PLACEMENT_RANGE },
};

struct comparison {
	/* Shallow copies, each with its own array of backends. */
	struct service services[VARIANTS][SIDES];
	struct forecast *forecasts[VARIANTS];
	struct forecasts keyed, unkeyed;
	enum variant current;
};

/* VARIANTS if it places no keys. */
static enum variant variant_of(const struct service *service)
{
	enum variant variant = BOUNDED;

	if (service->hash == HASH_ROUND_ROBIN)
		return VARIANTS;
	if (service->hash == HASH_KETAMA || service->shard.vnodes)
		return service->shard.vnodes ? CLASSIC : KETAMA;
	while (variants[variant].placement != service->shard.placement)
		variant++;
	return variant;
}

/* Enough for the lightest backend to have the usual number, if the limit allows. */
static uint32_t usual_vnodes(const struct service *const *services)
{
	uint64_t lightest = MAX_WEIGHT, totals[SIDES] = { 1, 1 };

	for (enum side side = BEFORE; side < SIDES; side++) {
		if (services[side]->shard.vnodes)
			return services[side]->shard.vnodes;
		for (size_t i = 0; i < services[side]->backend_count; i++) {
			uint32_t weight = services[side]->backends[i].weight;

			totals[side] += weight;
			lightest = weight ? MIN(lightest, weight) : lightest;
		}
	}
	return MAX(MIN(DIV_ROUND_UP(USUAL_VNODES, lightest),
		       MAX_VIRTUAL_NODES / MAX(totals[BEFORE], totals[AFTER])),
		   1);
}

static void vary(struct service *copy, const struct service *service, enum variant variant)
{
	bool keeps_hash = service->hash != HASH_KETAMA && service->hash != HASH_ROUND_ROBIN;

	*copy = *service;
	copy->backends =
		xmemdup(service->backends, service->backend_count * sizeof(struct backend));
	copy->shard.migration.target = NULL;
	copy->shard.placement = variants[variant].placement;
	copy->shard.vnodes = 0;
	if (variant == KETAMA || variant == RANGE || !keeps_hash) {
		copy->hash = variant == KETAMA ? HASH_KETAMA : HASH_FLOW;
		copy->slots = DEFAULT_SLOTS;
	}
}

/*
 * Ranges that nobody has chosen are taken to be cut by weight, and cut afresh after the change.
 * That moves the same share whatever the keys are, and slots can stand in for them.
 */
static void cut_evenly(struct service *service)
{
	AUTOFREE struct ring_member *members = xcalloc(service->backend_count, sizeof(*members));
	CLEANUP(layout_free) struct layout layout;

	for (size_t i = 0; i < service->backend_count; i++) {
		members[i].weight = service->backends[i].weight;
		service->backends[i].shard =
			(struct shard_backend){ .promoted = service->backends[i].shard.promoted };
	}
	service->shard.placement = PLACEMENT_SLOTS;
	layout_init(&layout, SCHEME_PLAIN, service->slots);
	deal_free_slots(members, service->backend_count, layout.owners, layout.count);
	shard_list_slots(service, &layout);
}

static int add_variant(struct comparison *comparison, const struct service *const *services,
		       enum variant variant)
{
	struct service *copies = comparison->services[variant];
	bool imagined = variant == RANGE && (variant_of(services[BEFORE]) != RANGE ||
					     variant_of(services[AFTER]) != RANGE);

	for (enum side side = BEFORE; side < SIDES; side++) {
		vary(&copies[side], services[side], variant);
		if (variant == CLASSIC)
			copies[side].shard.vnodes = usual_vnodes(services);
		if (imagined)
			cut_evenly(&copies[side]);
	}
	comparison->forecasts[variant] =
		forecasts_add(imagined ? &comparison->unkeyed : &comparison->keyed, &copies[BEFORE],
			      &copies[AFTER]);
	return comparison->forecasts[variant] ? 0 : -1;
}

static void comparison_free(struct comparison *comparison)
{
	forecasts_free(&comparison->keyed);
	forecasts_free(&comparison->unkeyed);
	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct service *ranged = &comparison->services[RANGE][side];

		for (size_t i = 0;
		     ranged->shard.placement == PLACEMENT_SLOTS && i < ranged->backend_count; i++)
			free(ranged->backends[i].shard.runs);
		for (enum variant variant = 0; variant < VARIANTS; variant++)
			free(comparison->services[variant][side].backends);
	}
}

static const char *hash_name(const struct comparison *comparison, enum variant variant)
{
	enum hash hash = comparison->services[variant][AFTER].hash;

	return variant == RANGE ? "none" : hash == HASH_FLOW ? "default" : hash_names[hash];
}

static void print_comparison(const struct comparison *comparison)
{
	struct grid *grid =
		grid_new("PLACEMENT\tHASH\t>PEAK BEFORE\t>PEAK AFTER\t>MOVED\t>LEAST\t");

	for (enum variant variant = 0; variant < VARIANTS; variant++) {
		const struct forecast *forecast = comparison->forecasts[variant];
		bool moves = forecast_has_moves(forecast);

		if (variant == CLASSIC)
			grid_cell(grid, PLAIN, "vnodes: %u", forecast->map.target->shard.vnodes);
		else
			grid_cell(grid, PLAIN, "%s", variants[variant].name);
		grid_cell(grid, PLAIN, "%s", hash_name(comparison, variant));
		grid_cell(grid, PLAIN, "%s", peak_text(forecast, BEFORE).s);
		grid_cell(grid, PLAIN, "%s", peak_text(forecast, AFTER).s);
		grid_cell(grid, PLAIN, "%s",
			  moves ? percent_text(forecast, forecast->moved).s : "-");
		grid_cell(grid, PLAIN, "%s",
			  moves ? percent_text(forecast, forecast_least(forecast)).s : "-");
		grid_cell(grid, GREEN, "%s", variant == comparison->current ? "in use" : "");
	}
	grid_print(grid, "");
	printf("%sPEAK is the busiest backend's load over its share. MOVED and LEAST are shares of keys.%s\n",
	       colour(DIM), colour(PLAIN));
	if (comparison->forecasts[RANGE]->basis == BASIS_RANGES)
		puts("The last row counts ranges, not keys; --keys weighs them by your keys.");
}

static json_t *comparison_json(const struct comparison *comparison)
{
	json_t *list = json_array();

	for (enum variant variant = 0; variant < VARIANTS; variant++) {
		json_t *row = json_pack("{ss ss si sb}", "placement", variants[variant].name,
					"hash", hash_name(comparison, variant), "vnodes",
					comparison->services[variant][AFTER].shard.vnodes, "in_use",
					variant == comparison->current);

		json_object_update_new(row, forecast_json(comparison->forecasts[variant]));
		json_array_append_new(list, row);
	}
	return json_pack("{ss so}", "name", comparison->services[0][AFTER].name, "placements",
			 list);
}

static int compare(const struct call *call, const struct service *const *services)
{
	CLEANUP(comparison_free) struct comparison comparison = {};

	comparison.current = variant_of(services[BEFORE]);
	for (enum variant variant = 0; variant < VARIANTS; variant++)
		if (add_variant(&comparison, services, variant))
			return -1;
	if (forecasts_count_keys(&comparison.keyed, call))
		return -1;
	if (call->json)
		return print_json(comparison_json(&comparison));
	print_comparison(&comparison);
	return 0;
}

static int run_compare(const struct call *call)
{
	CLEANUP(state_free_indirect) struct state *before = config_read(call->args[0]);
	CLEANUP(state_free_indirect)
	struct state *after = before ? config_read(call->args[1]) : NULL;
	const struct service *services[SIDES];

	if (!after)
		return -1;
	services[BEFORE] = shard_map_choose(before, call->arg_count > 2 ? call->args[2] : NULL);
	if (!services[BEFORE])
		return fail_within("%s", call->args[0]);
	services[AFTER] = shard_map_choose(after, services[BEFORE]->name);
	return services[AFTER] ? compare(call, services) : fail_within("%s", call->args[1]);
}

static const struct cli_option options[] = { KEYS_OPTION, KEYS_NULL_OPTION, {} };

COMMAND(compare, .name = "compare", .arguments = "OLD NEW [MAP]",
	.summary = "Show a change's balance and movement under every placement",
	.details = "OLD and NEW are files. MAP may be left out if OLD has only one shard map.",
	.group = GROUP_SHARDS, .order = 1, .min_args = 2, .max_args = 3, .options = options,
	.run = run_compare);
