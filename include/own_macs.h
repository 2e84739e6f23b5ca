/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The MACs of the device and of its upper devices. A switch floods frames for an unknown MAC to
 * every port, so two directors that forwarded those would pass them back and forth for ever.
 */
#ifndef SLOTLB_OWN_MACS_H
#define SLOTLB_OWN_MACS_H

#include "table.h"

#define SLOTLB_OWN_MAC_BUCKET_BITS 10
#define SLOTLB_OWN_MAC_WAYS 8

/* Each key is written in one store. 0 is a free way. */
struct slotlb_mac_bucket {
	__u64 keys[SLOTLB_OWN_MAC_WAYS];
};

/* A MAC as it lies at the start of a frame, so that one load compares it. */
union slotlb_padded_mac {
	__u8 bytes[ETH_ALEN];
	__u64 word;
};

struct slotlb_own_macs {
	/* For the fast path: one of the MACs that end in each byte, and the device's if it does. */
	union slotlb_padded_mac by_last_byte[256];
	struct slotlb_mac_bucket buckets[1 << SLOTLB_OWN_MAC_BUCKET_BITS];
};

SLOTLB_INLINE __u64 slotlb_get_mac_key(const __u8 *mac)
{
	return slotlb_mac(mac) + 1;
}

SLOTLB_INLINE struct slotlb_mac_bucket *slotlb_get_mac_bucket(struct slotlb_own_macs *macs,
							      __u64 key)
{
	return &macs->buckets[key * SLOTLB_GOLDEN >> (64 - SLOTLB_OWN_MAC_BUCKET_BITS)];
}

SLOTLB_INLINE bool slotlb_has_mac(struct slotlb_own_macs *macs, __u64 key)
{
	const struct slotlb_mac_bucket *bucket = slotlb_get_mac_bucket(macs, key);

	for (int way = 0; way < SLOTLB_OWN_MAC_WAYS; way++)
		if (bucket->keys[way] == key)
			return true;
	return false;
}

/* Returns false if the bucket of @key is full. */
SLOTLB_INLINE bool slotlb_add_mac(struct slotlb_own_macs *macs, __u64 key)
{
	struct slotlb_mac_bucket *bucket = slotlb_get_mac_bucket(macs, key);

	if (slotlb_has_mac(macs, key))
		return true;
	for (int way = 0; way < SLOTLB_OWN_MAC_WAYS; way++)
		if (!__sync_val_compare_and_swap(&bucket->keys[way], 0, key))
			return true;
	return false;
}

#endif
