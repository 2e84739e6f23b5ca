/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parser. It is compiled twice: with @plain set it gives up on anything but a whole packet
 * without options, which leaves every offset a constant, and without it it takes anything.
 *
 * Each step returns WELL_FORMED, or the outcome for the packet should it turn out to be for a
 * service. It fills in what it can first, so that the caller can tell.
 */
#ifndef SLOTLB_BPF_PARSE_H
#define SLOTLB_BPF_PARSE_H

#include <linux/tcp.h>
#include <linux/udp.h>
#include "base.h"

#define WELL_FORMED SLOTLB_FORWARDED
#define NOT_PLAIN SLOTLB_OUTCOME_COUNT

#define MAX_EXTENSIONS 8
/* Above the longest chain of extension headers that fits any frame's first buffer. */
#define MAX_OFFSET 0x3fff

/* Fields are tested as they lie in the packet, which spares swapping them. */
#define TCP_CONTROL_OFFSET 12
#define TCP_FIN bpf_htons(0x01)
#define TCP_SYN bpf_htons(0x02)
#define TCP_RST bpf_htons(0x04)
#define TCP_ACK bpf_htons(0x10)
#define DONT_FRAGMENT bpf_htonl(IP_DF)

enum trait {
	HAS_PORTS = 1 << 0,
	FIRST_PIECE = 1 << 1,
	LATER_PIECE = 1 << 2,
	ICMP_ERROR = 1 << 3, /* the flow is the one that it quotes */
};

/* Holds no pointer, so that it outlives bpf_xdp_adjust_head() and can go to global functions. */
struct packet {
	struct slotlb_flow flow;
	__u32 length; /* of the IP packet, without the frame's padding */
	__u32 network, transport;
	__be32 id; /* of a fragmented datagram */
	__be32 sequence;
	__u32 fragmenting; /* IPv4's second word; for IPv6, just IP_DF */
	__u32 tcp_control; /* the header length and the flags */
	__u8 tos;
	__u8 traits;
	__u16 unused;
};

struct frame {
	void *data, *end;
	__u32 known; /* a constant: this many bytes have been found to be there */
};

static __always_inline struct frame frame_of(const struct xdp_md *ctx)
{
	return (struct frame){ (void *)(long)ctx->data, (void *)(long)ctx->data_end, 0 };
}

static __always_inline void *frame_at(struct frame frame, __u64 offset, __u32 size)
{
	void *at = frame.data + offset;

	if (!__builtin_constant_p(offset)) {
		/* Without the barriers, clang bounds one copy of a value and uses another. */
		barrier_var(offset);
		if (offset > MAX_OFFSET)
			return NULL;
		at = frame.data + offset;
		barrier_var(at);
	}
	__builtin_assume(at);
	if (__builtin_constant_p(offset) && offset + size <= frame.known)
		return at;
	return likely(at + size <= frame.end) ? at : NULL;
}

/* One bounds check in the place of all those that it covers. */
static __always_inline bool frame_require(struct frame *frame, const __u32 size)
{
	if (unlikely(frame->data + size > frame->end))
		return false;
	frame->known = size;
	return true;
}

static __always_inline bool is_transport(__u8 protocol)
{
	return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP;
}

static __always_inline bool is_extension(const struct slotlb_flow *flow)
{
	switch (flow->protocol) {
	case IPPROTO_HOPOPTS:
	case IPPROTO_ROUTING:
	case IPPROTO_FRAGMENT:
	case IPPROTO_DSTOPTS:
		return flow->ipv6;
	default:
		return flow->protocol == IPPROTO_AH;
	}
}

static __always_inline void ip_set_v4(struct slotlb_ip *ip, __be32 address)
{
	ip->half[0] = 0;
	ip->word[2] = bpf_htonl(0xffff);
	ip->word[3] = address;
}

static __always_inline void ip_load_v6(struct slotlb_ip *ip, const struct in6_addr *address)
{
	ip->half[0] = ((const __u64 *)address)[0];
	ip->half[1] = ((const __u64 *)address)[1];
}

