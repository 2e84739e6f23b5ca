// SPDX-License-Identifier: LGPL-2.1
/* The placements in which backends say what is theirs: `slots` and `range`. */
#include <stdlib.h>
#include "placement/deal.h"
#include "state/shard_map.h"

struct range_claim {
	const char *start;
	uint16_t owner;
};

static int by_start(const void *a, const void *b)
{
	return strcmp(((const struct range_claim *)a)->start,
		      ((const struct range_claim *)b)->start);
}

static int clash(const struct service *service, const struct range_claim *pair)
{
	const char *a = service->backends[pair[0].owner].written;
	const char *b = service->backends[pair[1].owner].written;

	if (*pair->start)
		return fail("'%s' and '%s' both start at '%.80s'", a, b, pair->start);
	return fail("'%s' and '%s' both take the lowest keys: give all but one a 'start'", a, b);
}

int shard_lay_ranges(const struct service *service, struct layout *layout)
{
	AUTOFREE struct range_claim *claims = NULL;
	size_t count = 0;

	for (size_t i = 0; i < service->backend_count; i++) {
		const struct shard_backend *shard = &service->backends[i].shard;

		for (size_t j = 0; service->backends[i].weight && j < MAX(shard->start_count, 1);
		     j++)
			*APPEND(claims, count) =
				(struct range_claim){ shard->start_count ? shard->starts[j] : "",
						      i };
	}
	if (!count)
		*APPEND(claims, count) = (struct range_claim){ "", RING_NOBODY };
	qsort(claims, count, sizeof(*claims), by_start);
	for (size_t i = 1; i < count; i++)
		if (!by_start(&claims[i - 1], &claims[i]))
			return clash(service, &claims[i - 1]);

	/* The lowest range takes all that is below it too, so every key has an owner. */
	claims[0].start = "";
	layout_init(layout, SCHEME_RANGE, count);
	for (size_t i = 0; i < count; i++) {
		layout->starts[i] =
			(struct range_start){ xstrdup(claims[i].start), strlen(claims[i].start) };
		layout->owners[i] = claims[i].owner;
	}
	return 0;
}

static int claim_run(const struct service *service, uint16_t owner, struct slot_run run,
		     struct layout *layout)
{
	const char *name = service->backends[owner].written;

	if (run.last >= layout->count)
		return fail("'%s' lists slot %u, but the last is %u", name, run.last,
			    layout->count - 1);
	for (uint32_t slot = run.first; slot <= run.last; slot++) {
		if (layout->owners[slot] != RING_NOBODY)
			return fail("'%s' and '%s' both list slot %u",
				    service->backends[layout->owners[slot]].written, name, slot);
		layout->owners[slot] = owner;
	}
	return 0;
}

static int claim_slots(const struct service *service, struct layout *layout)
{
	for (size_t i = 0; i < service->backend_count; i++)
		for (size_t j = 0; j < service->backends[i].shard.run_count; j++)
			if (claim_run(service, i, service->backends[i].shard.runs[j], layout))
				return -1;
	return 0;
}

int shard_check_claims(const struct service *service)
{
	CLEANUP(layout_free) struct layout layout = {};

	if (service->shard.placement == PLACEMENT_RANGE)
		return shard_lay_ranges(service, &layout);
	if (service->shard.placement != PLACEMENT_SLOTS)
		return 0;
	layout_init(&layout, SCHEME_PLAIN, service->slots);
	return claim_slots(service, &layout);
}

static bool any_lists_slots(const struct service *service)
{
	for (size_t i = 0; i < service->backend_count; i++)
		if (service->backends[i].shard.lists_slots)
			return true;
	return false;
}

bool shard_same_slots(const struct backend *a, const struct backend *b)
{
	size_t count = a->shard.run_count;

	return count == b->shard.run_count &&
	       (!count || !memcmp(a->shard.runs, b->shard.runs, count * sizeof(struct slot_run)));
}

/* For each slot, the index in @before's target of its present owner, or RING_NOBODY. */
static uint16_t *staying_owners(const struct shard_map *before)
{
	AUTOFREE uint16_t *stays = xcalloc(before->backend_count, sizeof(*stays));
	uint16_t *owners = xmemdup(before->layout.owners, before->layout.count * sizeof(*owners));

	memset(stays, 0xff, before->backend_count * sizeof(*stays));
	for (size_t i = 0; i < before->target->backend_count; i++)
		stays[before->places[i]] = i;
	for (uint32_t slot = 0; slot < before->layout.count; slot++)
		if (owners[slot] != RING_NOBODY)
			owners[slot] = stays[owners[slot]];
	return owners;
}

