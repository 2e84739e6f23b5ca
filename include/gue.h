/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The header of `forward: gue`, shared by the XDP program, the module and the tests.
 *
 *	outer IP | UDP, checksum 0 | struct slotlb_gue | hop_count addresses | the client's packet
 *
 * It is variant 0 of Generic UDP Encapsulation, without flags. Everything after the first four
 * bytes is GUE private data, which a stock `ip fou` listener skips. With IPv4 hops the layout and
 * the port are those of GitHub's GLB.
 *
 * The hops are of the outer header's family. A director lists the slot's other candidates and
 * then the packet's first destination, or nothing if there is no other candidate or the packet is
 * UDP. A backend that does not hold the connection sends the packet to hop number next_hop and
 * increments that index. One that finds next_hop == hop_count keeps the packet, so a packet that
 * nobody claims ends where the director first sent it, and nothing loops.
 */
#ifndef SLOTLB_GUE_H
#define SLOTLB_GUE_H

#include <linux/types.h>

#define SLOTLB_GUE_PORT 19523

/* The most hops that a director sends, and that the module accepts. */
#define SLOTLB_GUE_MAX_HOPS 5

/* Values of hop_type. */
#define SLOTLB_GUE_HOPS_IPV4 0
#define SLOTLB_GUE_HOPS_IPV6 1

struct slotlb_gue {
	__u8 hlen;    /* 32-bit words after the first; the top 3 bits (version, control) are 0 */
	__u8 proto;   /* IPPROTO_IPIP or IPPROTO_IPV6 */
	__be16 flags; /* 0 */
	__be16 hop_type;
	__u8 next_hop;
	__u8 hop_count;
};

/* The size of the header with @count hops of @size bytes each, and its hlen. */
#define SLOTLB_GUE_SIZE(count, size) (sizeof(struct slotlb_gue) + (count) * (size))
#define SLOTLB_GUE_HLEN(count, size) (SLOTLB_GUE_SIZE(count, size) / 4 - 1)

#endif
