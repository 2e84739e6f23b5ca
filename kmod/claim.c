// SPDX-License-Identifier: GPL-2.0
/*
 * Is a packet ours? The stack answers a segment that it does not know with a reset, which would
 * end a connection that another backend holds. So we ask first, by look-ups that create nothing.
 *
 * Addresses and ports do not identify a connection. A socket or conntrack entry can be stale while
 * another backend has a connection with the same 4-tuple: the client reused its port, or
 * retransmitted its SYN across a move. That includes the ESTABLISHED state, which persists if the
 * client's FIN or RST never arrived. So in every state the sequence numbers must match too.
 */
#include <net/inet6_hashtables.h>
#include <net/netfilter/nf_conntrack.h>
#include <net/netfilter/nf_conntrack_core.h>
#include <net/netfilter/nf_conntrack_l4proto.h>
#include <net/netfilter/nf_conntrack_zones.h>
#include <net/tcp.h>
#include "receive.h"
#include "tunnel.h"

#define NOT_OURS SLOTLB_RX_REDIRECTED

static bool acknowledges(const struct slotlb_flow *flow, u32 next)
{
	return flow->tcp.ack && ntohl(flow->tcp.ack_seq) == next;
}

/* An inclusive range, modulo 2^32. */
struct sequence_range {
	u32 first, last;
};

/*
 * Tests the acknowledgment number of @flow against @ack_range or, since an RST need not have one,
 * an RST's sequence number against @reset_range.
 *
 * No other segment's sequence number is tested. A delayed duplicate can be far below the receive
 * window and still have a current acknowledgment number. If it were redirected, the first backend
 * would reply with an RST at that number, which the client would accept. An RST at a number outside
 * @ack_range is outside the client's window.
 */
static bool is_in_range(const struct slotlb_flow *flow, struct sequence_range ack_range,
			struct sequence_range reset_range)
{
	if (flow->tcp.rst && between(ntohl(flow->tcp.seq), reset_range.first, reset_range.last))
		return true;
	/* An ICMP error that quotes a pure ACK has an ack_seq of ack_range.last + 1. */
	return flow->tcp.ack &&
	       between(ntohl(flow->tcp.ack_seq), ack_range.first, ack_range.last + 1);
}

/* Returns a full, request or time-wait socket, with a reference. */
static struct sock *find_connection(const struct net_device *dev, const struct slotlb_flow *flow)
{
	struct net *net = dev_net(dev);

	if (flow->family == AF_INET)
		return __inet_lookup_established(net, flow->client.s6_addr32[0], flow->tcp.source,
						 flow->service.s6_addr32[0], ntohs(flow->tcp.dest),
						 dev->ifindex, 0);
	return __inet6_lookup_established(net, &flow->client, flow->tcp.source, &flow->service,
					  ntohs(flow->tcp.dest), dev->ifindex, 0);
}

/* Returns no reference: RCU keeps a listener. */
static struct sock *find_listener(const struct net_device *dev, const struct slotlb_flow *flow)
{
	struct net *net = dev_net(dev);

	if (flow->family == AF_INET)
		return __inet_lookup_listener(net, NULL, 0, flow->client.s6_addr32[0],
					      flow->tcp.source, flow->service.s6_addr32[0],
					      ntohs(flow->tcp.dest), dev->ifindex, 0);
	return inet6_lookup_listener(net, NULL, 0, &flow->client, flow->tcp.source, &flow->service,
				     ntohs(flow->tcp.dest), dev->ifindex, 0);
}

/* Once the server has closed, a time-wait socket also stands in for FIN_WAIT2. */
static bool awaits_fin(const struct sock *sk, const struct slotlb_flow *flow)
{
	return READ_ONCE(inet_twsk(sk)->tw_substate) == TCP_FIN_WAIT2 &&
	       acknowledges(flow, tcp_twsk(sk)->tw_snd_nxt);
}

/*
 * Accepts the acknowledgment numbers of RFC 5961, 5.2, without the socket lock. The upper bound is
 * write_seq because TCP advances snd_nxt only after transmitting, so an ACK can arrive before that.
 * An RST that follows a FIN may repeat the FIN's sequence number, hence rcv_wup - 1.
 */
