/* SPDX-License-Identifier: GPL-2.0 */
/* Outer headers, written into memory that the caller has made room in and bounded. */
#ifndef SLOTLB_BPF_ENCAP_H
#define SLOTLB_BPF_ENCAP_H

#include "gue.h"
#include "parse.h"

#define GUE_SIZE (sizeof(struct udphdr) + sizeof(struct slotlb_gue))
/* RFC 8086 has tunnels take their source ports from the dynamic range. */
#define ENTROPY_PORTS 0xc000
#define FLOW_LABEL_MASK 0xfffff

struct tunnel {
	const struct slotlb_link *link;
	const struct slotlb_hop *hop;
	const struct slotlb_ip *address; /* the backend's */
	__u32 entropy;			 /* from the flow's hash */
	__u32 hop_count;
	__be16 gue_port;
	bool ipv6, gue;
};

static __always_inline __u32 encap_ip_size(const struct tunnel *tunnel)
{
	return tunnel->ipv6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
}

static __always_inline __u32 encap_hop_size(const struct tunnel *tunnel)
{
	return tunnel->ipv6 ? sizeof(struct in6_addr) : sizeof(__be32);
}

/* What encap_write() writes: Ethernet, IP, and GUE up to its hops. */
static __always_inline __u32 encap_fixed_size(const struct tunnel *tunnel)
{
	return ETH_HLEN + encap_ip_size(tunnel) + (tunnel->gue ? GUE_SIZE : 0);
}

/* What comes between the Ethernet header and the inner packet. */
static __always_inline __u32 encap_overhead(const struct tunnel *tunnel)
{
	return encap_fixed_size(tunnel) - ETH_HLEN + tunnel->hop_count * encap_hop_size(tunnel);
}

struct ip_fields {
	__u32 payload;
	__u32 fragmenting;
	__u32 flow_label;
	__u8 tos, protocol;
};

static __always_inline void write_ipv4(void *at, struct ip_fields fields, __be32 from, __be32 to)
{
	__u32 words[5] = {
		bpf_htonl((0x45 << 24 | sizeof(struct iphdr)) + (fields.tos << 16) +
			  fields.payload),
		fields.fragmenting,
		bpf_htonl(DEFAULT_TTL << 24 | fields.protocol << 16),
		from,
		to,
	};

#pragma unroll
	for (int i = 0; i < 5; i++)
		((__u32 *)at)[i] = words[i];
	((struct iphdr *)at)->check = csum_fold(csum_words(words, sizeof(words)));
}

static __always_inline void write_ipv6(struct ipv6hdr *ip, struct ip_fields fields,
				       const struct slotlb_ip *from, const struct slotlb_ip *to)
{
	*(__be32 *)ip = bpf_htonl(6 << 28 | fields.tos << 20 | fields.flow_label);
	ip->payload_len = bpf_htons(fields.payload);
	ip->nexthdr = fields.protocol;
	ip->hop_limit = DEFAULT_TTL;
	ip_store_v6(&ip->saddr, from);
	ip_store_v6(&ip->daddr, to);
}

static __always_inline void write_gue(void *at, const struct tunnel *tunnel, __u32 payload,
				      __u8 protocol)
{
	struct slotlb_gue *gue = at + sizeof(struct udphdr);
	struct udphdr *udp = at;

	udp->source = (__be16)tunnel->entropy | bpf_htons(ENTROPY_PORTS);
	udp->dest = tunnel->gue_port;
	udp->len = bpf_htons(payload);
	udp->check = 0;
	gue->hlen = 1 + tunnel->hop_count * encap_hop_size(tunnel) / 4;
	gue->proto = protocol;
	gue->flags = 0;
	gue->hop_type = bpf_htons(tunnel->ipv6 ? SLOTLB_GUE_HOPS_IPV6 : SLOTLB_GUE_HOPS_IPV4);
	gue->next_hop = 0;
	gue->hop_count = tunnel->hop_count;
}

static __always_inline void encap_write(void *at, const struct tunnel *tunnel,
					const struct packet *packet)
{
	const struct slotlb_link *link = tunnel->link;
	__be32 source = link->source.word[3] | (tunnel->entropy & link->spread);
	__u8 inner = packet->flow.ipv6 ? IPPROTO_IPV6 : IPPROTO_IPIP;
	struct ip_fields fields = {
		.payload = encap_overhead(tunnel) - encap_ip_size(tunnel) + packet->length,
		.fragmenting = packet->fragmenting & DONT_FRAGMENT,
		.flow_label = tunnel->entropy & FLOW_LABEL_MASK,
		.tos = packet->tos,
		.protocol = tunnel->gue ? IPPROTO_UDP : inner,
	};

	/* The second store covers the two bytes that the first writes past the address. */
	*(__u64 *)at = *(const __u64 *)tunnel->hop;
	*(__u64 *)(at + ETH_ALEN) = *(const __u64 *)link;
	at += ETH_HLEN;
	if (tunnel->ipv6) {
		write_ipv6(at, fields, &link->source, tunnel->address);
		((struct ipv6hdr *)at)->saddr.in6_u.u6_addr32[3] = source;
	} else {
		/* A packet that routers may fragment needs an id that its neighbours lack. */
		if (unlikely(!fields.fragmenting)) {
			__u32 own = packet->fragmenting;

			barrier_var(own);
			fields.fragmenting = (own ^ own << 16 ^ own >> 16 ^ tunnel->entropy) &
					     bpf_htonl(0xffff0000);
		}
		write_ipv4(at, fields, source, tunnel->hop->address);
	}
	if (tunnel->gue)
		write_gue(at + encap_ip_size(tunnel), tunnel, fields.payload, inner);
}

#endif
