/* SPDX-License-Identifier: GPL-2.0 */
/* How to reach each backend, from the kernel's routes and neighbours. */
#ifndef SLOTLB_KERNEL_NEXTHOP_H
#define SLOTLB_KERNEL_NEXTHOP_H

#include "kernel/director.h"
#include "kernel/hop_list.h"

/* Stored in the tables' notes. */
enum reach {
	REACHABLE,
	REACH_ASKING, /* the neighbour has been asked for, and may yet answer */
	REACH_SILENT,
	REACH_NO_ROUTE,
	REACH_NO_SOURCE,
	REACH_NOT_ON_LINK,
	REACH_NO_REDIRECT,
	REACH_TOO_MANY_TAGS,
	REACH_TOO_MANY_LINKS,
	REACH_NEIGHBOURS_FULL,
	REACH_COUNT,
};

extern const char *const reach_texts[REACH_COUNT];

struct nexthop {
	struct slotlb_ip address; /* the backend's */
	enum reach reach;
	bool local, via_gateway;

	struct slotlb_ip neighbour; /* the backend or its gateway, */
	int neighbour_ifindex;	    /* on this device; 0 if there is no route */
	uint8_t mac[ETH_ALEN];
	bool stale; /* the kernel has not heard from @mac lately */

	struct slotlb_link link; /* without its EtherType and spread */
	uint32_t mtu;
	char egress[IF_NAMESIZE];
};

struct nexthops;

struct nexthops *nexthops_new(const struct director *director);
void nexthops_free(struct nexthops *set);

/* Add every address first; repeats are merged. */
void nexthops_want(struct nexthops *set, const struct slotlb_ip *address);
/*
 * Looks up the routes, and asks for all the missing neighbours at once without waiting. A backend
 * that is reachable in @known, which may be NULL, is not looked up again.
 */
int nexthops_resolve(struct nexthops *set, const struct hop_list *known);
/* Has the kernel drop what it knows of @hop's neighbour, and ask for it anew. */
void nexthops_ask_again(struct nexthops *set, struct nexthop *hop);
/* Waits for the neighbours that were asked for. */
void nexthops_await(struct nexthops *set, int64_t timeout_ms);
/* Takes those that have not answered by now for silent. */
void nexthops_give_up(struct nexthops *set);

struct hop_list *nexthops_found(struct nexthops *set);

#endif
