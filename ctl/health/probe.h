/* SPDX-License-Identifier: GPL-2.0 */
/* Probes: each repeats one check of one server, for all who have asked for the same. */
#ifndef SLOTLB_HEALTH_PROBE_H
#define SLOTLB_HEALTH_PROBE_H

#include <sys/queue.h>
#include <event2/event.h>
#include "health/steer.h"
#include "state/service.h"

/*
 * The loop must have this many priorities. Attempts start and time out at the lowest, so when the
 * host cannot keep up, checks come less often; none fails for an answer that is waiting to be read.
 */
enum { LOOP_PRIORITIES = 3, PROBE_PRIORITY = LOOP_PRIORITIES - 1 };

enum probe_way {
	PROBE_DIRECT,  /* to the backend's own address */
	PROBE_STEERED, /* to the service address, as the table would send it */
	PROBE_LOCAL,   /* to the service address, on a backend that is this host */
};

/* What makes two probes the same. It is compared as bytes, so start from memset(). */
struct probe_target {
	struct slotlb_ip backend, service;
	struct slotlb_ip source; /* as in struct slotlb_probe */
	struct slotlb_ip tunnel_source;
	uint64_t check;
	__be32 tunnel_spread;
	uint16_t port, gue_port;
	uint8_t way, forward;
};

/* How a steered probe gets there just now. */
struct probe_path {
	struct slotlb_link link;
	struct slotlb_hop hop;
	int ifindex; /* of the kernel's route to the backend */
	int director_ifindex;
};

struct subscription {
	LIST_ENTRY(subscription) peers;
	struct probe *probe;
	/* @why is NULL after a pass. It must not unsubscribe anything. */
	void (*heard)(void *context, const char *why, int64_t began_ms);
	void *context;
	uint32_t passes, failures; /* in a row */
};

struct prober_counts {
	uint64_t probes, passed, failed;
	uint64_t skipped; /* for a fault of this host, which says nothing of the backend */
};

/* Writing to a shared store must not be enough to become root on every director. */
#define NO_PROGRAMS "a program named in a shared store needs `slotctl run --allow-programs`"

struct prober *prober_new(struct event_base *base, struct steering *steering, bool runs_programs);
/* Every subscription must have ended. */
void prober_free(struct prober *prober);
const struct prober_counts *prober_counts(const struct prober *prober);

/* @host is NULL, or a name to look up in place of the backend's address. */
void probe_subscribe(struct prober *prober, struct subscription *subscription,
		     const struct probe_target *target, struct check *check, const char *host);
void probe_unsubscribe(struct subscription *subscription);
bool probe_aims_at(const struct probe *probe, const struct probe_target *target);
/* A new path is tried at once. */
void probe_set_path(struct probe *probe, const struct probe_path *path);

#endif