static __always_inline void ip_store_v6(void *to, const struct slotlb_ip *ip)
{
	((__u64 *)to)[0] = ip->half[0];
	((__u64 *)to)[1] = ip->half[1];
}

/* Steps over up to two VLAN tags. Returns the EtherType, or 0. */
static __always_inline __be16 parse_ethernet(struct frame frame, struct packet *packet,
					     const bool plain)
{
#pragma unroll
	for (int tags = 0; tags <= (plain ? 0 : SLOTLB_TAGS); tags++) {
		const __be16 *type;

		packet->network = ETH_HLEN + tags * sizeof(__be32);
		type = frame_at(frame, packet->network - sizeof(*type), sizeof(*type));
		if (!type)
			return 0;
		if (plain || (*type != bpf_htons(ETH_P_8021Q) && *type != bpf_htons(ETH_P_8021AD)))
			return *type;
	}
	return 0;
}

static __always_inline int parse_ipv4(struct frame frame, struct packet *packet, const bool plain)
{
	const struct iphdr *ip = frame_at(frame, packet->network, sizeof(*ip));

	if (!ip)
		return SLOTLB_PASSED;
	ip_set_v4(&packet->flow.client, ip->saddr);
	ip_set_v4(&packet->flow.service, ip->daddr);
	packet->flow.protocol = ip->protocol;
	packet->length = bpf_ntohs(ip->tot_len);
	packet->tos = ip->tos;
	packet->id = ip->id;
	packet->fragmenting = *(const __u32 *)&ip->id;
	packet->transport = packet->network + (plain ? sizeof(*ip) : ip->ihl * 4);
	if (plain)
		return *(const __u8 *)ip == 0x45 &&
				       !(packet->fragmenting & bpf_htonl(IP_MF | IP_OFFSET)) ?
			       WELL_FORMED :
			       NOT_PLAIN;
	if (ip->version != 4 || ip->ihl * 4 < sizeof(*ip))
		return SLOTLB_BAD_IP;
	if (ip->frag_off & bpf_htons(IP_OFFSET))
		packet->traits |= LATER_PIECE;
	else if (ip->frag_off & bpf_htons(IP_MF))
		packet->traits |= FIRST_PIECE;
	return WELL_FORMED;
}

static __always_inline int parse_ipv6(struct frame frame, struct packet *packet)
{
	const struct ipv6hdr *ip = frame_at(frame, packet->network, sizeof(*ip));
	__u32 first;

	if (!ip)
		return SLOTLB_PASSED;
	first = bpf_ntohl(*(const __be32 *)ip) >> 20;
	ip_load_v6(&packet->flow.client, &ip->saddr);
	ip_load_v6(&packet->flow.service, &ip->daddr);
	packet->flow.ipv6 = true;
	packet->flow.protocol = ip->nexthdr;
	packet->length = sizeof(*ip) + bpf_ntohs(ip->payload_len);
	packet->tos = first;
	packet->fragmenting = DONT_FRAGMENT;
	packet->transport = packet->network + sizeof(*ip);
	return likely(first >> 8 == 6) ? WELL_FORMED : SLOTLB_BAD_IP;
}

/* Steps over one extension header. None is shorter than the fragment header. */
static __always_inline int parse_extension(struct frame frame, struct packet *packet)
{
	const struct frag_hdr *header = frame_at(frame, packet->transport, sizeof(*header));
	__u32 units;

	if (!header)
		return SLOTLB_TRUNCATED;
	units = ((const struct ipv6_opt_hdr *)header)->hdrlen;
	if (packet->flow.protocol == IPPROTO_FRAGMENT) {
		packet->id = header->identification;
		packet->transport += sizeof(*header);
		if (header->frag_off & bpf_htons(IP6_OFFSET))
			packet->traits |= LATER_PIECE;
		else if (header->frag_off & bpf_htons(IP6_MF))
			packet->traits |= FIRST_PIECE;
	} else {
		packet->transport +=
			packet->flow.protocol == IPPROTO_AH ? (units + 2) * 4 : (units + 1) * 8;
	}
	packet->flow.protocol = header->nexthdr;
	return WELL_FORMED;
}

