// SPDX-License-Identifier: LGPL-2.1
/* What an edit of a stored shard map keeps: slots where they are, promotions and the epoch. */
#include <stdlib.h>
#include "state/codec.h"
#include "state/shard_map.h"
#include "state/shard_part.h"

static bool is_map_edit(const struct service *service, const struct service *before)
{
	return before && !before->listener_count && !service->listener_count;
}

struct service *shard_copy(const struct service *service)
{
	json_auto_t *mapping = service_encode(service, FORM_CONFIG);

	return service_decode(mapping, FORM_CONFIG);
}

bool shard_services_differ(const struct service *a, const struct service *b)
{
	json_auto_t *left = a ? service_encode(a, FORM_CONFIG) : NULL;
	json_auto_t *right = b ? service_encode(b, FORM_CONFIG) : NULL;

	json_object_del(left, "epoch");
	json_object_del(right, "epoch");
	return !json_equal(left, right);
}

/* A file from before a promotion would send writes, or reads, back to a primary that failed. */
void shard_keep_promotions(struct service *service, const struct service *stored)
{
	bool stale = service->shard.epoch && service->shard.epoch < stored->shard.epoch;

	for (size_t i = 0; i < stored->backend_count; i++) {
		const struct backend *old = &stored->backends[i];
		struct backend *backend = old->shard.promoted ? shard_find(service, old) : NULL;
		const struct backend *named = backend ? backend->shard.promoted : NULL;

		if (backend && (!named || (stale && backend_compare(named, old->shard.promoted))))
			shard_copy_roles(backend, old);
	}
	service->shard.epoch = MAX(service->shard.epoch, stored->shard.epoch);
}

int shard_carry(struct service *service, const struct service *stored)
{
	struct migration *migration = &service->shard.migration;

	if (!is_map_edit(service, stored))
		return 0;
	shard_keep_promotions(service, stored);
	if (!stored->shard.migration.target)
		return 0;

	service_free(migration->target);
	*migration = stored->shard.migration;
	migration->target = shard_copy(stored->shard.migration.target);
	return migration->target ? 0 : -1;
}

static bool same_starts(const struct shard_backend *a, const struct shard_backend *b)
{
	if (a->start_count != b->start_count)
		return false;
	for (size_t i = 0; i < a->start_count; i++)
		if (strcmp(a->starts[i], b->starts[i]) != 0)
			return false;
	return true;
}

static bool same_hash_ranges(const struct shard_settings *a, const struct shard_settings *b)
{
	size_t count = a->solr_end_count;

	return count == b->solr_end_count &&
	       (!count || !memcmp(a->solr_ends, b->solr_ends, count * sizeof(*a->solr_ends)));
}

/* Addresses are compared as written, since ketama hashes their text. */
static bool same_placement(const struct service *a, const struct service *b)
{
	if (a->hash != b->hash || a->slots != b->slots || a->backend_count != b->backend_count ||
	    a->shard.placement != b->shard.placement || a->shard.vnodes != b->shard.vnodes ||
	    !same_hash_ranges(&a->shard, &b->shard))
		return false;
	for (size_t i = 0; i < a->backend_count; i++) {
		const struct backend *x = &a->backends[i], *y = &b->backends[i];

		if (strcmp(x->written, y->written) != 0 || x->weight != y->weight ||
		    !shard_same_slots(x, y) || !same_starts(&x->shard, &y->shard))
			return false;
	}
	return true;
}

static bool is_migrating(const struct service *service)
{
	return service->shard.migration.target;
}

bool shard_migrates_to(const struct service *service, const struct service *draft)
{
	CLEANUP(service_free_indirect) struct service *goal = NULL, *target = NULL;
	struct service start = *service;

	if (!is_migrating(service))
		return false;
	start.shard.migration = (struct migration){};
	goal = shard_copy(draft);
	target = shard_copy(service->shard.migration.target);
	if (!goal || !target || shard_pin_slots(goal, &start))
		return false;
	shard_keep_promotions(goal, service);
	shard_keep_promotions(target, service);
	return !shard_services_differ(goal, target);
}

/* Whether @to has the data of @from already, as after a failover. */
static bool has_data_of(const struct backend *to, const struct backend *from)
{
	const struct backend *server = shard_primary(to);

	for (size_t i = 0; i < from->shard.replica_count; i++)
		if (!backend_compare(&from->shard.replicas[i], server))
			return true;
	return to == from || !backend_compare(shard_primary(from), server);
}

static bool strands_data(const struct shard_map *map)
{
	if (!shard_map_holds_data(map))
		return false;
	if (!map->aligned || map->next.owners[0] == RING_NOBODY)
		return true;
	for (uint32_t cell = 0; cell < map->layout.count; cell++)
		if (!has_data_of(map->backends[map->next.owners[cell]],
				 map->backends[map->layout.owners[cell]]))
			return true;
	return false;
}

int shard_check_edit(const struct service *service, const struct service *before)
{
	CLEANUP(shard_map_free) struct shard_map map = {};

	/* While a migration is under way, shard_settle() lets nothing else move a slot. */
	if (!is_map_edit(service, before) || is_migrating(before) ||
	    same_placement(service, before))
		return 0;
	if (shard_map_init(&map, before) || shard_map_aim(&map, service))
		return -1;
	if (!strands_data(&map))
		return 0;
	return fail(
		"keys would change owner without their data; 'slotctl migrate' moves both, and --force only the keys");
}

/* Progress that no migration made would give slots away with nothing copied. */
static int check_new_migration(const struct service *service, const struct service *before)
{
	CLEANUP(shard_map_free) struct shard_map map = {};

	if (before && service->shard.migration.committed)
		return fail("the file is of a migration under way, but the stored map has none");
	return shard_map_init(&map, service);
}

int shard_settle(struct service *service, const struct service *before)
{
	if (!is_map_edit(service, before))
		before = NULL;
	if (service->listener_count)
		return 0;
	if (shard_validate(service))
		return -1;
	if (before && is_migrating(before) && is_migrating(service) &&
	    !same_placement(service, before))
		return fail("a migration is under way; let `slotctl migrate` finish it first");
	if (is_migrating(service) && !(before && is_migrating(before)))
		return check_new_migration(service, before);
	/* A migration counts from the slots as they are listed, and ends with its target's. */
	return before && is_migrating(before) ? 0 : shard_pin_slots(service, before);
}

void shard_changed(struct service *service, const struct service *before)
{
	if (is_map_edit(service, before))
		service->shard.epoch = MAX(service->shard.epoch, before->shard.epoch + 1);
}
