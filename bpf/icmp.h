/* SPDX-License-Identifier: GPL-2.0 */
/* ICMP of both families: errors about a flow, and the two messages that the director sends. */
#ifndef SLOTLB_BPF_ICMP_H
#define SLOTLB_BPF_ICMP_H

#include "encap.h"

/* About the kernel's own icmp_msgs_per_sec, on each CPU. */
#define ERRORS_PER_TICK 64
/* Enough for the ports behind any IPv4 options, or behind 208 bytes of extension headers. */
#define QUOTE4_SIZE 96
#define QUOTE6_SIZE 256

/* <linux/icmp.h> pulls in libc, which is not there for BPF. */
enum {
	ICMP_ECHOREPLY = 0,
	ICMP_DEST_UNREACH = 3,
	ICMP_ECHO = 8,
	ICMP_TIME_EXCEEDED = 11,
	ICMP_PARAMETERPROB = 12,
	ICMP_FRAG_NEEDED = 4, /* a code */
	ICMPV6_PKT_TOOBIG = 2,
	ICMPV6_ECHO_REQUEST = 128, /* the types below it are errors */
	ICMPV6_ECHO_REPLY = 129,
	ICMPV6_NEIGHBOUR_SOLICITATION = 135,
};

struct icmp {
	__u8 type, code;
	__sum16 check;
	__be32 rest;
};

static __always_inline __u8 icmp_protocol(const struct packet *packet)
{
	return packet->flow.ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP;
}

static __always_inline bool icmp_is_error(const struct packet *packet, __u8 type)
{
	if (packet->flow.ipv6)
		return type < ICMPV6_ECHO_REQUEST;
	return type == ICMP_DEST_UNREACH || type == ICMP_TIME_EXCEEDED ||
	       type == ICMP_PARAMETERPROB;
}

static __always_inline bool icmp_is_ping(const struct packet *packet, __u8 type)
{
	return type == (packet->flow.ipv6 ? ICMPV6_ECHO_REQUEST : ICMP_ECHO);
}

/* Replaces @packet's flow with the one that the error quotes, as its client would send it. */
static __always_inline int icmp_parse_quote(struct xdp_md *ctx, struct packet *packet)
{
	struct packet quote = {};

	quote.network = packet->transport + sizeof(struct icmp);
	if (parse_network(frame_of(ctx), &quote, packet->flow.ipv6, false))
		return SLOTLB_BAD_ICMP;
	if (!is_transport(quote.flow.protocol) || quote.traits & LATER_PIECE ||
	    quote.flow.client.half[0] != packet->flow.service.half[0] ||
	    quote.flow.client.half[1] != packet->flow.service.half[1])
		return SLOTLB_PASSED;
	if (quote.transport + sizeof(__be32) > packet->network + packet->length ||
	    parse_ports(frame_of(ctx), &quote))
		return SLOTLB_BAD_ICMP;
	packet->flow.client = quote.flow.service;
	packet->flow.client_port = quote.flow.service_port;
	packet->flow.service_port = quote.flow.client_port;
	packet->flow.protocol = quote.flow.protocol;
	packet->traits |= HAS_PORTS | ICMP_ERROR;
	return WELL_FORMED;
}

/* RFC 1122 and RFC 4443 forbid answering a source that is not a single host. */
static __always_inline bool icmp_may_answer(const struct packet *packet)
{
	const struct slotlb_ip *client = &packet->flow.client;

	if (packet->flow.ipv6)
		return client->byte[0] != 0xff && (client->half[0] | client->half[1]);
	return client->byte[12] && client->byte[12] != 127 && client->byte[12] < 224;
}

/*
 * Turns the frame round, with its tags, and gives it a new IP header for an ICMP message of @size
 * bytes that starts at what is now @message. Returns that start, or NULL.
 */
