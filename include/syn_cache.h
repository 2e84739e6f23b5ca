/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fingerprints of the latest SYNs that got no flow record. If such a SYN is retransmitted after its
 * slot has started to move, the copy has to reach the same backend: the client may accept either
 * SYN-ACK, and the other backend would reset the connection.
 *
 * The receive queue selects a shard, so that up to SLOTLB_SYN_SHARDS CPUs share no cache line.
 * Unlike the CPU, the queue of a flow is also constant on devices that run XDP in the sender's
 * context, such as veth. The cache is part of the device's struct, which saves every SYN a map
 * lookup.
 */
#ifndef SLOTLB_SYN_CACHE_H
#define SLOTLB_SYN_CACHE_H

#include <linux/types.h>

#define SLOTLB_SYN_SHARDS 32
#define SLOTLB_SYN_BUCKETS 4096

/* A shift register of four 32-bit fingerprints, which an insertion updates in two stores. */
struct slotlb_syn_bucket {
	__u64 newer, older;
};

struct slotlb_syn_cache {
	struct slotlb_syn_bucket shards[SLOTLB_SYN_SHARDS][SLOTLB_SYN_BUCKETS];
};

#endif
