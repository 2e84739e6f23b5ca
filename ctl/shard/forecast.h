/* SPDX-License-Identifier: GPL-2.0 */
/* What replacing one service by another would do to its keys or flows. */
#ifndef SLOTLB_SHARD_FORECAST_H
#define SLOTLB_SHARD_FORECAST_H

#include "state/shard_map.h"

enum side { BEFORE, AFTER, SIDES };

struct forecast_row {
	const struct backend *backend[SIDES]; /* NULL on a side that lacks it */
	double load[SIDES];		      /* out of the forecast's total */
};

enum forecast_basis {
	BASIS_SLOTS,  /* exact, in slots */
	BASIS_HASHES, /* exact, as a fraction of all hashes */
	BASIS_RANGES, /* in ranges of keys, however many keys each holds */
	BASIS_SAMPLE, /* in made-up keys, since the two sides hash differently */
	BASIS_KEYS,   /* in the user's keys */
};

extern const char *const forecast_basis_names[];

struct forecast {
	struct shard_map map;
	struct service nothing;
	struct forecast_row *rows; /* one for each of the map's backends */
	enum forecast_basis basis;
	double total, moved;
	uint64_t turns[SIDES];
};

/* Either service may be NULL. Free @forecast even on failure, and do not copy it. */
int forecast_init(struct forecast *forecast, const struct service *before,
		  const struct service *after);
void forecast_free(struct forecast *forecast);

/* Forgets the loads, so as to count keys in their place. */
void forecast_use_keys(struct forecast *forecast);
void forecast_add_key(struct forecast *forecast, const char *key, size_t size);

/* Whether keys have a home on both sides, so that they can be said to move. */
bool forecast_has_moves(const struct forecast *forecast);
/* The fewest moves that could turn the loads before into the loads after. */
double forecast_least(const struct forecast *forecast);
/* The highest ratio of a backend's load to its share by weight; 0 if there is no backend. */
double forecast_peak(const struct forecast *forecast, enum side side);

static inline double forecast_fraction(const struct forecast *forecast, double amount)
{
	return forecast->total ? amount / forecast->total : 0;
}

#endif
