/* SPDX-License-Identifier: GPL-2.0 */
/* slotctl finds these by name among the maps of the device's program, and makes the inner ones. */
#ifndef SLOTLB_BPF_MAPS_H
#define SLOTLB_BPF_MAPS_H

#include "base.h"

#define MAP_OF_MAPS(name, count, inner_type, inner_flags, inner_value)          \
	struct {                                                                \
		__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);                       \
		__uint(max_entries, count);                                     \
		__type(key, __u32);                                             \
		__array(                                                        \
			values, struct {                                        \
				__uint(type, inner_type);                       \
				__uint(map_flags, inner_flags);                 \
				__uint(max_entries, 1);                         \
				__uint(key_size, sizeof(__u32));                \
				__uint(value_size, sizeof(struct inner_value)); \
			});                                                     \
	} name SEC(".maps")

/* Inner maps of one element, whose lookup the verifier inlines. */
#define MAP_OF_VALUES(name, count, value) \
	MAP_OF_MAPS(name, count, BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE, value)
/* Inner maps of any length, at the price of a helper call. */
#define MAP_OF_ARRAYS(name, count, element) \
	MAP_OF_MAPS(name, count, BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE | BPF_F_INNER_MAP, element)

MAP_OF_VALUES(slotlb_narrows, SLOTLB_SERVICES, slotlb_narrow);
MAP_OF_VALUES(slotlb_wides, SLOTLB_SERVICES, slotlb_wide);
/*
 * Two to a service: the next one goes in before the table that names it. The last belongs to no
 * service; see inner_await_packets().
 */
MAP_OF_ARRAYS(slotlb_details, 2 * SLOTLB_SERVICES + 1, slotlb_move);
MAP_OF_ARRAYS(slotlb_records, SLOTLB_SEGMENTS, slotlb_block);
MAP_OF_MAPS(slotlb_counters, SLOTLB_PAGES *SLOTLB_SERVICES, BPF_MAP_TYPE_PERCPU_ARRAY, 0,
	    slotlb_page);

static __always_inline void *lookup_inner(void *outer, __u32 outer_key, __u32 key)
{
	void *inner = lookup(outer, outer_key);

	return inner ? lookup(inner, key) : NULL;
}

/* For inner maps of one element. Keys that are in a map already need no copy on the stack. */
static __always_inline void *lookup_value(void *outer, const __u32 *key)
{
	void *inner = bpf_map_lookup_elem(outer, key);

	return inner ? bpf_map_lookup_elem(inner, &device.zero) : NULL;
}

/* The move of @slot, whose @value is at or above the mark. NULL if the detail has been replaced. */
static __always_inline struct slotlb_move *lookup_move(const struct slotlb_table *table, bool wide,
						       __u32 slot, __u32 value)
{
	struct slotlb_move *move = lookup_inner(&slotlb_details, table->detail,
						slotlb_move_index(table, wide, slot, value));

	return likely(move && move->epoch == table->epoch) ? move : NULL;
}

#endif
