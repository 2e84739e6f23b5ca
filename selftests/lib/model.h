/* SPDX-License-Identifier: GPL-2.0 */
/* A model of one service's moves, which says whether a packet went where the rules allow. */
#ifndef SLOTLB_SELFTESTS_MODEL_H
#define SLOTLB_SELFTESTS_MODEL_H

#include "base/util.h"
#include "flow_class.h"

enum { MODEL_SLOTS = 32, TCP_IDLE_MS = 1800, UDP_IDLE_MS = 500, AFFINITY_MS = 700 };

/* In milliseconds: something happened, or will, between the two. */
struct interval {
	int64_t from, to;
};

/* Backends are host numbers below 64, and a set of them is a bit mask. */
struct model_slot {
	unsigned int owner;
	uint64_t bases[SLOTLB_CLASS_COUNT]; /* those that may be the base until the deadline */
	struct interval deadlines[SLOTLB_CLASS_COUNT];
};

struct model {
	struct model_slot slots[MODEL_SLOTS];
	unsigned int down_host; /* the backend that is unreachable, or 0 */
	bool has_affinity;
	bool records_full; /* there may be no cell for a record */
};

struct model_client {
	uint64_t hosts; /* those that its affinity may name */
	struct interval expiry;
};

struct model_flow {
	enum slotlb_class class;
	unsigned int slot, host;
	uint32_t sequence, last_sequence; /* of the next SYN, and of the one before */
	bool was_syn_recorded;		  /* the slot was surely moving at that SYN */
	bool was_host_down;		  /* at any time since the flow's last packet */
	struct interval expiry;
	struct model_client *client;
};

struct model_packet {
	enum { SYN, DATA, RESET, RELATED } type;
	struct interval when;
	unsigned int host; /* where the program sent it */
};

/* Packets that tested a rule: the model allowed less for them than it would have without it. */
extern struct model_coverage {
	unsigned int packets;
	unsigned int live_flows, bases;		     /* sent to another backend than the owner */
	unsigned int recorded_syns, unrecorded_syns; /* retransmissions, likewise */
	unsigned int affinity;			     /* new flows, likewise */
	unsigned int udp_deadlines; /* sent to the owner while TCP still had a base */
	unsigned int down_bases;    /* SYNs in a slot whose base was down */
} model_coverage;

void model_start(struct model *model, const unsigned int owners[MODEL_SLOTS]);
/*
 * @removed_host was removed by force, or is 0. Call model_update_flow() for each flow afterwards.
 */
void model_change(struct model *model, const unsigned int owners[MODEL_SLOTS],
		  unsigned int removed_host, struct interval when);
void model_update_flow(const struct model *model, struct model_flow *flow,
		       unsigned int removed_host);
/* Returns false, and prints why, if the packet went to a backend that the rules do not allow. */
bool model_packet(const struct model *model, struct model_flow *flow,
		  const struct model_packet *packet);
void model_print_coverage(void);

#endif
