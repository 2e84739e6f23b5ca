/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a destination to its service: a perfect hash that slotctl builds and switches to whole. A
 * key's hash picks a displacement, and the two together pick the only entry that can hold it.
 */
#ifndef SLOTLB_INDEX_H
#define SLOTLB_INDEX_H

#include "flow.h"

#define SLOTLB_INDEX_BUCKETS 16384
#define SLOTLB_INDEX_ENTRIES 32768

enum slotlb_match {
	SLOTLB_MATCH_PORT = 1,
	SLOTLB_MATCH_ALL_PORTS,
	/* For packets that show no port. Protocol 0 stands for any protocol. */
	SLOTLB_MATCH_ADDRESS,
};

struct slotlb_entry {
	struct slotlb_ip address;
	__u32 selector; /* slotlb_selector(); never 0, so an unused entry matches nothing */
	__u32 service;
	__u32 cookie; /* the table's own, since service numbers are reused */

	/* For SLOTLB_MATCH_ADDRESS: */
	bool by_source; /* @service is the only one here, and it needs no ports */
	bool own;	/* the host itself talks on this address */
	bool routed;	/* the host forwards IP, and does not hold this address */
	__u8 unused;
};

struct slotlb_index {
	__u64 multiplier;
	__u32 has_only_single_ports; /* there is no entry of SLOTLB_MATCH_ALL_PORTS */
	__u32 has_routed_entries;
	__u32 unused[4];
	__u16 displacements[SLOTLB_INDEX_BUCKETS];
	struct slotlb_entry entries[SLOTLB_INDEX_ENTRIES];
};

SLOTLB_INLINE __u32 slotlb_selector(enum slotlb_match match, bool ipv6, __u8 protocol, __be16 port)
{
	return SLOTLB_CAST(__u32, port) << 16 | match << 9 | ipv6 << 8 | protocol;
}

SLOTLB_INLINE __u64 slotlb_index_hash(__u64 multiplier, const struct slotlb_ip *address, bool ipv6,
				      __u32 selector)
{
	if (ipv6)
		return slotlb_absorb(multiplier + selector, address) * multiplier;
	return ((__u64)selector << 32 | slotlb_word(&address->word[3])) * multiplier;
}

SLOTLB_INLINE __u64 slotlb_index_bucket(__u64 hash)
{
	return hash >> 50;
}

SLOTLB_INLINE __u64 slotlb_index_position(__u64 hash, __u64 displacement)
{
	return ((hash >> 35) ^ displacement) & (SLOTLB_INDEX_ENTRIES - 1);
}

#endif
