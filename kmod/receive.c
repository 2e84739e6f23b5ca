// SPDX-License-Identifier: GPL-2.0
/* A packet from the UDP socket to its outcome: checked, then kept or passed on. */
#include <net/inet_ecn.h>
#include <net/udp_tunnel.h>
#include "receive.h"
#include "tunnel.h"

static void count(struct slotlb_tunnel *tunnel, enum slotlb_rx outcome)
{
	this_cpu_inc(tunnel->counters->packets[outcome]);
}

static void drop(struct slotlb_tunnel *tunnel, struct sk_buff *skb, enum slotlb_rx reason)
{
	count(tunnel, reason);
	kfree_skb(skb);
}

static void read_outer(struct slotlb_header *outer, const struct sock *sk,
		       const struct sk_buff *skb)
{
	outer->family = sk->sk_family;
	if (outer->family == AF_INET) {
		outer->dsfield = ipv4_get_dsfield(ip_hdr(skb));
		ipv6_addr_set(&outer->source, ip_hdr(skb)->saddr, 0, 0, 0);
		ipv6_addr_set(&outer->destination, ip_hdr(skb)->daddr, 0, 0, 0);
	} else {
		outer->dsfield = ipv6_get_dsfield(ipv6_hdr(skb));
		outer->source = ipv6_hdr(skb)->saddr;
		outer->destination = ipv6_hdr(skb)->daddr;
	}
}

static void deliver(struct slotlb_tunnel *tunnel, struct sk_buff *skb,
		    const struct slotlb_packet *packet, enum slotlb_rx reason)
{
	const __be16 protocol = htons(packet->inner.family == AF_INET ? ETH_P_IP : ETH_P_IPV6);
	int result;

	if (unlikely(!netif_running(tunnel->dev) ||
		     iptunnel_pull_header(skb, packet->inner_offset, protocol, false)))
		return drop(tunnel, skb, SLOTLB_RX_DROP_RESOURCES);
	skb_reset_mac_header(skb);
	skb_reset_network_header(skb);
	skb_reset_transport_header(skb);
	if (unlikely(!pskb_inet_may_pull(skb)))
		return drop(tunnel, skb, SLOTLB_RX_DROP_RESOURCES);
	/* RFC 6040, 4.2. A result of 1 is an odd combination that is still to be forwarded. */
	if (unlikely(INET_ECN_decapsulate(skb, packet->outer.dsfield, packet->inner.dsfield) > 1))
		return drop(tunnel, skb, SLOTLB_RX_DROP_CONGESTION);

	skb->dev = tunnel->dev;
	dev_sw_netstats_rx_add(tunnel->dev, skb->len);
	/*
	 * A cookie vouches only for the client's first segment. Those right behind it must find a
	 * socket, or we would pass them on, so this one cannot wait in a queue.
	 */
	if (unlikely(reason == SLOTLB_RX_KEPT_COOKIE))
		result = netif_receive_skb(skb);
	else
		result = gro_cells_receive(&tunnel->cells, skb);
	count(tunnel, result == NET_RX_SUCCESS ? reason : SLOTLB_RX_DROP_RESOURCES);
}

static void pass_on(struct slotlb_tunnel *tunnel, const struct slotlb_config *config,
		    struct sock *sk, struct sk_buff *skb, const struct slotlb_packet *packet)
{
	enum slotlb_rx outcome = SLOTLB_RX_DROP_HOP;

	if (unlikely(!skb))
		outcome = SLOTLB_RX_DROP_RESOURCES;
	else if (slotlb_set_contains(&config->peers, packet->outer.family, &packet->hop))
		outcome = slotlb_redirect(sk, skb, packet);

	if (outcome == SLOTLB_RX_REDIRECTED)
		count(tunnel, outcome);
	else
		drop(tunnel, skb, outcome);
}

static void receive(struct slotlb_tunnel *tunnel, struct sock *sk, struct sk_buff *skb)
{
	const struct slotlb_config *config = rcu_dereference(tunnel->config);
	struct slotlb_packet packet;
	enum slotlb_rx outcome;

	/* What came out of the tunnel is from a client, whichever source address it claims. */
	read_outer(&packet.outer, sk, skb);
	if (unlikely(skb->dev == tunnel->dev ||
		     !slotlb_set_contains(&config->peers, sk->sk_family, &packet.outer.source)))
		return drop(tunnel, skb, SLOTLB_RX_DROP_PEER);
	if (unlikely(!slotlb_packet_parse(&packet, skb)))
		return drop(tunnel, skb, packet.fault);
	if (unlikely(!slotlb_set_contains(&config->services, packet.inner.family,
					  &packet.inner.destination)))
		return drop(tunnel, skb, SLOTLB_RX_DROP_SERVICE);

	outcome = slotlb_claim(tunnel->dev, &packet);
	if (outcome == SLOTLB_RX_REDIRECTED)
		return pass_on(tunnel, config, sk, skb, &packet);

	/*
	 * Only the first fragment shows whose a segment is. Every candidate gets the others, so
	 * they are there wherever the first ends up, and elsewhere they time out without a word.
	 * The last hop is the first destination, which has its copy.
	 */
	if (unlikely(outcome == SLOTLB_RX_KEPT_FRAGMENT) && slotlb_hops_left(&packet) > 1)
		pass_on(tunnel, config, sk, skb_copy(skb, GFP_ATOMIC), &packet);
	deliver(tunnel, skb, &packet, outcome);
}

/* The sockets' encap_rcv hook, which always consumes @skb. */
int slotlb_receive(struct sock *sk, struct sk_buff *skb)
{
	struct slotlb_tunnel *tunnel = rcu_dereference_sk_user_data(sk);

	if (likely(tunnel))
		receive(tunnel, sk, skb);
	else
		kfree_skb(skb);
	return 0;
}
