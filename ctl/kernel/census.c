// SPDX-License-Identifier: GPL-2.0
#include "kernel/census.h"

#include <pthread.h>
#include <stdlib.h>
#include "kernel/records.h"

enum { CLAIM_CACHE_SIZE = 65536 };

struct census {
	const struct director *director;
	pthread_mutex_t mutex;
	bool taken;
	uint32_t now;
	uint64_t total;
	struct claims services[SLOTLB_SERVICES];
	uint32_t claim_indexes[CLAIM_CACHE_SIZE];
};

struct census *census_new(const struct director *director)
{
	struct census *census = xcalloc(1, sizeof(*census));

	census->director = director;
	pthread_mutex_init(&census->mutex, NULL);
	return census;
}

void census_free(struct census *census)
{
	for (int number = 0; census && number < SLOTLB_SERVICES; number++)
		free(census->services[number].all);
	free(census);
}

void census_free_indirect(struct census **census)
{
	census_free(*census);
}

/* A cache miss only adds a second claim for the same records, so the claims still add up. */
static struct claim *find_claim(struct census *census, const struct record *record)
{
	struct claims *claims = &census->services[record_service(record)];
	struct claim key = { slotlb_get_backend_id(&record->body), record->body.generation,
			     .class = slotlb_get_class(record->stamp.key) };
	uint64_t hash = slotlb_mix((uint64_t)(record_service(record) << 2 | key.class) << 32 |
				   (uint32_t)key.backend << 16 | key.generation);
	uint32_t *index = &census->claim_indexes[slotlb_scale(hash, CLAIM_CACHE_SIZE)];

	if (*index >= claims->count ||
	    memcmp(&claims->all[*index], &key, offsetof(struct claim, flow_count)) != 0) {
		*index = claims->count;
		*APPEND(claims->all, claims->count) = key;
	}
	return &claims->all[*index];
}

static void census_add(const struct record *record, void *context)
{
	struct census *census = context;
	struct claim *claim = find_claim(census, record);
	bool is_counted = record->stamp.expires > census->now;

	claim->last_expiry = MAX(claim->last_expiry, record_get_expiry(record));
	claim->flow_count += is_counted;
	census->total += is_counted;
}

static int census_take(struct census *census)
{
	int result = 0;

	pthread_mutex_lock(&census->mutex);
	if (!census->taken) {
		census->now = ticks_now();
		result = records_walk(census->director, census->now, census_add, census);
		census->taken = !result;
	}
	pthread_mutex_unlock(&census->mutex);
	return result;
}

int census_total(struct census *census, uint64_t *total)
{
	int result = census_take(census);

	*total = census->total;
	return result;
}

const struct claims *census_claims(struct census *census, uint32_t number, uint32_t *now)
{
	if (census_take(census))
		return NULL;
	*now = census->now;
	return &census->services[number];
}