static bool matches_full_socket(const struct sock *sk, const struct slotlb_flow *flow)
{
	const struct tcp_sock *tp = tcp_sk(sk);
	const struct sequence_range ack_range = {
		.first = READ_ONCE(tp->snd_una) - READ_ONCE(tp->max_window),
		.last = READ_ONCE(tp->write_seq),
	};
	const struct sequence_range reset_range = {
		.first = READ_ONCE(tp->rcv_wup) - 1,
		.last = READ_ONCE(tp->rcv_nxt) + READ_ONCE(tp->rcv_wnd),
	};

	return is_in_range(flow, ack_range, reset_range);
}

static enum slotlb_rx claim_by_socket(struct sock *sk, const struct slotlb_flow *flow)
{
	switch (READ_ONCE(sk->sk_state)) {
	case TCP_TIME_WAIT:
		return awaits_fin(sk, flow) ? SLOTLB_RX_KEPT_SOCKET : NOT_OURS;
	case TCP_NEW_SYN_RECV:
		if (acknowledges(flow, tcp_rsk(inet_reqsk(sk))->snt_isn + 1))
			return SLOTLB_RX_KEPT_REQUEST;
		return NOT_OURS;
	default:
		return matches_full_socket(sk, flow) ? SLOTLB_RX_KEPT_SOCKET : NOT_OURS;
	}
}

/*
 * Conntrack's sequence numbers can be out of date in liberal mode, which flow offload and
 * mid-stream pickup also select. With sequence adjustment they differ from the client's.
 */
static bool has_reliable_window(const struct nf_conn *ct, enum ip_conntrack_dir client_direction)
{
	return !READ_ONCE(nf_tcp_pernet(nf_ct_net(ct))->tcp_be_liberal) &&
	       !(READ_ONCE(ct->proto.tcp.seen[client_direction].flags) &
		 IP_CT_TCP_FLAG_BE_LIBERAL) &&
	       !test_bit(IPS_SEQ_ADJUST_BIT, &ct->status);
}

/* Covers the ranges of matches_full_socket(): snd_una is at most one window below td_end. */
static bool matches_conntrack_window(const struct nf_conn *ct,
				     enum ip_conntrack_dir client_direction,
				     const struct slotlb_flow *flow)
{
	const struct ip_ct_tcp_state *client = &ct->proto.tcp.seen[client_direction];
	const struct ip_ct_tcp_state *server = &ct->proto.tcp.seen[!client_direction];
	const u32 server_end = READ_ONCE(server->td_end);
	const struct sequence_range ack_range = {
		.first = server_end - 2 * READ_ONCE(client->td_maxwin),
		.last = server_end,
	};
	const struct sequence_range reset_range = {
		.first = READ_ONCE(client->td_end) - READ_ONCE(server->td_maxwin) - 1,
		.last = READ_ONCE(client->td_maxend),
	};

	return is_in_range(flow, ack_range, reset_range);
}

static bool matches_conntrack_entry(const struct nf_conn *ct,
				    enum ip_conntrack_dir client_direction,
				    const struct slotlb_flow *flow)
{
	const struct ip_ct_tcp *tcp = &ct->proto.tcp;

	switch (READ_ONCE(tcp->state)) {
	case TCP_CONNTRACK_SYN_RECV:
		return acknowledges(flow, READ_ONCE(tcp->seen[IP_CT_DIR_REPLY].td_end));
	case TCP_CONNTRACK_ESTABLISHED:
	case TCP_CONNTRACK_FIN_WAIT:
	case TCP_CONNTRACK_CLOSE_WAIT:
	case TCP_CONNTRACK_LAST_ACK:
		/* Conntrack takes any stray ACK for an established connection, until the reply. */
		if (!test_bit(IPS_SEEN_REPLY_BIT, &ct->status))
			return false;
		return !has_reliable_window(ct, client_direction) ||
		       matches_conntrack_window(ct, client_direction, flow);
	default:
		return false;
	}
}

