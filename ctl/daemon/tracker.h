/* SPDX-License-Identifier: GPL-2.0 */
/* What the controller knows of each service: its health, its next hops, and what it last logged. */
#ifndef SLOTLB_DAEMON_TRACKER_H
#define SLOTLB_DAEMON_TRACKER_H

#include <jansson.h>
#include "controller/reconcile.h"
#include "daemon/neighbours.h"
#include "health/probe.h"
#include "health/verdict.h"

struct tracked_backend {
	struct endpoint endpoint;
	struct tracked_service *service;
	char *written; /* for a server of a shard map */
	bool seen;

	struct verdict verdict;
	struct subscription *subscriptions; /* one to each of the service's addresses */
	size_t subscription_count;

	/* As the table last had them. */
	uint8_t role, reach;
	uint32_t weight;
	struct slotlb_hop hop;
	uint64_t link_hash;
	struct neighbour *neighbour;
};

struct tracked_service {
	char name[NAME_SIZE];
	struct tracker *tracker;
	uint64_t stamp;
	json_t *settings;
	char *decode_error; /* why the stored service is undecodable, or NULL */
	struct check_settings check;
	struct tracked_backend **backends; /* by endpoint; new ones wait at the end */
	size_t count, sorted;
	struct event *ramp_timer;
	bool is_map;
	bool dirty; /* the next pass is to look at it */
	bool known; /* its backends have been seen before, so differences are news */
	bool all_down, warned;
};

struct tracker {
	struct event_base *base;
	struct prober *prober;
	struct steering *steering;
	struct neighbours *neighbours;
	const char *store_url, *device;
	void (*changed)(void *context); /* asks for a pass */
	void *context;

	struct state *state;		   /* the last that was followed; not its own */
	struct tracked_service **services; /* in the order of the state's */
	size_t count;
	struct hop_list hops; /* kept, so that a change of health asks the kernel nothing */
	bool hops_hold;	      /* nothing has happened since the last pass that could change them */
	bool host_is_unchanged; /* likewise for the host's links, addresses and routes */
	struct promotion **promotions;
	size_t promotion_count;
	enum { LINK_WORKS, LINK_DOWN, LINK_UNPROVEN } link;
	int64_t link_doubted_until_ms;
	bool runs_programs;
	uint64_t health_changes;
};

/* Takes a new desired state, which must last until the next. */
void tracker_follow(struct tracker *tracker, struct state *state);
bool tracker_has_undecodable(const struct tracker *tracker);
void tracker_mark_all(struct tracker *tracker);
/* Reconciles what has changed, then logs it and adjusts the probes. The caller holds the lock. */
int tracker_reconcile(struct tracker *tracker, struct director *director, struct reconcile *how);
/* Failed checks do not count while the director's own link may be their cause. */
void tracker_see_link(struct tracker *tracker, bool running);
void tracker_clear(struct tracker *tracker);

/* For the files of the tracker. */

struct tracked_backend *tracked_find(const struct tracked_service *tracked, struct endpoint at);
/* Marks the backend as seen, adding it if it is new. */
struct tracked_backend *tracked_see(struct tracked_service *tracked, struct endpoint at,
				    bool *is_new);
/* Drops those that were not seen since the last sweep. */
void tracked_sweep(struct tracked_service *tracked);
void tracked_log(const struct tracked_backend *backend, const char *format, ...) PRINTF(2, 3);

/* In tracked_table.c. */
void tracked_table_sync(struct tracked_service *tracked, const struct service *service,
			const struct live *live);

/* In tracked_health.c. */
void tracked_take_check(struct tracked_service *tracked, const struct service *service);
/* If the targets stay the same, so do the counts of passes and failures. */
void tracked_subscribe(struct tracked_backend *backend, const struct probe_target *targets,
		       size_t count, const char *host);
/* Its next hop has stopped answering. To be called before its probes are taken away. */
void tracked_note_silence(struct tracked_backend *backend);
void tracked_start_ramps(struct tracked_service *tracked);

/* In tracked_map.c. */
void tracked_map_sync(struct tracked_service *tracked, const struct service *service);

/* In failover.c. */
void tracked_map_fail_over(struct tracked_backend *failed);
/* Collects the promotions that have ended, or with @wait, all. */
void tracker_reap(struct tracker *tracker, bool wait);

#endif
