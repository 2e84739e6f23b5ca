// SPDX-License-Identifier: GPL-2.0
/*
 * Passes a packet on to its next hop, from the address that it came to. The new outer header keeps
 * the ports, the flow label and the DS field, congestion mark included. It allows
 * fragmentation, because a "too big" error to us would never reach the client.
 */
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/udp_tunnel.h>
#include "receive.h"

/* Leaves @skb at its GUE header, with the index advanced and nothing left of its arrival. */
static int prepare(struct sk_buff *skb, const struct dst_entry *dst)
{
	const unsigned int headroom = LL_RESERVED_SPACE(dst->dev) + dst->header_len +
				      sizeof(struct ipv6hdr) + sizeof(struct udphdr);

	/* Only a local sender could hand us a train of segments, and directors are not that. */
	if (skb_is_gso(skb) ||
	    iptunnel_pull_header(skb, sizeof(struct udphdr), skb->protocol, false) ||
	    !pskb_may_pull(skb, sizeof(struct slotlb_gue)) || skb_cow(skb, headroom))
		return -ENOMEM;

	((struct slotlb_gue *)skb->data)->next_hop++;
	skb_forward_csum(skb);
	/* The fq qdisc would take the time of arrival for a time to send. */
	skb_clear_tstamp(skb);
	/* The tunnel helpers would count the packet in this device's tunnel statistics. */
	skb->dev = NULL;
	skb->ignore_df = true;
	return 0;
}

static enum slotlb_rx redirect4(struct sock *sk, struct sk_buff *skb,
				const struct slotlb_packet *packet)
{
	struct flowi4 flow = {
		.flowi4_proto = IPPROTO_UDP,
		.saddr = packet->outer.destination.s6_addr32[0],
		.daddr = packet->hop.s6_addr32[0],
		.fl4_sport = udp_hdr(skb)->source,
		.fl4_dport = udp_hdr(skb)->dest,
	};
	struct rtable *route = ip_route_output_key(sock_net(sk), &flow);
	enum slotlb_rx outcome = SLOTLB_RX_DROP_ROUTE;

	if (IS_ERR(route))
		return outcome;
	/* A prefix of peers includes its broadcast address. */
	if (route->rt_flags & (RTCF_BROADCAST | RTCF_MULTICAST))
		goto put_route;
	outcome = SLOTLB_RX_DROP_RESOURCES;
	if (prepare(skb, &route->dst))
		goto put_route;

	udp_tunnel_xmit_skb(route, sk, skb, flow.saddr, flow.daddr, packet->outer.dsfield,
			    ip4_dst_hoplimit(&route->dst), 0, flow.fl4_sport, flow.fl4_dport, false,
			    true);
	return SLOTLB_RX_REDIRECTED;

put_route:
	ip_rt_put(route);
	return outcome;
}

static enum slotlb_rx redirect6(struct sock *sk, struct sk_buff *skb,
				const struct slotlb_packet *packet)
{
	struct flowi6 flow = {
		.flowi6_proto = IPPROTO_UDP,
		.saddr = packet->outer.destination,
		.daddr = packet->hop,
		.flowlabel = ip6_flowlabel(ipv6_hdr(skb)),
		.fl6_sport = udp_hdr(skb)->source,
		.fl6_dport = udp_hdr(skb)->dest,
	};
	struct dst_entry *dst;

	if (ipv6_addr_is_multicast(&flow.saddr) || ipv6_addr_is_multicast(&flow.daddr))
		return SLOTLB_RX_DROP_ROUTE;
	dst = ip6_dst_lookup_flow(sock_net(sk), sk, &flow, NULL);
	if (IS_ERR(dst))
		return SLOTLB_RX_DROP_ROUTE;
	if (prepare(skb, dst)) {
		dst_release(dst);
		return SLOTLB_RX_DROP_RESOURCES;
	}

	udp_tunnel6_xmit_skb(dst, sk, skb, NULL, &flow.saddr, &flow.daddr, packet->outer.dsfield,
			     ip6_dst_hoplimit(dst), flow.flowlabel, flow.fl6_sport, flow.fl6_dport,
			     true);
	return SLOTLB_RX_REDIRECTED;
}

enum slotlb_rx slotlb_redirect(struct sock *sk, struct sk_buff *skb,
			       const struct slotlb_packet *packet)
{
	if (packet->outer.family == AF_INET)
		return redirect4(sk, skb, packet);
	return redirect6(sk, skb, packet);
}
