/* SPDX-License-Identifier: GPL-2.0 */
/* Between the schedule of a probe and the kinds of check, which each make one attempt of it. */
#ifndef SLOTLB_HEALTH_ATTEMPT_H
#define SLOTLB_HEALTH_ATTEMPT_H

#include "health/probe.h"

struct prober {
	struct event_base *base;
	struct steering *steering;
	struct evdns_base *resolver; /* made on first use */
	SLIST_HEAD(, web) webs;
	void *probes; /* a tree, by target */
	struct prober_counts counts;
	int64_t next_first_us;
	int64_t skips_hushed_until_ms, misses_hushed_until_ms;

	bool runs_programs;
	unsigned int children;
	TAILQ_HEAD(, probe) queue; /* of those that wait for a child to end */
};

struct probe {
	struct probe_target target;
	struct prober *prober;
	struct check *check;
	struct probe_path path;
	LIST_HEAD(, subscription) subscriptions;
	struct event *timer, *io;
	int64_t due_ms; /* of the attempt that is running, or of the next */
	int64_t began_ms, deadline_ms;
	bool running, reprieved;
	bool has_run; /* since it was last brought forward */

	char *host;
	struct slotlb_ip address; /* the backend's, or the last that @host had */
	struct evdns_getaddrinfo_request *lookup;

	int fd;			     /* the socket, or the child's pidfd */
	struct slotlb_probe_key key; /* port 0 unless it is being steered */
	TAILQ_ENTRY(probe) in_queue;
	bool queued;
	union {
		uint16_t query_id;
		pid_t child;
		struct transfer *transfer;
	};
};

struct probe_kind {
	/* Sees to it that one of the three functions below is called, unless time runs out. */
	void (*start)(struct probe *probe);
	/* Optional. Ends whatever start() left running; it may be called when nothing is. */
	void (*stop)(struct probe *probe);
};

extern const struct probe_kind probe_tcp, probe_http, probe_dns, probe_exec;

void probe_pass(struct probe *probe);
void probe_fail(struct probe *probe, const char *format, ...) PRINTF(2, 3);
/* This host could not make the attempt, and failure() says why. */
void probe_skip(struct probe *probe);
/* The attempt has had an answer. Warns if it cannot have come from where the probe is aimed. */
void probe_vet_answer(struct probe *probe);

/* Starts the attempt's timeout again. */
void probe_allow_time(struct probe *probe);
/* Calls @ready with the probe, once, when its descriptor is ready for @what. */
void probe_await(struct probe *probe, short what, event_callback_fn ready);

/* In connect.c. Both return false if they have ended the attempt instead. */
bool probe_connect(struct probe *probe, int type);
bool probe_is_connected(struct probe *probe);
void probe_disconnect(struct probe *probe);
/* Ends the attempt with @error, as a failure or a skip according to whose fault it is. */
void probe_fail_errno(struct probe *probe, int error);

/* In http.c. */
void webs_free(struct prober *prober);

#endif
