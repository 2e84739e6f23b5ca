/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a destination in the index of services. index.h has the layout. */
#ifndef SLOTLB_BPF_INDEX_LOOKUP_H
#define SLOTLB_BPF_INDEX_LOOKUP_H

#include "base.h"

static __always_inline const struct slotlb_index *index_in_force(void)
{
	const struct slotlb_index *index = &SLOTLB_WRAPPED(device.indexes, device.index);

	KEEP(index);
	return index;
}

/* The entry for a flow's destination, or NULL. */
static __always_inline const struct slotlb_entry *index_find(const struct slotlb_index *index,
							     const struct slotlb_flow *flow,
							     enum slotlb_match match, __u8 protocol)
{
	const struct slotlb_ip *address = &flow->service;
	__be16 port = match == SLOTLB_MATCH_PORT ? flow->service_port : 0;
	__u32 selector = slotlb_selector(match, flow->ipv6, protocol, port);
	__u64 hash = slotlb_index_hash(index->multiplier, address, flow->ipv6, selector);
	const struct slotlb_entry *entry;
	__u16 shift;

	/* Or clang keeps the addresses of both arrays in registers, for the lookups that may
	 * follow. */
	barrier_var(index);
	shift = index->displacements[slotlb_index_bucket(hash)];
	entry = &index->entries[slotlb_index_position(hash, shift)];
	KEEP(entry);
	if (unlikely(entry->selector != selector))
		return NULL;
	if (!flow->ipv6)
		return likely(entry->address.word[3] == address->word[3]) ? entry : NULL;
	if (likely(entry->address.half[0] == address->half[0] &&
		   entry->address.half[1] == address->half[1]))
		return entry;
	return NULL;
}

static __always_inline const struct slotlb_entry *index_find_port(const struct slotlb_index *index,
								  const struct slotlb_flow *flow)
{
	const struct slotlb_entry *entry =
		index_find(index, flow, SLOTLB_MATCH_PORT, flow->protocol);

	if (likely(entry) || index->has_only_single_ports)
		return entry;
	return index_find(index, flow, SLOTLB_MATCH_ALL_PORTS, flow->protocol);
}

/* The entry that all listeners on the flow's destination address share, or NULL. */
static __always_inline const struct slotlb_entry *
index_find_any_listener(const struct slotlb_flow *flow)
{
	return index_find(index_in_force(), flow, SLOTLB_MATCH_ADDRESS, 0);
}

#endif
