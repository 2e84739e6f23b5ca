// SPDX-License-Identifier: GPL-2.0
/*
 * Covers the changes to the host that slotctl has not seen, as when no controller is running.
 *
 * It learns new MACs and addresses from the ARP and ICMPv6 packets that the host sends, which come
 * before a neighbour can use either. It also drops a packet for a service address that the host
 * routes back out, as it does once IP forwarding has been turned on.
 */
#include <linux/pkt_cls.h>
#include "index_lookup.h"
#include "skb_parse.h"

/* <linux/if_arp.h> pulls in libc, which is not there for BPF. */
#define ARP_SENDER_IP_OFFSET 14

static __always_inline __u64 load_source_mac_key(struct __sk_buff *skb)
{
	return load_mac_key(skb, offsetof(struct ethhdr, h_source));
}

/* Returns false unless @skb is ARP or ICMPv6. The sender's address goes in @flow->service. */
static __always_inline bool load_sender(struct __sk_buff *skb, struct slotlb_flow *flow)
{
	__be32 address;

	if (load_header(skb, ETH_P_ARP, ARP_SENDER_IP_OFFSET, &address, sizeof(address))) {
		ip_set_v4(&flow->service, address);
		return true;
	}
	if (skb->protocol != bpf_htons(ETH_P_IPV6) || !load_flow(skb, flow))
		return false;
	flow->service = flow->client;
	return flow->protocol == IPPROTO_ICMPV6;
}

static __always_inline void learn_sender(struct __sk_buff *skb)
{
	struct slotlb_flow flow = {};
	struct slotlb_entry *entry;

	if (!load_sender(skb, &flow))
		return;
	slotlb_add_mac(&device.own_macs, load_source_mac_key(skb));
	entry = (struct slotlb_entry *)index_find_any_listener(&flow);
	if (entry)
		entry->routed = false;
}

/*
 * IPv4 fragments do not count, since those that split.bpf.c sends to l2 backends look the same. The
 * source MAC rules out incoming frames, which this filter sees on an `ingress` qdisc.
 */
static __always_inline bool is_routed_back(struct __sk_buff *skb)
{
	struct slotlb_flow flow = {};

	return skb->ingress_ifindex == skb->ifindex && load_flow(skb, &flow) &&
	       index_find_any_listener(&flow) &&
	       slotlb_has_mac(&device.own_macs, load_source_mac_key(skb));
}

SEC("tc")
int slotlb_egress(struct __sk_buff *skb)
{
	if (!skb->ingress_ifindex) {
		learn_sender(skb);
	} else if (is_routed_back(skb)) {
		count(SLOTLB_NO_LISTENER);
		return TC_ACT_SHOT;
	}
	return TC_ACT_UNSPEC;
}

char LICENSE[] SEC("license") = "GPL";
