/* SPDX-License-Identifier: LGPL-2.1 */
/* What placement and shard maps add to a service. */
#ifndef SLOTLB_STATE_SHARD_H
#define SLOTLB_STATE_SHARD_H

#include "base/address.h"

enum {
	MAX_SOLR_SHARDS = 1 << 16,
	MAX_VIRTUAL_NODES = 1 << 26, /* of one classic ring */
	MAX_REPLICAS = 64,	     /* of one backend */
	DEFAULT_BALANCE_FACTOR = 125,
};

enum placement { PLACEMENT_RING, PLACEMENT_MODULO, PLACEMENT_RANGE, PLACEMENT_SLOTS };

struct backend;
struct host_text;
struct service;

extern const char *const placement_names[];

/*
 * Slots move in order, so two numbers tell how far a migration is. They count the cells of the two
 * layouts once aligned: those below @committed have moved, and the rest below @marked are moving.
 */
struct migration {
	struct service *target; /* NULL if none is under way */
	uint32_t committed, marked;
};

struct shard_settings {
	enum placement placement;
	bool placement_given;
	uint32_t vnodes; /* 0: the bounded ring */
	uint32_t balance_factor;
	uint64_t epoch;
	char *promote_hook;
	uint32_t *solr_ends; /* as in struct layout; NULL for the ranges of a new collection */
	size_t solr_end_count;
	struct migration migration;
};

struct slot_run {
	uint32_t first, last;
};

struct shard_backend {
	char *zone;
	bool lists_slots; /* even if the list is empty */
	struct slot_run *runs;
	size_t run_count;
	char **starts;
	size_t start_count;
	struct backend *replicas;
	size_t replica_count;
	/*
	 * The replica that was promoted, or NULL. The backend keeps its address all the same, since
	 * rings place it by that.
	 */
	struct backend *promoted;
};

/* Adds a slot above those that @runs has so far. */
void slot_runs_add(struct slot_run **runs, size_t *count, uint32_t slot);
/* "0-99,200", or "none". The caller frees it. */
char *slot_runs_text(const struct slot_run *runs, size_t count);

/* Solr's way to write a range of hashes: 80000000-bfffffff. */
int solr_range_parse(const char *text, uint32_t *first, uint32_t *last);

enum placement shard_default_placement(const struct service *service);
/* An address or a host name, with or without a port. */
int shard_parse_server(const char *text, struct backend *server);
/* Who takes @backend's writes: itself, or the replica that was promoted. */
const struct backend *shard_primary(const struct backend *backend);
/* Whether replica @index follows the primary, and is not the primary itself. */
bool shard_follows(const struct backend *backend, size_t index);
/* Makes @replica, which may be one of the backend's own, its primary. */
void shard_set_primary(struct backend *backend, const struct backend *replica);
/* Gives @backend the primary and the replicas of @from. */
void shard_copy_roles(struct backend *backend, const struct backend *from);
/* The backend of @service that has the address of @wanted, or NULL. */
struct backend *shard_find(const struct service *service, const struct backend *wanted);
/* The address without port or brackets. */
struct host_text shard_host(const struct backend *backend);

/* A copy of all that a file can say. */
struct service *shard_copy(const struct service *service);
/* Whether a file would say different things of them, the epoch apart. Either may be NULL. */
bool shard_services_differ(const struct service *a, const struct service *b);
/*
 * Whether @service is being migrated to what @draft asked for when that began. Beside any later
 * map, a draft that leaves a gap or changes only weights would mean something else.
 */
bool shard_migrates_to(const struct service *service, const struct service *draft);
/* Refuses an edit that sends keys to servers that do not have their data. */
int shard_check_edit(const struct service *service, const struct service *before);
/* Keeps the epoch and the promotions of @stored, unless @service names later ones. */
void shard_keep_promotions(struct service *service, const struct service *stored);

#endif
