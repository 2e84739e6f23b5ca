/* SPDX-License-Identifier: GPL-2.0 */
/* Sends a packet to the backend that was chosen for it. */
#ifndef SLOTLB_BPF_FORWARD_H
#define SLOTLB_BPF_FORWARD_H

#include "handover.h"
#include "icmp.h"
#include "maps.h"

struct choice {
	__u32 cookie;
	__u32 entropy;
	__u32 slot;
	__u32 backend;
	__u8 reason;
	__u8 hop_count;
	/* In a moving slot: */
	__u16 client_backend; /* from the client's record, under affinity */
	bool is_retransmission;
	bool has_record;
	__u16 hops[8]; /* backend ids; a power of two, for SLOTLB_WRAPPED() */
};

static_assert(SLOTLB_GUE_MAX_HOPS <= 8, "the hops must fit a choice");

/* Only what is in here has its address taken, so the plain path keeps its own copy in registers. */
struct workspace {
	struct packet packet;
	struct choice choice;
};

/* One packet on its way. @wide and @plain are constants wherever this is inlined. */
struct job {
	struct xdp_md *ctx;
	struct slotlb_table *table;
	struct packet *packet;
	struct choice *choice;
	bool wide, plain;
};

static __always_inline struct slotlb_counter *counter_of(struct job job, __u32 id)
{
	__u32 key = job.wide ? slotlb_page_key(job.table->service, id) : job.table->service;
	/* Linux 6.1 takes no key that lies in an argument of a global function. */
	struct slotlb_page *page =
		lookup_value(&slotlb_counters, job.plain && !job.wide ? &job.table->service : &key);

	return page ? &SLOTLB_WRAPPED(page->counters, id) : NULL;
}

static __always_inline void account(struct job job)
{
	struct slotlb_counter *counter = counter_of(job, job.choice->backend);

	if (likely(counter)) {
		counter->packets++;
		counter->bytes += job.packet->length;
	}
}

static __always_inline __u32 tags_size(const struct slotlb_link *link)
{
	return (link->tags[0] ? sizeof(__be32) : 0) + (link->tags[1] ? sizeof(__be32) : 0);
}

static __always_inline bool push_tags(struct xdp_md *ctx, const struct slotlb_link *link,
				      const int count)
{
	const int macs = 2 * ETH_ALEN / sizeof(__be32);
	__be32 *words;

	if (bpf_xdp_adjust_head(ctx, -count * (int)sizeof(__be32)))
		return false;
	words = frame_at(frame_of(ctx), 0, (macs + count) * sizeof(__be32));
	if (!words)
		return false;
#pragma unroll
	for (int i = 0; i < macs; i++)
		words[i] = words[i + count];
#pragma unroll
	for (int i = 0; i < count; i++)
		words[macs + i] = link->tags[i];
	return true;
}

static __always_inline int hand_over(struct xdp_md *ctx, const struct slotlb_link *link, __u32 mtu,
				     bool tunnelled)
{
	struct handover *handover;

	if (bpf_xdp_adjust_head(ctx, -(int)sizeof(*handover)))
		return SLOTLB_NO_HEADROOM;
	handover = frame_at(frame_of(ctx), 0, sizeof(*handover));
	if (!handover)
		return SLOTLB_NO_HEADROOM;
	*handover = (struct handover){
		.ethernet.h_proto = bpf_htons(ETH_P_802_EX1),
		.network = ETH_HLEN + tags_size(link),
		.token = device.handover_token,
		.ifindex = link->ifindex,
		.mtu = mtu,
		.tunnelled = tunnelled,
	};
	return SLOTLB_SPLIT;
}