static __always_inline struct icmp *icmp_turn_round(struct xdp_md *ctx, const struct packet *packet,
						    int message, __u32 size)
{
	__u32 ip_size = packet->flow.ipv6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
	struct ip_fields fields = {
		.payload = size,
		.fragmenting = DONT_FRAGMENT,
		.protocol = icmp_protocol(packet),
	};
	/* The EtherType and the tags, and the start of the IP header if there are fewer. */
	struct {
		__u16 to[3], from[3], types[1 + 2 * SLOTLB_TAGS];
	} old, *link = frame_at(frame_of(ctx), 0, sizeof(old));
	int shift = message - ip_size - packet->network;
	void *ip;

	if (!link)
		return NULL;
	old = *link;
	if (shift && bpf_xdp_adjust_head(ctx, shift))
		return NULL;
	link = frame_at(frame_of(ctx), 0, sizeof(old));
	if (!link)
		return NULL;
	__builtin_memcpy(link->to, old.from, sizeof(old.from));
	__builtin_memcpy(link->from, old.to, sizeof(old.to));
	__builtin_memcpy(link->types, old.types, sizeof(old.types));
	if (packet->flow.ipv6) {
		ip = frame_at(frame_of(ctx), packet->network,
			      sizeof(struct ipv6hdr) + sizeof(struct icmp));
		if (!ip)
			return NULL;
		write_ipv6(ip, fields, &packet->flow.service, &packet->flow.client);
		return ip + sizeof(struct ipv6hdr);
	}
	ip = frame_at(frame_of(ctx), packet->network, sizeof(struct iphdr) + sizeof(struct icmp));
	if (!ip)
		return NULL;
	write_ipv4(ip, fields, packet->flow.service.word[3], packet->flow.client.word[3]);
	return ip + sizeof(struct iphdr);
}

GLOBAL int icmp_answer_ping(struct xdp_md *ctx, const struct packet *packet)
{
	struct icmp *icmp;
	__u16 before;

	if (!packet || !icmp_may_answer(packet))
		return SLOTLB_PASSED;
	icmp = icmp_turn_round(ctx, packet, packet->transport, payload_size(packet));
	if (!icmp)
		return SLOTLB_TRUNCATED;
	before = *(__u16 *)icmp;
	icmp->type = packet->flow.ipv6 ? ICMPV6_ECHO_REPLY : ICMP_ECHOREPLY;
	icmp->check = csum_replace(icmp->check, before, *(__u16 *)icmp);
	return SLOTLB_PING;
}

static __always_inline bool icmp_error_due(const struct packet *packet)
{
	struct slotlb_stats *stats = lookup(&slotlb_stats, 0);

	if (packet->traits & ICMP_ERROR || (packet->traits & LATER_PIECE && !packet->flow.ipv6))
		return false;
	return icmp_may_answer(packet) && stats &&
	       budget_take(&stats->errors, ERRORS_PER_TICK, clock_now());
}

/* A backend's MTU is never so low that a packet above it would be shorter than the quote. */
static __always_inline int icmp_quote(struct xdp_md *ctx, const struct packet *packet, __u32 mtu,
				      const bool ipv6)
{
	const __u32 size = sizeof(struct icmp) + (ipv6 ? QUOTE6_SIZE : QUOTE4_SIZE);
	const __u32 ip_size = ipv6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
	int excess = bpf_xdp_get_buff_len(ctx) - (packet->network + size - sizeof(struct icmp));
	struct icmp *icmp;
	__u64 sum = 0;

	if (excess < 0 || bpf_xdp_adjust_tail(ctx, -excess) ||
	    !icmp_turn_round(ctx, packet, packet->network - sizeof(*icmp), size))
		return SLOTLB_NO_HEADROOM;
	icmp = frame_at(frame_of(ctx), packet->network + ip_size, size);
	if (!icmp)
		return SLOTLB_TRUNCATED;
	icmp->type = ipv6 ? ICMPV6_PKT_TOOBIG : ICMP_DEST_UNREACH;
	icmp->code = ipv6 ? 0 : ICMP_FRAG_NEEDED;
	icmp->check = 0;
	icmp->rest = bpf_htonl(ipv6 && mtu < IP6_MIN_MTU ? IP6_MIN_MTU : mtu);
	if (ipv6)
		sum = csum_words(&packet->flow, 2 * sizeof(struct slotlb_ip)) +
		      bpf_htonl(size + IPPROTO_ICMPV6);
	icmp->check = csum_fold(sum + csum_words(icmp, size));
	return SLOTLB_TOO_BIG_SENT;
}

/* Turns the packet into an error that tells its sender the @mtu. */
GLOBAL int icmp_answer_too_big(struct xdp_md *ctx, const struct packet *packet, __u32 mtu)
{
	if (!packet || !icmp_error_due(packet))
		return SLOTLB_TOO_BIG;
	if (packet->flow.ipv6)
		return icmp_quote(ctx, packet, mtu, true);
	return icmp_quote(ctx, packet, mtu, false);
}

#endif