/* From @packet->network to the transport header, or to the data of a later fragment. */
static __always_inline int parse_network(struct frame frame, struct packet *packet, bool ipv6,
					 const bool plain)
{
	int fault = ipv6 ? parse_ipv6(frame, packet) : parse_ipv4(frame, packet, plain);

	if (plain)
		return fault;
#pragma unroll
	/* Unrolled, since Linux 6.1 refuses the loop that clang makes of it as a "back-edge". */
	for (int seen = 0; seen <= MAX_EXTENSIONS; seen++) {
		if (fault || !is_extension(&packet->flow) || packet->traits & LATER_PIECE)
			break;
		fault = seen < MAX_EXTENSIONS ? parse_extension(frame, packet) :
						SLOTLB_HEADER_CHAIN;
	}
	return fault;
}

/* What follows the IP headers, by the IP length. Negative if that is shorter than they are. */
static __always_inline int payload_size(const struct packet *packet)
{
	return packet->network + packet->length - packet->transport;
}

static __always_inline bool is_all_there(struct xdp_md *ctx, struct frame frame,
					 const struct packet *packet, const bool plain)
{
	__u64 end = packet->network + (__u64)packet->length;

	return likely(end <= (__u64)(frame.end - frame.data)) ||
	       (!plain && end <= bpf_xdp_get_buff_len(ctx));
}

/* Checks that the packet is all there, with at least @size bytes after its IP headers. */
static __always_inline int parse_extent(struct xdp_md *ctx, const struct packet *packet, int size)
{
	if (payload_size(packet) < size)
		return SLOTLB_BAD_LENGTH;
	return is_all_there(ctx, frame_of(ctx), packet, false) ? WELL_FORMED : SLOTLB_TRUNCATED;
}

static __always_inline int parse_ports(struct frame frame, struct packet *packet)
{
	const __be32 *ports = frame_at(frame, packet->transport, sizeof(*ports));

	if (!ports)
		return SLOTLB_TRUNCATED;
	packet->flow.ports = *ports;
	packet->traits |= HAS_PORTS;
	return WELL_FORMED;
}

/* @claimed is the length that a transport header of at least @least bytes gives. */
static __always_inline int check_transport(struct xdp_md *ctx, struct frame frame,
					   const struct packet *packet, int claimed,
					   const int least, const bool plain)
{
	int fault;

	if (likely(claimed >= least && claimed <= payload_size(packet) &&
		   is_all_there(ctx, frame, packet, plain)))
		return WELL_FORMED;
	fault = plain ? NOT_PLAIN : parse_extent(ctx, packet, least);
	if (fault)
		return fault;
	return claimed >= least && packet->traits & FIRST_PIECE ? WELL_FORMED :
								  SLOTLB_BAD_TRANSPORT;
}

static __always_inline int parse_transport(struct xdp_md *ctx, struct frame frame,
					   struct packet *packet, const bool plain)
{
	const struct tcphdr *tcp;
	const struct udphdr *udp;

	if (parse_ports(frame, packet))
		return SLOTLB_TRUNCATED;
	if (likely(packet->flow.protocol == IPPROTO_TCP)) {
		tcp = frame_at(frame, packet->transport, sizeof(*tcp));
		if (!tcp)
			return SLOTLB_TRUNCATED;
		packet->sequence = tcp->seq;
		packet->tcp_control = *(const __u16 *)((const void *)tcp + TCP_CONTROL_OFFSET);
		return check_transport(ctx, frame, packet, tcp->doff * 4, sizeof(*tcp), plain);
	}
	if (unlikely(packet->flow.protocol != IPPROTO_UDP))
		return SLOTLB_PASSED;
	udp = frame_at(frame, packet->transport, sizeof(*udp));
	if (!udp)
		return SLOTLB_TRUNCATED;
	return check_transport(ctx, frame, packet, bpf_ntohs(udp->len), sizeof(*udp), plain);
}

#endif