/* Finishes an untagged frame. With a @split_mtu it goes on in fragments of that size. */
static __always_inline int leave(struct xdp_md *ctx, const struct slotlb_link *link,
				 __u32 split_mtu, bool tunnelled)
{
	if (likely(!link->detour && !split_mtu))
		return SLOTLB_FORWARDED;
	if (link->tags[0] && !(link->tags[1] ? push_tags(ctx, link, 2) : push_tags(ctx, link, 1)))
		return SLOTLB_NO_HEADROOM;
	if (split_mtu)
		return hand_over(ctx, link, split_mtu, tunnelled);
	if (!link->ifindex)
		return SLOTLB_FORWARDED;
	bpf_redirect(link->ifindex, 0);
	return SLOTLB_REDIRECTED;
}

static __always_inline const struct slotlb_link *link_of(struct job job,
							 const struct slotlb_hop *hop)
{
	const struct slotlb_link *link = &SLOTLB_WRAPPED(job.table->links, hop->link);

	KEEP(link);
	return link;
}

static __always_inline const struct slotlb_ip *address_of(struct job job, __u32 id)
{
	return &SLOTLB_AT(job.table, job.wide, backends, id)->address;
}

static __always_inline bool write_hops(struct job job, const struct tunnel *tunnel)
{
	const __u32 size = encap_hop_size(tunnel);

#pragma unroll
	for (__u32 i = 0; i < SLOTLB_GUE_MAX_HOPS; i++) {
		const struct slotlb_ip *address;
		__be32 *hop;

		if (i >= tunnel->hop_count)
			break;
		address = address_of(job, job.choice->hops[i]);
		hop = frame_at(frame_of(job.ctx), encap_fixed_size(tunnel) + i * size, size);
		if (!hop)
			return false;
		if (tunnel->ipv6)
			ip_store_v6(hop, address);
		else
			*hop = address->word[3];
	}
	return true;
}

static __always_inline int forward_tunnel(struct job job, const struct slotlb_hop *hop, bool split,
					  const bool ipv6, const bool gue)
{
	const struct tunnel tunnel = {
		.link = link_of(job, hop),
		.hop = hop,
		.address = ipv6 ? address_of(job, job.choice->backend) : NULL,
		.entropy = job.choice->entropy,
		.hop_count = gue && !job.plain ? job.choice->hop_count : 0,
		.gue_port = job.table->gue_port,
		.ipv6 = ipv6,
		.gue = gue,
	};
	__u32 overhead = encap_overhead(&tunnel);
	struct frame frame;

	if (unlikely(bpf_xdp_adjust_head(job.ctx, job.packet->network - ETH_HLEN - overhead)))
		return SLOTLB_NO_HEADROOM;
	frame = frame_of(job.ctx);
	if (!frame_require(&frame, encap_fixed_size(&tunnel)))
		return SLOTLB_NO_HEADROOM;
	encap_write(frame.data, &tunnel, job.packet);
	if (!write_hops(job, &tunnel))
		return SLOTLB_NO_HEADROOM;
	account(job);
	return leave(job.ctx, tunnel.link, split ? hop->mtu + overhead : 0, true);
}

/*
 * A backend holds the service address, so it never sends to it. A frame with a backend's MAC is
 * thus one that a backend turned away, or that a director among the backends has already placed.
 * l2 leaves the TTL alone, so nothing else would stop it.
 */
static __always_inline bool came_back(struct job job, const struct slotlb_link *link, __u64 from)
{
	__u32 position = slotlb_mac_hash(from);

	for (int probe = 0; probe < SLOTLB_MAC_PROBES; probe++) {
		__u32 id = *SLOTLB_AT(job.table, job.wide, by_mac, position + probe);

		if (likely(id == SLOTLB_NOBODY))
			break;
		if (slotlb_mac(SLOTLB_AT(job.table, job.wide, hops, id)->mac) == from)
			return true;
	}
	return from == slotlb_mac(link->mac);
}

static __always_inline void write_mac(__u8 *to, const __u8 *from)
{
	*(__u32 *)to = *(const __u32 *)from;
	*(__u16 *)(to + 4) = *(const __u16 *)(from + 4);
}

