/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Only the first fragment of a datagram has ports. It leaves them here for the others, which then
 * take the same path as any packet of the flow.
 */
#ifndef SLOTLB_BPF_PIECES_H
#define SLOTLB_BPF_PIECES_H

#include "parse.h"

#define PIECE_BUCKETS 16384
#define PIECE_WAYS 4
/* An entry is good for one or two eras of about 4 s; senders reuse their ids. */
#define PIECE_ERA_SHIFT 6
#define PIECE_UDP 1U

/* One word, so that CPUs can share it without a lock. */
union piece {
	struct {
		__be32 ports;
		__u32 tag; /* from the datagram and the era; its lowest bit is PIECE_UDP */
	};
	__u64 whole;
};

struct piece_bucket {
	volatile __u64 ways[PIECE_WAYS]; /* newest first */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PIECE_BUCKETS);
	__type(key, __u32);
	__type(value, struct piece_bucket);
} slotlb_pieces SEC(".maps");

/*
 * The protocol is left out, since IPv6 does not name it in every fragment, and the sender's id
 * sets datagrams apart well enough without it.
 */
static __always_inline struct piece_bucket *piece_bucket(const struct packet *packet, __u32 *tag)
{
	struct slotlb_flow datagram = packet->flow;
	__u64 hash;

	datagram.ports = packet->id;
	hash = slotlb_hash_flow(&datagram, device.record_secret);
	*tag = (hash + (clock_now() >> PIECE_ERA_SHIFT)) << 1;
	return lookup(&slotlb_pieces, slotlb_scale(hash, PIECE_BUCKETS));
}

static __always_inline void piece_remember(const struct packet *packet)
{
	union piece piece = { .ports = packet->flow.ports };
	struct piece_bucket *bucket = piece_bucket(packet, &piece.tag);

	if (!bucket)
		return;
	if (packet->flow.protocol == IPPROTO_UDP)
		piece.tag |= PIECE_UDP;
#pragma unroll
	/* Oldest first, against the order of a search, so that a search misses no entry. */
	for (int way = PIECE_WAYS - 1; way; way--)
		bucket->ways[way] = bucket->ways[way - 1];
	bucket->ways[0] = piece.whole;
}

static __always_inline void piece_recall(struct packet *packet)
{
	const struct piece_bucket *bucket;
	__u32 tag;

	bucket = piece_bucket(packet, &tag);
	for (int way = 0; bucket && way < PIECE_WAYS; way++) {
		union piece piece = { .whole = bucket->ways[way] };
		__u8 protocol = piece.tag & PIECE_UDP ? IPPROTO_UDP : IPPROTO_TCP;

		if (tag - (piece.tag & ~PIECE_UDP) > 2 ||
		    (is_transport(packet->flow.protocol) && packet->flow.protocol != protocol))
			continue;
		packet->flow.ports = piece.ports;
		packet->flow.protocol = protocol;
		packet->traits |= HAS_PORTS;
		return;
	}
}

#endif
