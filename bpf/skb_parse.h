/* SPDX-License-Identifier: GPL-2.0 */
/* The little that the tc filters need to know of a packet. */
#ifndef SLOTLB_BPF_SKB_PARSE_H
#define SLOTLB_BPF_SKB_PARSE_H

#include "parse.h"

/* Returns false unless @skb has EtherType @type. @offset counts from the network header. */
static __always_inline bool load_header(struct __sk_buff *skb, __u16 type, __u32 offset,
					void *buffer, __u32 size)
{
	return skb->protocol == bpf_htons(type) &&
	       !bpf_skb_load_bytes_relative(skb, offset, buffer, size, BPF_HDR_START_NET);
}

/* Returns the key of the MAC at @offset in the Ethernet header. */
static __always_inline __u64 load_mac_key(struct __sk_buff *skb, __u32 offset)
{
	union slotlb_padded_mac mac = { .word = 0 };

	bpf_skb_load_bytes(skb, offset, mac.bytes, sizeof(mac.bytes));
	return slotlb_get_mac_key(mac.bytes);
}

/* Fills in @flow. Returns false unless @skb is IPv6, or IPv4 and not a fragment. */
static __always_inline bool load_flow(struct __sk_buff *skb, struct slotlb_flow *flow)
{
	__u32 transport = sizeof(struct ipv6hdr);
	struct ipv6hdr ip6;
	struct iphdr ip;

	if (load_header(skb, ETH_P_IP, 0, &ip, sizeof(ip)) &&
	    !(ip.frag_off & bpf_htons(IP_MF | IP_OFFSET))) {
		ip_set_v4(&flow->client, ip.saddr);
		ip_set_v4(&flow->service, ip.daddr);
		flow->protocol = ip.protocol;
		transport = ip.ihl * 4;
	} else if (load_header(skb, ETH_P_IPV6, 0, &ip6, sizeof(ip6))) {
		__builtin_memcpy(&flow->client, &ip6.saddr, sizeof(ip6.saddr));
		__builtin_memcpy(&flow->service, &ip6.daddr, sizeof(ip6.daddr));
		flow->protocol = ip6.nexthdr;
		flow->ipv6 = true;
	} else {
		return false;
	}
	if (is_transport(flow->protocol))
		bpf_skb_load_bytes_relative(skb, transport, &flow->ports, sizeof(flow->ports),
					    BPF_HDR_START_NET);
	return true;
}

#endif
