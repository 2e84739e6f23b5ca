/* SPDX-License-Identifier: GPL-2.0 */
/* The neighbours that the tables send to, kept fresh and watched. */
#ifndef SLOTLB_DAEMON_NEIGHBOURS_H
#define SLOTLB_DAEMON_NEIGHBOURS_H

#include <sys/queue.h>
#include <event2/event.h>
#include "kernel/nexthop.h"

struct neighbour {
	struct slotlb_ip address;
	int ifindex;
	uint8_t mac[ETH_ALEN];
	uint8_t failures;    /* rounds of asking that went unanswered, in a row */
	uint64_t changed_in; /* the generation in which it last changed */
	unsigned int holders;
	TAILQ_ENTRY(neighbour) turns;
};

struct neighbours *neighbours_new(struct event_base *base);
/* Every neighbour must have been released. */
void neighbours_free(struct neighbours *set);

/* NULL if @hop has no neighbour. */
struct neighbour *neighbours_hold(struct neighbours *set, const struct nexthop *hop);
void neighbours_release(struct neighbours *set, struct neighbour *neighbour);

/* Takes RTM_NEWNEIGH or RTM_DELNEIGH. Returns whether any table may have to change. */
bool neighbours_hear(struct neighbours *set, struct nlmsghdr *message);
/* Reads every neighbour again, after events were lost. */
void neighbours_refresh(struct neighbours *set);
/* Starts a new generation. Returns the last one, or 0 if no neighbour changed in it. */
uint64_t neighbours_take_changes(struct neighbours *set);

/* Has the kernel verify the neighbour now, ahead of its turn. */
void neighbours_probe(struct neighbours *set, struct neighbour *neighbour);
/* Settles whether a hop that has no MAC is still being asked for, or silent. */
void neighbours_judge(struct neighbours *set, struct nexthop *hop);

#endif