/* Whether weights were edited and the lists left as they were, which asks for a rebalance. */
static bool only_reweighed(const struct shard_map *before)
{
	bool reweighed = false;

	for (size_t i = 0; i < before->target->backend_count; i++) {
		const struct backend *old = before->backends[before->places[i]];

		if (!shard_same_slots(old, &before->target->backends[i]))
			return false;
		reweighed |= old->weight != before->target->backends[i].weight;
	}
	return reweighed;
}

/* A gap is a slip, unless it is what a backend that has gone left behind. */
static int check_gaps(const struct layout *layout, const uint16_t *staying)
{
	for (uint32_t first = 0; first < layout->count; first++) {
		uint32_t last = first;

		if (layout->owners[first] != RING_NOBODY ||
		    (staying && staying[first] == RING_NOBODY))
			continue;
		while (last + 1 < layout->count && layout->owners[last + 1] == RING_NOBODY)
			last++;
		return fail("no backend lists slots %u-%u", first, last);
	}
	return 0;
}

static int complete_claims(const struct service *service, const struct ring_member *members,
			   const uint16_t *staying, bool rebalance, struct layout *layout)
{
	size_t count = service->backend_count;
	AUTOFREE struct ring_member *unlisted = xmemdup(members, count * sizeof(*members));
	bool newcomers = false, vacancies = false;

	for (size_t i = 0; i < count; i++) {
		if (service->backends[i].shard.lists_slots)
			unlisted[i].weight = 0;
		newcomers |= unlisted[i].weight > 0;
	}
	if (!newcomers && check_gaps(layout, staying))
		return -1;
	for (uint32_t slot = 0; slot < layout->count; slot++) {
		if (layout->owners[slot] != RING_NOBODY && !members[layout->owners[slot]].weight)
			layout->owners[slot] = RING_NOBODY;
		vacancies |= layout->owners[slot] == RING_NOBODY;
	}

	if (newcomers && vacancies)
		deal_free_slots(unlisted, count, layout->owners, layout->count);
	else if (newcomers || vacancies || rebalance)
		deal_rebalance(members, count, layout->owners, layout->count);
	return 0;
}

int shard_lay_slots(const struct service *service, const struct ring_member *members,
		    const struct shard_map *before, struct layout *layout)
{
	bool succeeds = before && before->layout.scheme == layout->scheme &&
			before->layout.count == layout->count &&
			before->layout.owners[0] != RING_NOBODY;
	AUTOFREE uint16_t *staying = succeeds ? staying_owners(before) : NULL;

	if (any_lists_slots(service))
		return claim_slots(service, layout) ?:
			       complete_claims(service, members, staying,
					       succeeds && only_reweighed(before), layout);
	if (staying) {
		memcpy(layout->owners, staying, layout->count * sizeof(*staying));
		deal_rebalance(members, service->backend_count, layout->owners, layout->count);
	} else {
		deal_free_slots(members, service->backend_count, layout->owners, layout->count);
	}
	return 0;
}

void shard_list_slots(struct service *service, const struct layout *layout)
{
	for (size_t i = 0; i < service->backend_count; i++) {
		struct shard_backend *shard = &service->backends[i].shard;

		free(shard->runs);
		shard->runs = NULL;
		shard->run_count = 0;
		shard->lists_slots = layout->owners[0] != RING_NOBODY;
	}
	for (uint32_t slot = 0; slot < layout->count && layout->owners[0] != RING_NOBODY; slot++) {
		struct shard_backend *shard = &service->backends[layout->owners[slot]].shard;

		slot_runs_add(&shard->runs, &shard->run_count, slot);
	}
}

int shard_pin_slots(struct service *service, const struct service *before)
{
	CLEANUP(shard_map_free) struct shard_map map = {};
	CLEANUP(layout_free) struct layout alone = {}, after = {};

	if (service->shard.placement != PLACEMENT_SLOTS)
		return 0;
	if (!before)
		return shard_lay_out(service, NULL, &alone);
	if (shard_map_init(&map, before))
		return -1;
	shard_map_place(&map, service);
	if (shard_lay_out(service, &map, &after))
		return -1;

	/* A map that gives the same table by itself stays as it was written. */
	if (shard_lay_out(service, NULL, &alone) ||
	    memcmp(alone.owners, after.owners, after.count * sizeof(*after.owners)) != 0)
		shard_list_slots(service, &after);
	return 0;
}
