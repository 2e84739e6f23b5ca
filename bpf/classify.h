/* SPDX-License-Identifier: GPL-2.0 */
/* Decides, for a packet of any shape, whether it is a service's, the host's or nobody's. */
#ifndef SLOTLB_BPF_CLASSIFY_H
#define SLOTLB_BPF_CLASSIFY_H

#include "icmp.h"
#include "index_lookup.h"
#include "pieces.h"

/* A result of parse_any() beside the outcomes: an IP packet that no listener could take. */
#define UNSERVED (NOT_PLAIN + 1)

static __always_inline int parse_icmp(struct xdp_md *ctx, struct packet *packet)
{
	const struct icmp *icmp = frame_at(frame_of(ctx), packet->transport, sizeof(*icmp));
	int fault;
	__u8 type;

	if (!icmp)
		return SLOTLB_TRUNCATED;
	type = icmp->type;
	fault = parse_extent(ctx, packet, sizeof(*icmp));
	if (fault)
		return fault;
	if (packet->traits & FIRST_PIECE)
		return UNSERVED;
	if (icmp_is_error(packet, type)) {
		fault = icmp_parse_quote(ctx, packet);
		return fault == SLOTLB_PASSED ? UNSERVED : fault;
	}
	if (icmp_is_ping(packet, type))
		return SLOTLB_PING;
	/* The host may be a proxy for an address that it does not hold. */
	return packet->flow.ipv6 && type == ICMPV6_NEIGHBOUR_SOLICITATION ? SLOTLB_PASSED :
									    UNSERVED;
}

/* Returns WELL_FORMED, SLOTLB_PING, a fault, UNSERVED, or SLOTLB_PASSED for what is the host's. */
GLOBAL int parse_any(struct xdp_md *ctx, struct packet *packet)
{
	__be16 type;
	int fault;

	if (!packet)
		return SLOTLB_PASSED;
	type = parse_ethernet(frame_of(ctx), packet, false);
	if (type != bpf_htons(ETH_P_IP) && type != bpf_htons(ETH_P_IPV6))
		return SLOTLB_PASSED;
	fault = parse_network(frame_of(ctx), packet, type == bpf_htons(ETH_P_IPV6), false);
	if (fault)
		return fault;
	if (is_transport(packet->flow.protocol) || is_extension(&packet->flow))
		return packet->traits & LATER_PIECE ?
			       parse_extent(ctx, packet, 1) :
			       parse_transport(ctx, frame_of(ctx), packet, false);
	if (packet->flow.protocol == icmp_protocol(packet) && !(packet->traits & LATER_PIECE))
		return parse_icmp(ctx, packet);
	return UNSERVED;
}

static __always_inline bool is_for_own_mac(struct xdp_md *ctx)
{
	const struct ethhdr *ethernet = frame_at(frame_of(ctx), 0, sizeof(*ethernet));

	return ethernet && slotlb_has_mac(&device.own_macs, slotlb_get_mac_key(ethernet->h_dest));
}

/*
 * For a packet that no listener takes. If its address is routed here, a host that forwards would
 * send it back to the router, and the two would pass it on until its TTL ends.
 */
static __always_inline int classify_unserved(const struct slotlb_flow *flow)
{
	const struct slotlb_entry *entry =
		index_in_force()->has_routed_entries ? index_find_any_listener(flow) : NULL;

	return unlikely(entry && entry->routed) ? SLOTLB_NO_LISTENER : SLOTLB_PASSED;
}

static __always_inline const struct slotlb_entry *
index_find_address(const struct slotlb_index *index, const struct slotlb_flow *flow)
{
	return index_find(index, flow, SLOTLB_MATCH_ADDRESS,
			  is_transport(flow->protocol) ? flow->protocol : 0);
}

/* Returns WELL_FORMED with the service's @entry, or else what became of the packet. */
static __always_inline int classify(struct xdp_md *ctx, struct packet *packet,
				    const struct slotlb_entry **entry)
{
	int fault = parse_any(ctx, packet);

	if (fault == SLOTLB_PASSED || !is_for_own_mac(ctx))
		return SLOTLB_PASSED;
	if (fault == UNSERVED)
		return classify_unserved(&packet->flow);
	if (!fault && packet->traits & FIRST_PIECE)
		piece_remember(packet);
	if (!fault && packet->traits & LATER_PIECE)
		piece_recall(packet);
	if (packet->traits & HAS_PORTS) {
		*entry = index_find_port(index_in_force(), &packet->flow);
		return *entry ? fault : classify_unserved(&packet->flow);
	}

	/* Without ports, the host gets the benefit of the doubt on an address that it shares. */
	*entry = index_find_address(index_in_force(), &packet->flow);
	if (!*entry || (*entry)->own)
		return classify_unserved(&packet->flow);
	if (fault == SLOTLB_PING) {
		fault = icmp_answer_ping(ctx, packet);
		return fault == SLOTLB_PASSED ? classify_unserved(&packet->flow) : fault;
	}
	if (fault)
		return fault;
	return (*entry)->by_source ? WELL_FORMED : SLOTLB_STRAY_PIECE;
}

#endif
