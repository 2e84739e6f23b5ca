// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a packet's headers, from the outer UDP header on. It reaches the bytes through
 * skb_header_pointer() alone, so it changes nothing, and the fuzzer can run it in user space.
 */
#include "parse.h"

struct cursor {
	const struct sk_buff *skb;
	unsigned int offset;
	unsigned int end;
	u8 protocol; /* of what stands at the offset */
	bool later_fragment;
	enum slotlb_rx fault;
};

static bool refuse(struct cursor *at, enum slotlb_rx fault)
{
	at->fault = fault;
	return false;
}

static bool skip(struct cursor *at, unsigned int size)
{
	if (size > at->end - at->offset)
		return refuse(at, SLOTLB_RX_DROP_TRUNCATED);
	at->offset += size;
	return true;
}

/* Inlined so that the sizes are constants, and the copies a few moves. */
static __always_inline bool take(struct cursor *at, void *to, unsigned int size)
{
	const void *from;

	if (!skip(at, size))
		return false;
	from = skb_header_pointer(at->skb, at->offset - size, size, to);
	if (unlikely(!from))
		return refuse(at, SLOTLB_RX_DROP_TRUNCATED);
	if (from != to)
		memcpy(to, from, size);
	return true;
}

/* Ends the packet @size bytes from here. A quoted one is allowed to stop short of that. */
static bool limit(struct cursor *at, unsigned int size, bool quoted)
{
	if (size > at->end - at->offset)
		return quoted || refuse(at, SLOTLB_RX_DROP_TRUNCATED);
	at->end = at->offset + size;
	return true;
}

static struct in6_addr widen(__be32 address)
{
	return (struct in6_addr){ .s6_addr32 = { address } };
}

static bool parse_hops(struct cursor *at, struct slotlb_packet *packet)
{
	struct in6_addr hops[SLOTLB_GUE_MAX_HOPS];
	unsigned int i, j;

	for (i = 0; i < packet->gue.hop_count; i++) {
		hops[i] = widen(0);
		if (packet->outer.family == AF_INET ? !take(at, &hops[i], sizeof(__be32)) :
						      !take(at, &hops[i], sizeof(hops[i])))
			return false;
		for (j = 0; j < i; j++)
			if (ipv6_addr_equal(&hops[i], &hops[j]))
				return refuse(at, SLOTLB_RX_DROP_LOOP);
		if (i != packet->gue.next_hop)
			continue;
		if (ipv6_addr_equal(&hops[i], &packet->outer.destination))
			return refuse(at, SLOTLB_RX_DROP_LOOP);
		packet->hop = hops[i];
	}
	return true;
}

static bool parse_gue(struct cursor *at, struct slotlb_packet *packet)
{
	const bool v4 = packet->outer.family == AF_INET;
	const unsigned int hop_size = v4 ? sizeof(__be32) : sizeof(struct in6_addr);
	struct slotlb_gue *gue = &packet->gue;

	if (!skip(at, sizeof(struct udphdr)) || !take(at, gue, sizeof(*gue)))
		return false;
	/* Comparing the whole of hlen also rules out other variants and control messages. */
	if (gue->hop_count > SLOTLB_GUE_MAX_HOPS || gue->next_hop > gue->hop_count ||
	    gue->hlen != SLOTLB_GUE_HLEN(gue->hop_count, hop_size) || gue->flags ||
	    (gue->proto != IPPROTO_IPIP && gue->proto != IPPROTO_IPV6))
		return refuse(at, SLOTLB_RX_DROP_MALFORMED);
	if (gue->hop_count &&
	    gue->hop_type != htons(v4 ? SLOTLB_GUE_HOPS_IPV4 : SLOTLB_GUE_HOPS_IPV6))
		return refuse(at, SLOTLB_RX_DROP_MALFORMED);
	return parse_hops(at, packet);
}

static bool parse_ipv4(struct cursor *at, struct slotlb_header *header, bool quoted)
{
	struct iphdr ip;

	if (!take(at, &ip, sizeof(ip)))
		return false;
	if (ip.version != 4 || ip.ihl < sizeof(ip) / 4 || ntohs(ip.tot_len) < ip.ihl * 4)
		return refuse(at, SLOTLB_RX_DROP_MALFORMED);

	header->family = AF_INET;
	header->dsfield = ip.tos;
	header->source = widen(ip.saddr);
	header->destination = widen(ip.daddr);
	at->protocol = ip.protocol;
	at->later_fragment = ip.frag_off & htons(IP_OFFSET);
	return limit(at, ntohs(ip.tot_len) - sizeof(ip), quoted) &&
	       skip(at, ip.ihl * 4 - sizeof(ip));
}