/* A server in a container has its sockets in another namespace, and here only a NAT entry. */
static bool is_translated(struct net *net, const struct slotlb_flow *flow)
{
	const struct nf_conntrack_tuple tuple = {
		.src = { .u3.in6 = flow->client,
			 .u.tcp.port = flow->tcp.source,
			 .l3num = flow->family },
		.dst = { .u3.in6 = flow->service,
			 .u.tcp.port = flow->tcp.dest,
			 .protonum = IPPROTO_TCP },
	};
	struct nf_conntrack_tuple_hash *found;
	struct nf_conn *ct;
	bool live;

	found = nf_conntrack_find_get(net, &nf_ct_zone_dflt, &tuple);
	if (!found)
		return false;
	ct = nf_ct_tuplehash_to_ctrack(found);
	live = (READ_ONCE(ct->status) & IPS_NAT_MASK) &&
	       matches_conntrack_entry(ct, NF_CT_DIRECTION(found), flow);
	nf_ct_put(ct);
	return live;
}

static bool cookie_is_valid(const struct slotlb_flow *flow)
{
	const struct iphdr ip4 = { .saddr = flow->client.s6_addr32[0],
				   .daddr = flow->service.s6_addr32[0] };
	const struct ipv6hdr ip6 = { .saddr = flow->client, .daddr = flow->service };

	if (flow->family == AF_INET)
		return __cookie_v4_check(&ip4, &flow->tcp);
	return __cookie_v6_check(&ip6, &flow->tcp);
}

/*
 * All namespaces of a kernel share the cookie secret, and the check depends only on ack_seq - seq.
 * So a cookie from a backend in another namespace is valid here too: in the first segment, and in
 * every later one for which both directions have carried about the same number of bytes.
 */
static bool has_socket_in_other_namespace(const struct net_device *dev,
					  const struct slotlb_flow *flow)
{
	const struct slotlb_tunnel *tunnel;

	list_for_each_entry_rcu(tunnel, &slotlb_tunnels, node) {
		struct sock *sk = tunnel->dev == dev ? NULL : find_connection(tunnel->dev, flow);
		enum slotlb_rx reason;

		if (!sk)
			continue;
		reason = claim_by_socket(sk, flow);
		sock_gen_put(sk);
		if (reason != NOT_OURS)
			return true;
	}
	return false;
}

/* Applies the conditions of cookie_v4_check(), so the stack will accept a segment that passes. */
static bool returns_cookie(const struct net_device *dev, const struct slotlb_flow *flow)
{
	const struct sock *listener;

	if (!flow->tcp.ack || flow->tcp.rst || !READ_ONCE(dev_net(dev)->ipv4.sysctl_tcp_syncookies))
		return false;
	listener = find_listener(dev, flow);
	return listener && !tcp_synq_no_recent_overflow(listener) && cookie_is_valid(flow) &&
	       !has_socket_in_other_namespace(dev, flow);
}

static enum slotlb_rx claim_flow(const struct net_device *dev, const struct slotlb_packet *packet)
{
	const struct slotlb_flow *flow = &packet->flow;
	bool may_be_cookie = packet->kind == SLOTLB_KIND_SEGMENT;
	struct sock *sk;

	if (flow->tcp.syn && !flow->tcp.ack)
		return SLOTLB_RX_KEPT_SYN;

	sk = find_connection(dev, flow);
	if (sk) {
		const enum slotlb_rx reason = claim_by_socket(sk, flow);

		sock_gen_put(sk);
		if (reason != NOT_OURS)
			return reason;
		/* The stack would give the segment to this leftover, and not to the listener. */
		may_be_cookie = false;
	}
	if (is_translated(dev_net(dev), flow))
		return SLOTLB_RX_KEPT_NAT;
	return may_be_cookie && returns_cookie(dev, flow) ? SLOTLB_RX_KEPT_COOKIE : NOT_OURS;
}

enum slotlb_rx slotlb_claim(const struct net_device *dev, const struct slotlb_packet *packet)
{
	if (!slotlb_hops_left(packet))
		return SLOTLB_RX_KEPT_LAST;

	switch (packet->kind) {
	case SLOTLB_KIND_SEGMENT:
	case SLOTLB_KIND_ERROR:
		return claim_flow(dev, packet);
	case SLOTLB_KIND_FRAGMENT:
		return SLOTLB_RX_KEPT_FRAGMENT;
	default:
		return SLOTLB_RX_KEPT_OTHER;
	}
}