static __always_inline int forward_l2(struct job job, const struct slotlb_hop *hop, bool split)
{
	struct ethhdr *ethernet = frame_at(frame_of(job.ctx), 0, sizeof(*ethernet));
	const struct slotlb_link *link = link_of(job, hop);
	int tags = job.packet->network - ETH_HLEN;

	if (!ethernet)
		return SLOTLB_TRUNCATED;
	if (unlikely(came_back(job, link, slotlb_mac(ethernet->h_source)))) {
		if (job.table->local == SLOTLB_NOBODY)
			return SLOTLB_LOOP;
		job.choice->backend = job.table->local;
		account(job);
		return SLOTLB_LOCAL;
	}
	account(job);
	if (tags && bpf_xdp_adjust_head(job.ctx, tags))
		return SLOTLB_TRUNCATED;
	ethernet = frame_at(frame_of(job.ctx), 0, sizeof(*ethernet));
	if (!ethernet)
		return SLOTLB_TRUNCATED;
	write_mac(ethernet->h_dest, hop->mac);
	write_mac(ethernet->h_source, link->mac);
	return leave(job.ctx, link, split ? hop->mtu : 0, false);
}

/* Every IPv6 link carries 1,280 bytes, so a tunnel that cannot has to fragment (RFC 2473). */
static __always_inline bool may_split(const struct packet *packet, const struct slotlb_hop *hop)
{
	if (packet->flow.ipv6)
		return packet->length <= IP6_MIN_MTU && hop->via != SLOTLB_VIA_L2;
	return !(packet->fragmenting & DONT_FRAGMENT);
}

static __always_inline int forward(struct job job)
{
	const struct slotlb_hop *hop = SLOTLB_AT(job.table, job.wide, hops, job.choice->backend);
	struct slotlb_counter *counter;
	bool split;
	__u32 via;

	KEEP(hop);
	split = job.packet->length > hop->mtu;
	if (unlikely(split)) {
		if (job.plain)
			return NOT_PLAIN;
		if (hop->via != SLOTLB_VIA_NONE && !may_split(job.packet, hop))
			return icmp_answer_too_big(job.ctx, job.packet, hop->mtu);
	}
	/* Without the barriers, clang makes one switch of these and comes to the likeliest last. */
	via = hop->via;
	if (via == SLOTLB_VIA_IPIP4)
		return forward_tunnel(job, hop, split, false, false);
	barrier_var(via);
	if (via == SLOTLB_VIA_IPIP6)
		return forward_tunnel(job, hop, split, true, false);
	barrier_var(via);
	switch (via) {
	case SLOTLB_VIA_GUE4:
		return forward_tunnel(job, hop, split, false, true);
	case SLOTLB_VIA_GUE6:
		return forward_tunnel(job, hop, split, true, true);
	case SLOTLB_VIA_L2:
		return forward_l2(job, hop, split);
	case SLOTLB_VIA_LOCAL:
		account(job);
		return SLOTLB_LOCAL;
	default:
		counter = counter_of(job, SLOTLB_NOBODY);
		if (counter)
			counter->packets++;
		return SLOTLB_NO_BACKEND;
	}
}

static __always_inline struct job job_in(struct xdp_md *ctx, struct slotlb_table *table,
					 struct workspace *work, bool wide)
{
	return (struct job){ ctx, table, &work->packet, &work->choice, .wide = wide };
}

GLOBAL int forward_narrow(struct xdp_md *ctx, struct slotlb_narrow *table, struct workspace *work)
{
	return table && work ? forward(job_in(ctx, &table->head, work, false)) : SLOTLB_NO_TABLE;
}

GLOBAL int forward_wide(struct xdp_md *ctx, struct slotlb_wide *table, struct workspace *work)
{
	return table && work ? forward(job_in(ctx, &table->head, work, true)) : SLOTLB_NO_TABLE;
}

#endif
