/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink interface of slotlb.ko. Asking the controller for the family loads the
 * module. Every command concerns the network namespace of the socket that sends it. Errors come
 * with an extended ack.
 *
 * SLOTLB_CMD_SET, with CAP_NET_ADMIN
 *	SLOTLB_A_PORT, optional: the UDP port, by default SLOTLB_GUE_PORT
 *	SLOTLB_A_PEER, any number of times: who may send to us, and to whom we may pass packets on
 *	SLOTLB_A_SERVICE, any number of times: the inner destinations that we accept
 *
 *	Replaces the whole configuration in one step, or changes nothing. The first one creates the
 *	device SLOTLB_DEVICE and binds the port in both families.
 *	-EINVAL: a malformed prefix. -E2BIG: more than SLOTLB_MAX_PREFIXES of one kind.
 *	-EADDRINUSE: the port is taken. -EEXIST: the device's name is taken.
 *	-EBUSY: another port is bound already; send SLOTLB_CMD_DEL first.
 *
 * SLOTLB_CMD_DEL, with CAP_NET_ADMIN
 *	Removes the configuration, the sockets, the device and the counters.
 *	-ENODEV: there are none.
 *
 * SLOTLB_CMD_GET, with NLM_F_DUMP
 *	No message if nothing is configured. Otherwise the first one holds SLOTLB_A_PORT and
 *	SLOTLB_A_COUNTERS. The SLOTLB_A_PEER and SLOTLB_A_SERVICE attributes follow in as many
 *	messages as they need, sorted, and without those that lie inside another. If any has
 *	NLM_F_DUMP_INTR set, the configuration changed meanwhile: ask again.
 */
#ifndef SLOTLB_GENL_H
#define SLOTLB_GENL_H

#include <linux/types.h>

#define SLOTLB_GENL_NAME "slotlb"
#define SLOTLB_GENL_VERSION 1
#define SLOTLB_DEVICE "slotlb0"
#define SLOTLB_MAX_PREFIXES 4096

enum slotlb_cmd {
	SLOTLB_CMD_UNSPEC,
	SLOTLB_CMD_GET,
	SLOTLB_CMD_SET,
	SLOTLB_CMD_DEL,
};

enum slotlb_attr {
	SLOTLB_A_UNSPEC,
	SLOTLB_A_PORT,	   /* __u16, in host order */
	SLOTLB_A_PEER,	   /* struct slotlb_prefix */
	SLOTLB_A_SERVICE,  /* struct slotlb_prefix */
	SLOTLB_A_COUNTERS, /* __u64[] by enum slotlb_rx, 4-byte aligned; later versions append */
	SLOTLB_A_MAX = SLOTLB_A_COUNTERS
};

struct slotlb_prefix {
	__u8 family;	   /* AF_INET or AF_INET6 */
	__u8 length;	   /* in bits */
	__u16 reserved;	   /* 0 */
	__be32 address[4]; /* IPv4 in the first word; every bit past the length is 0 */
};

/* What became of a packet. Each has one outcome, and a shared fragment's copy has another. */
enum slotlb_rx {
	SLOTLB_RX_KEPT_LAST,	   /* no candidate was left, or none was listed */
	SLOTLB_RX_KEPT_SYN,	   /* it opens a connection */
	SLOTLB_RX_KEPT_SOCKET,	   /* a socket holds its connection */
	SLOTLB_RX_KEPT_REQUEST,	   /* it answers a request socket's SYN-ACK */
	SLOTLB_RX_KEPT_NAT,	   /* conntrack translates its connection */
	SLOTLB_RX_KEPT_COOKIE,	   /* it returns one of our SYN cookies */
	SLOTLB_RX_KEPT_FRAGMENT,   /* it has no ports, so every candidate gets a copy */
	SLOTLB_RX_KEPT_OTHER,	   /* it has nothing to do with TCP */
	SLOTLB_RX_REDIRECTED,	   /* it went on to the next candidate */
	SLOTLB_RX_DROP_PEER,	   /* its sender is not a peer */
	SLOTLB_RX_DROP_TRUNCATED,  /* it ends within a header, or before its stated length */
	SLOTLB_RX_DROP_MALFORMED,  /* a field has a value that cannot be right */
	SLOTLB_RX_DROP_LOOP,	   /* its list names a hop twice, or sends it from us to us */
	SLOTLB_RX_DROP_SERVICE,	   /* its inner destination is not a service address */
	SLOTLB_RX_DROP_HOP,	   /* its next hop is not a peer */
	SLOTLB_RX_DROP_ROUTE,	   /* there is no unicast route to its next hop */
	SLOTLB_RX_DROP_CONGESTION, /* it was marked on the way, and its sender knows no ECN */
	SLOTLB_RX_DROP_RESOURCES,  /* memory or the backlog was full, or the device is down */
	SLOTLB_RX_COUNT
};

#endif
