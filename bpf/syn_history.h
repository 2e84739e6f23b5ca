/* SPDX-License-Identifier: GPL-2.0 */
/* Recognizes the retransmission of a SYN that got no flow record. See syn_cache.h. */
#ifndef SLOTLB_BPF_SYN_HISTORY_H
#define SLOTLB_BPF_SYN_HISTORY_H

#include "forward.h"

static __always_inline bool is_syn(const struct packet *packet)
{
	return (packet->tcp_control & (TCP_SYN | TCP_ACK | TCP_RST)) == TCP_SYN;
}

/* Returns the bucket of the packet's SYN, and sets @fingerprint. */
static __always_inline struct slotlb_syn_bucket *get_syn_bucket(struct job job, __u32 *fingerprint)
{
	/* Under `hash: source` the entropy does not depend on the ports. */
	__u32 hash = job.choice->entropy ^ job.packet->flow.ports;
	__u32 shard = job.ctx->rx_queue_index % SLOTLB_SYN_SHARDS;
	struct slotlb_syn_bucket *bucket =
		&device.syn_cache.shards[shard][hash % SLOTLB_SYN_BUCKETS];

	KEEP(bucket);
	*fingerprint = hash ^ job.packet->sequence;
	return bucket;
}

static __always_inline void remember_syn(struct job job)
{
	__u32 fingerprint;
	struct slotlb_syn_bucket *bucket = get_syn_bucket(job, &fingerprint);
	__u64 newer = bucket->newer;

	bucket->older = bucket->older << 32 | newer >> 32;
	bucket->newer = newer << 32 | fingerprint;
}

static __always_inline bool has_fingerprint(__u64 pair, __u32 fingerprint)
{
	return (__u32)pair == fingerprint || pair >> 32 == fingerprint;
}

static __always_inline bool is_syn_remembered(struct job job)
{
	__u32 fingerprint;
	const struct slotlb_syn_bucket *bucket = get_syn_bucket(job, &fingerprint);

	return has_fingerprint(bucket->newer, fingerprint) ||
	       has_fingerprint(bucket->older, fingerprint);
}

#endif