static bool parse_ipv6(struct cursor *at, struct slotlb_header *header, bool quoted)
{
	struct ipv6hdr ip;

	if (!take(at, &ip, sizeof(ip)))
		return false;
	if (ip.version != 6)
		return refuse(at, SLOTLB_RX_DROP_MALFORMED);

	header->family = AF_INET6;
	header->dsfield = ip.priority << 4 | ip.flow_lbl[0] >> 4;
	header->source = ip.saddr;
	header->destination = ip.daddr;
	at->protocol = ip.nexthdr;
	at->later_fragment = false;
	return limit(at, ntohs(ip.payload_len), quoted);
}

static bool parse_ip(struct cursor *at, bool v4, struct slotlb_header *header, bool quoted)
{
	return v4 ? parse_ipv4(at, header, quoted) : parse_ipv6(at, header, quoted);
}

static bool is_extension(u8 protocol, bool v4)
{
	if (protocol == IPPROTO_AH)
		return true;
	return !v4 && (protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
		       protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_FRAGMENT);
}

/* Every extension header is at least as long as a fragment header, and starts like one. */
static bool skip_extensions(struct cursor *at, bool v4)
{
	while (!at->later_fragment && is_extension(at->protocol, v4)) {
		struct frag_hdr first;
		unsigned int rest = 0;

		if (!take(at, &first, sizeof(first)))
			return false;
		if (at->protocol == IPPROTO_FRAGMENT)
			at->later_fragment = first.frag_off & htons(IP6_OFFSET);
		else
			rest = first.reserved * (at->protocol == IPPROTO_AH ? 4 : 8);
		if (!skip(at, rest))
			return false;
		at->protocol = first.nexthdr;
	}
	return true;
}

static bool parse_segment(struct cursor *at, struct slotlb_packet *packet)
{
	struct slotlb_flow *flow = &packet->flow;

	if (!take(at, &flow->tcp, sizeof(flow->tcp)))
		return false;
	if (flow->tcp.doff < sizeof(flow->tcp) / 4)
		return refuse(at, SLOTLB_RX_DROP_MALFORMED);

	packet->kind = SLOTLB_KIND_SEGMENT;
	flow->client = packet->inner.source;
	flow->service = packet->inner.destination;
	return true;
}

static bool is_error(u8 type, bool v4)
{
	if (!v4)
		return !(type & ICMPV6_INFOMSG_MASK);
	return type == ICMP_DEST_UNREACH || type == ICMP_TIME_EXCEEDED ||
	       type == ICMP_PARAMETERPROB;
}

static bool parse_icmp(struct cursor *at, struct slotlb_packet *packet, bool v4)
{
	struct slotlb_flow *flow = &packet->flow;
	struct slotlb_header quoted;
	struct icmphdr icmp;
	/* RFC 792 promises no more of the segment than this. */
	struct {
		__be16 source, dest;
		__be32 seq;
	} tcp;

	if (!take(at, &icmp, sizeof(icmp)))
		return false;
	if (!is_error(icmp.type, v4))
		return true;
	if (!parse_ip(at, v4, &quoted, true) || !skip_extensions(at, v4))
		return false;
	if (at->later_fragment || at->protocol != IPPROTO_TCP)
		return true;
	if (!take(at, &tcp, sizeof(tcp)))
		return false;

	packet->kind = SLOTLB_KIND_ERROR;
	flow->client = quoted.destination;
	flow->service = quoted.source;
	flow->tcp = (struct tcphdr){ .source = tcp.dest, .dest = tcp.source, .ack = 1 };
	flow->tcp.ack_seq = htonl(ntohl(tcp.seq) + 1);
	return true;
}

static bool parse_inner(struct cursor *at, struct slotlb_packet *packet)
{
	const bool v4 = packet->gue.proto == IPPROTO_IPIP;

	packet->inner_offset = at->offset;
	packet->kind = SLOTLB_KIND_OTHER;
	if (!parse_ip(at, v4, &packet->inner, false))
		return false;
	if (!slotlb_hops_left(packet))
		return true;
	if (!skip_extensions(at, v4))
		return false;

	packet->flow.family = packet->inner.family;
	if (at->later_fragment)
		packet->kind = SLOTLB_KIND_FRAGMENT;
	else if (at->protocol == IPPROTO_TCP)
		return parse_segment(at, packet);
	else if (at->protocol == (v4 ? IPPROTO_ICMP : IPPROTO_ICMPV6))
		return parse_icmp(at, packet, v4);
	return true;
}

/* Fills in @packet, whose outer header is known, from @skb, which starts at the UDP header. */
bool slotlb_packet_parse(struct slotlb_packet *packet, const struct sk_buff *skb)
{
	struct cursor at = { .skb = skb, .end = skb->len };

	if (likely(parse_gue(&at, packet) && parse_inner(&at, packet)))
		return true;
	packet->fault = at.fault;
	return false;
}
