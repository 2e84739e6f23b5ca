// SPDX-License-Identifier: GPL-2.0
/*
 * The module's parser, compiled for user space. It never reads outside the packet, it judges a
 * packet alike however the bytes are split into pages, and what it accepts is safe to act on.
 */
#include <netinet/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include "fuzz/fuzz.h"

typedef uint8_t u8;

#define likely(condition) (condition)
#define unlikely(condition) (condition)
#define IP_OFFSET 0x1fff
#define IP6_OFFSET 0xfff8

struct frag_hdr {
	u8 nexthdr, reserved;
	__be16 frag_off;
	__be32 identification;
};

struct sk_buff {
	const u8 *data;
	unsigned int len, linear;
};

/* Unlike the kernel's, it does not forgive a read past the end: the parser must not ask. */
static const void *skb_header_pointer(const struct sk_buff *skb, unsigned int offset,
				      unsigned int size, void *buffer)
{
	assert(offset <= skb->len && size <= skb->len - offset);
	return offset + size <= skb->linear ? skb->data + offset :
					      memcpy(buffer, skb->data + offset, size);
}

static bool ipv6_addr_equal(const struct in6_addr *a, const struct in6_addr *b)
{
	return !memcmp(a, b, sizeof(*a));
}

#include "../../kmod/parse.c" /* NOLINT(bugprone-suspicious-include) */

static void check_accepted(const struct slotlb_packet *packet, const struct sk_buff *skb)
{
	const unsigned int hop_size = packet->outer.family == AF_INET ? 4 : 16;
	const bool v4 = packet->inner.family == AF_INET;
	const u8 *inner = skb->data + packet->inner_offset, *hops = skb->data + 16;

	assert(packet->gue.next_hop <= packet->gue.hop_count);
	assert(packet->gue.hop_count <= SLOTLB_GUE_MAX_HOPS);
	assert(packet->inner_offset == 12U + 4 * skb->data[8]);
	assert(packet->inner_offset == 16 + packet->gue.hop_count * hop_size);
	assert(packet->inner_offset + (v4 ? 20 : 40) <= skb->len);
	assert(inner[0] >> 4 == (v4 ? 4 : 6));
	assert(!memcmp(&packet->inner.destination, inner + (v4 ? 16 : 24), v4 ? 4 : 16));
	if (!slotlb_hops_left(packet))
		return;
	assert(!memcmp(&packet->hop, hops + packet->gue.next_hop * hop_size, hop_size));
	assert(!ipv6_addr_equal(&packet->hop, &packet->outer.destination));
}

static void parse_both_ways(u8 family, const u8 *data, size_t size)
{
	const struct sk_buff linear = { data, size, size }, paged = { data, size, 0 };
	struct slotlb_packet packets[2];
	bool accepted;

	memset(packets, 0, sizeof(packets));
	packets[0].outer.family = packets[1].outer.family = family;
	accepted = slotlb_packet_parse(&packets[0], &linear);
	assert(accepted == slotlb_packet_parse(&packets[1], &paged));
	assert(!memcmp((u8 *)&packets[0], (u8 *)&packets[1], sizeof(*packets)));
	if (accepted)
		check_accepted(packets, &linear);
	else
		assert(packets->fault >= SLOTLB_RX_DROP_TRUNCATED &&
		       packets->fault <= SLOTLB_RX_DROP_LOOP);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	parse_both_ways(AF_INET, data, size);
	parse_both_ways(AF_INET6, data, size);
	return 0;
}
