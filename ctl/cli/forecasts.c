// SPDX-License-Identifier: GPL-2.0
#include "cli/forecasts.h"

#include <stdlib.h>

struct forecast *forecasts_add(struct forecasts *list, const struct service *before,
			       const struct service *after)
{
	struct forecast *forecast = xcalloc(1, sizeof(*forecast));

	*APPEND(list->items, list->count) = forecast;
	return forecast_init(forecast, before, after) ? NULL : forecast;
}

void forecasts_free(struct forecasts *list)
{
	for (size_t i = 0; i < list->count; i++) {
		forecast_free(list->items[i]);
		free(list->items[i]);
	}
	free(list->items);
}

/* A blank line is no key. */
static int count_key(void *context, const char *key, size_t size)
{
	const struct forecasts *list = context;

	for (size_t i = 0; size && i < list->count; i++)
		forecast_add_key(list->items[i], key, size);
	return 0;
}

int forecasts_count_keys(const struct forecasts *list, const struct call *call)
{
	const char *path = cli_value(call, "keys");
	struct key_reader reader = { .each = count_key,
				     .context = (void *)list,
				     .null = cli_flag(call, "null") };

	if (!path)
		return 0;
	if (!list->count)
		return fail("--keys is for shard maps, and there is none");
	for (size_t i = 0; i < list->count; i++)
		forecast_use_keys(list->items[i]);
	if (keys_read(path, &reader))
		return -1;
	return list->items[0]->total ? 0 : fail("'%s' holds no key", path);
}

json_t *forecast_json(const struct forecast *forecast)
{
	double moved = forecast->moved, least = forecast_least(forecast);
	json_t *object = json_pack("{ss sf sf}", "basis", forecast_basis_names[forecast->basis],
				   "peak_before", forecast_peak(forecast, BEFORE), "peak_after",
				   forecast_peak(forecast, AFTER));

	if (!forecast_has_moves(forecast))
		return object;
	json_object_update_new(object, json_pack("{sf sf}", "moved_share",
						 forecast_fraction(forecast, moved), "least_share",
						 forecast_fraction(forecast, least)));
	if (forecast->basis != BASIS_HASHES)
		json_object_update_new(
			object, json_pack("{sI sI sI}", "total", (json_int_t)forecast->total,
					  "moved", (json_int_t)moved, "least", (json_int_t)least));
	return object;
}

struct unit_text percent_text(const struct forecast *forecast, double amount)
{
	struct unit_text text;

	snprintf(text.s, sizeof(text.s), "%.2f%%", 100 * forecast_fraction(forecast, amount));
	return text;
}

struct unit_text peak_text(const struct forecast *forecast, enum side side)
{
	double peak = forecast_peak(forecast, side);
	struct unit_text text = { "-" };

	if (peak)
		snprintf(text.s, sizeof(text.s), "%.3f", peak);
	return text;
}
