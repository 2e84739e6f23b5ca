// SPDX-License-Identifier: GPL-2.0
/* Cuts the frames that the XDP program hands over into IP fragments. See handover.h. */
#include <linux/pkt_cls.h>
#include "handover.h"

/* A power of two, above the largest MTU that XDP drivers take. */
#define MAX_FRAME 16384
#define MAX_PIECES 40
#define MAX_HEADER 128

/* Each piece is rebuilt in the one skb from this copy, and sent as a clone. */
struct scratch {
	__u8 header[MAX_HEADER];   /* from the IP header on */
	__u8 frame[2 * MAX_FRAME]; /* twice, since the verifier bounds offset and length apart */
};

/* A per-CPU value holds at most 32 KB, so there is an element to a CPU instead. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* slotctl sets it */
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct scratch));
} slotlb_scratch SEC(".maps");

struct cut {
	struct handover handover;
	__u32 header_size; /* of each piece */
	__u32 payload;	   /* where it starts in the frame */
	__u32 payload_size;
	__u16 frag_off; /* of the whole, which may be a fragment itself */
	bool ipv6;
};

static __always_inline int store(struct __sk_buff *skb, __u32 offset, const void *from, __u64 size,
				 const __u32 limit)
{
	/* Or clang bounds one copy of the size and passes another. */
	barrier_var(size);
	size = ((size - 1) & (limit - 1)) + 1;
	return bpf_skb_store_bytes(skb, offset, from, size, 0);
}

static __always_inline void prepare_ipv6(struct cut *cut, struct ipv6hdr *ip)
{
	struct frag_hdr *fragment = (void *)(ip + 1);

	cut->ipv6 = true;
	cut->header_size = sizeof(*ip) + sizeof(*fragment);
	cut->payload = cut->handover.network + sizeof(*ip);
	cut->payload_size = bpf_ntohs(ip->payload_len);
	*fragment = (struct frag_hdr){ ip->nexthdr, 0, 0, bpf_get_prandom_u32() };
	ip->nexthdr = IPPROTO_FRAGMENT;
}

static __always_inline void prepare_ipv4(struct cut *cut, struct iphdr *ip)
{
	cut->header_size = ip->ihl * 4;
	cut->payload = cut->handover.network + cut->header_size;
	cut->payload_size = bpf_ntohs(ip->tot_len) - cut->header_size;
	cut->frag_off = bpf_ntohs(ip->frag_off) & (IP_MF | IP_OFFSET);
	if (cut->handover.tunnelled) {
		__be16 id = bpf_get_prandom_u32();

		ip->check = csum_replace(ip->check, ip->id, id);
		ip->id = id;
	}
}

static __always_inline void describe(const struct cut *cut, void *header, __u32 offset, __u32 size)
{
	bool more = offset + size < cut->payload_size;

	if (cut->ipv6) {
		struct ipv6hdr *ip = header;
		struct frag_hdr *fragment = (void *)(ip + 1);

		ip->payload_len = bpf_htons(sizeof(*fragment) + size);
		fragment->frag_off = bpf_htons(offset | (more ? IP6_MF : 0));
	} else {
		__be16 frag_off = bpf_htons((cut->frag_off + offset / 8) | (more ? IP_MF : 0));
		__be16 length = bpf_htons(cut->header_size + size);
		struct iphdr *ip = header;

		ip->check = csum_replace(ip->check, ip->frag_off, frag_off);
		ip->check = csum_replace(ip->check, ip->tot_len, length);
		ip->frag_off = frag_off;
		ip->tot_len = length;
	}
}

/* Returns how much of the payload from @offset on it sent: 0 on failure. */
GLOBAL int send_piece(struct __sk_buff *skb, struct scratch *scratch, const struct cut *cut,
		      __u32 offset)
{
	__u32 network, room, size;

	if (!scratch || !cut)
		return 0;
	network = cut->handover.network;
	size = cut->payload_size - offset;
	room = cut->handover.mtu - cut->header_size;
	/*
	 * The last two pieces share what is left. Under veth or generic XDP the skb remembers its
	 * transport header, and cannot be trimmed to a piece so short that it ends before that.
	 */
	if (size > room)
		size = (size < 2 * room ? size / 2 : room) & ~7U;
	describe(cut, scratch->header, offset, size);
	if (bpf_skb_change_tail(skb, network + cut->header_size + size, 0) ||
	    store(skb, 0, scratch->frame, network, MAX_HEADER) ||
	    store(skb, network, scratch->header, cut->header_size, MAX_HEADER) ||
	    store(skb, network + cut->header_size,
		  &scratch->frame[slotlb_wrap(cut->payload + offset, MAX_FRAME)], size,
		  MAX_FRAME) ||
	    bpf_clone_redirect(skb, cut->handover.ifindex ?: skb->ifindex, 0) < 0)
		return 0;
	return size;
}

static __always_inline bool split(struct __sk_buff *skb, struct cut *cut)
{
	struct scratch *scratch = lookup(&slotlb_scratch, bpf_get_smp_processor_id());
	const __u32 start = sizeof(cut->handover);
	__u64 size = skb->len - start - 1;
	__u32 offset = 0;

	/* As in store(). */
	barrier_var(size);
	if (!scratch || size >= MAX_FRAME ||
	    bpf_skb_load_bytes(skb, start, scratch->frame, size + 1) ||
	    bpf_skb_load_bytes(skb, start + cut->handover.network, scratch->header, MAX_HEADER))
		return false;
	if (scratch->header[0] >> 4 == 6)
		prepare_ipv6(cut, (void *)scratch->header);
	else
		prepare_ipv4(cut, (void *)scratch->header);
	for (int piece = 0; piece < MAX_PIECES && offset < cut->payload_size; piece++) {
		int sent = send_piece(skb, scratch, cut, offset);

		if (!sent)
			break;
		offset += sent;
	}
	return offset == cut->payload_size;
}

SEC("tc")
int slotlb_split(struct __sk_buff *skb)
{
	struct cut cut = {};

	if (likely(skb->protocol != bpf_htons(ETH_P_802_EX1)))
		return TC_ACT_UNSPEC;
	if (bpf_skb_load_bytes(skb, 0, &cut.handover, sizeof(cut.handover)) ||
	    cut.handover.token != device.handover_token)
		return TC_ACT_UNSPEC;
	if (split(skb, &cut))
		return TC_ACT_STOLEN;
	count(SLOTLB_SPLIT_FAILED);
	return TC_ACT_SHOT;
}

char LICENSE[] SEC("license") = "GPL";
