/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SLOTLB_PARSE_H
#define SLOTLB_PARSE_H

#include <linux/icmp.h>
#include <linux/icmpv6.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#ifdef __KERNEL__ /* The fuzzer brings its own. */
#include <net/ip.h>
#include <net/ipv6.h>
#endif
#include "gue.h"
#include "slotlb_genl.h"

/* An IPv4 address fills the first word of a struct in6_addr, and the others are 0. */
struct slotlb_header {
	u8 family;
	u8 dsfield;
	struct in6_addr source;
	struct in6_addr destination;
};

enum slotlb_kind {
	SLOTLB_KIND_OTHER,
	SLOTLB_KIND_FRAGMENT, /* any but the first */
	SLOTLB_KIND_SEGMENT,
	SLOTLB_KIND_ERROR, /* ICMP, about a segment that a backend sent */
};

/* A TCP connection, seen from the client. */
struct slotlb_flow {
	u8 family;
	struct in6_addr client;
	struct in6_addr service;
	/* For an error, the ports and ack_seq of the segment that would answer the quoted SYN. */
	struct tcphdr tcp;
};

struct slotlb_packet {
	struct slotlb_header outer; /* from the caller */

	struct slotlb_gue gue;
	struct in6_addr hop; /* the next one, if any is left */
	unsigned int inner_offset;
	struct slotlb_header inner;

	/* Only worked out while a hop is left, since otherwise there is nothing to decide. */
	enum slotlb_kind kind;
	struct slotlb_flow flow;

	enum slotlb_rx fault; /* why parsing failed */
};

static inline unsigned int slotlb_hops_left(const struct slotlb_packet *packet)
{
	return packet->gue.hop_count - packet->gue.next_hop;
}

bool slotlb_packet_parse(struct slotlb_packet *packet, const struct sk_buff *skb);

#endif
