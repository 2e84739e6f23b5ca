/* SPDX-License-Identifier: GPL-2.0 */
/* What `plan` and `compare` share. */
#ifndef SLOTLB_CLI_FORECASTS_H
#define SLOTLB_CLI_FORECASTS_H

#include "cli/keys.h"
#include "cli/output.h"
#include "shard/forecast.h"

#define KEYS_OPTION { "keys", "FILE", "Count your own keys, one a line; - is standard input", 0 }

struct forecasts {
	struct forecast **items;
	size_t count;
};

/* Returns NULL on failure. */
struct forecast *forecasts_add(struct forecasts *list, const struct service *before,
			       const struct service *after);
void forecasts_free(struct forecasts *list);
/* If --keys was given, counts them for all the forecasts, in one pass. */
int forecasts_count_keys(const struct forecasts *list, const struct call *call);

/* Balance and movement, as members of a new object. */
json_t *forecast_json(const struct forecast *forecast);
struct unit_text percent_text(const struct forecast *forecast, double amount);
struct unit_text peak_text(const struct forecast *forecast, enum side side);

#endif
