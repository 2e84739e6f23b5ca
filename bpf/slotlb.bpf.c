// SPDX-License-Identifier: GPL-2.0
/*
 * The XDP program: parse, choose, forward.
 *
 * With return thunks a call costs a fifth of a whole packet, so the plain packet makes none but
 * bpf_xdp_adjust_head(). It runs through an inlined copy of the code in which the family, the
 * protocol and every offset are constants. That copy gives up on anything else before it has
 * changed the frame, and balance_any() starts over with the same code compiled for the general
 * case.
 */
#include "classify.h"
#include "serve.h"
#include "trace.h"

const volatile __u32 slotlb_layout = SLOTLB_LAYOUT;

static __always_inline int verdict(int outcome)
{
	if (outcome == SLOTLB_FORWARDED)
		return XDP_TX;
	if (outcome == SLOTLB_REDIRECTED)
		return XDP_REDIRECT;
	if (outcome < SLOTLB_FIRST_EVENT)
		return XDP_PASS;
	count(outcome);
	if (outcome >= SLOTLB_FIRST_DROP)
		return XDP_DROP;
	return outcome == SLOTLB_SPLIT ? XDP_PASS : XDP_TX;
}

static __always_inline int balance_any(struct xdp_md *ctx, struct workspace *work)
{
	const struct slotlb_entry *entry = NULL;
	int outcome = classify(ctx, &work->packet, &entry);

	if (entry && (outcome == WELL_FORMED || work->packet.traits & HAS_PORTS))
		work->choice.cookie = entry->cookie;
	if (entry && outcome == WELL_FORMED)
		outcome = serve(job_in(ctx, NULL, work, false), work, entry);
	if (unlikely(device.trace_until))
		trace(&work->packet, &work->choice, outcome);
	return outcome;
}

static __always_inline int balance_protocol(struct xdp_md *ctx, struct frame frame,
					    struct packet *packet, const __u8 protocol)
{
	const struct slotlb_entry *entry;
	struct choice choice = {};

	packet->flow.protocol = protocol;
	if (unlikely(parse_transport(ctx, frame, packet, true)))
		return NOT_PLAIN;
	entry = index_find_port(index_in_force(), &packet->flow);
	if (unlikely(!entry))
		return classify_unserved(&packet->flow);
	/* From here on the packet is ours to deliver or to count. */
	return serve((struct job){ .ctx = ctx, .packet = packet, .choice = &choice, .plain = true },
		     NULL, entry);
}

static __always_inline int balance_family(struct xdp_md *ctx, struct frame frame,
					  struct packet *packet, const bool ipv6)
{
	if (unlikely(parse_network(frame, packet, ipv6, true)))
		return NOT_PLAIN;
	if (likely(packet->flow.protocol == IPPROTO_TCP))
		return balance_protocol(ctx, frame, packet, IPPROTO_TCP);
	if (packet->flow.protocol == IPPROTO_UDP)
		return balance_protocol(ctx, frame, packet, IPPROTO_UDP);
	return NOT_PLAIN;
}

static __always_inline bool is_for_usual_mac(const __u8 *frame)
{
	__u64 difference =
		*(const __u64 *)frame ^ device.own_macs.by_last_byte[frame[ETH_ALEN - 1]].word;

	/* Or clang replaces the shift by a mask, which takes a 64-bit constant. */
	difference =
		__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? difference << 16 : difference >> 16;
	barrier_var(difference);
	return !difference;
}

static __always_inline int balance_plain(struct xdp_md *ctx)
{
	const __u32 least = ETH_HLEN + sizeof(struct udphdr);
	struct frame frame = frame_of(ctx);
	struct packet packet = {};
	__be16 type;

	if (unlikely(device.trace_until || !frame_require(&frame, least + sizeof(struct iphdr))))
		return NOT_PLAIN;
	if (unlikely(!is_for_usual_mac(frame.data)))
		return NOT_PLAIN;
	type = parse_ethernet(frame, &packet, true);
	if (likely(type == bpf_htons(ETH_P_IP)))
		return balance_family(ctx, frame, &packet, false);
	if (type == bpf_htons(ETH_P_IPV6) && frame_require(&frame, least + sizeof(struct ipv6hdr)))
		return balance_family(ctx, frame, &packet, true);
	return NOT_PLAIN;
}

static __always_inline int balance(struct xdp_md *ctx)
{
	struct workspace work;
	int outcome = balance_plain(ctx);

	if (likely(outcome == SLOTLB_FORWARDED))
		return XDP_TX;
	if (outcome == NOT_PLAIN) {
		__builtin_memset(&work, 0, sizeof(work));
		outcome = balance_any(ctx, &work);
	}
	return verdict(outcome);
}

SEC("xdp")
int slotlb(struct xdp_md *ctx)
{
	return balance(ctx);
}

/* At a jumbo MTU, many drivers take only a program that says it can handle multiple buffers. */
SEC("xdp.frags")
int slotlb_frags(struct xdp_md *ctx)
{
	return balance(ctx);
}

char LICENSE[] SEC("license") = "GPL";
