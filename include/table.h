/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a slot to its backend. A service's table is filled and then swapped in whole, so a packet
 * sees one epoch from start to finish.
 *
 * The verifier inlines the lookup of an inner map only if all of them have one size, so tables
 * come in two: narrow, with one-byte slots, and wide. What varies in size (moves, and slotctl's
 * notes) is in a second map, the detail, which the table names and settled slots never touch.
 */
#ifndef SLOTLB_TABLE_H
#define SLOTLB_TABLE_H

#include <linux/if_ether.h>
#include "flow.h"
#include "flow_class.h"

#define SLOTLB_SERVICES 4096
#define SLOTLB_LINKS 32
#define SLOTLB_TAGS 2

/* Backend ids are per service and stable across tables. This one stands for no backend. */
#define SLOTLB_NOBODY 0

/*
 * A slot holds a backend id or, from the table's mark up, the rank of its move among those of its
 * group. So a change that moves a hundredth of the slots stores a hundredth of the moves.
 */
#define SLOTLB_GROUP 32

#define SLOTLB_NARROW_IDS 256
#define SLOTLB_NARROW_MARK (SLOTLB_NARROW_IDS - SLOTLB_GROUP)
#define SLOTLB_NARROW_SLOTS 65536
#define SLOTLB_WIDE_IDS 8192
#define SLOTLB_WIDE_MARK SLOTLB_WIDE_IDS
#define SLOTLB_WIDE_SLOTS 262144

enum slotlb_key { SLOTLB_KEY_FLOW, SLOTLB_KEY_SOURCE, SLOTLB_KEY_TURN };

enum slotlb_via {
	SLOTLB_VIA_NONE,
	SLOTLB_VIA_LOCAL,
	SLOTLB_VIA_L2,
	SLOTLB_VIA_IPIP4,
	SLOTLB_VIA_IPIP6,
	SLOTLB_VIA_GUE4,
	SLOTLB_VIA_GUE6,
};

/* A way out that backends share. */
struct slotlb_link {
	__u8 mac[ETH_ALEN];
	__be16 ethertype; /* of a tunnel's outer header */
	struct slotlb_ip source;
	__be32 spread;		  /* the bits of the source's last word that vary by flow */
	__u32 ifindex;		  /* 0: back out of the device that the packet came in on */
	__be32 tags[SLOTLB_TAGS]; /* TPID and TCI, outermost first; 0: none */
	__u64 detour;		  /* it has a tag or an ifindex */
};

/* All that a settled IPv4 slot needs of a backend. */
struct slotlb_hop {
	__u8 mac[ETH_ALEN];
	__u8 link;
	__u8 via;
	__be32 address;
	__u32 mtu; /* the largest IP packet that fits once encapsulated */
};

/* The rest, kept off the hot cache lines. */
struct slotlb_backend {
	struct slotlb_ip address;
	/* For TCP, and for the other classes. The second is 0 while the backend is down. */
	__u32 gone_at[2];
	/* A record is invalid once the generation that it names has passed. */
	__u16 generation[SLOTLB_CLASS_COUNT];
	__u16 unused;
};

/* The tick from which @backend gets no packets of @class. */
SLOTLB_INLINE __u32 slotlb_get_gone_at(const struct slotlb_backend *backend,
				       enum slotlb_class class)
{
	return backend->gone_at[class != SLOTLB_CLASS_TCP];
}

/* Whether @backend is reachable and healthy. A draining backend can be both. */
SLOTLB_INLINE bool slotlb_is_usable(const struct slotlb_backend *backend, __u32 now)
{
	return now < backend->gone_at[1];
}

struct slotlb_table {
	__u64 seed;
	__u32 cookie;
	__u32 slot_count;
	__u32 service;
	__u16 key;	 /* enum slotlb_key */
	__be16 gue_port; /* 0 unless the service uses gue */
	__u16 local;	 /* the backend that is this host, if any */
	__u16 epoch;
	__u32 detail;			    /* its key in the map of details */
	__u32 timeouts[SLOTLB_CLASS_COUNT]; /* in ticks; 0: the class is not tracked */
	__u32 move_count;
	__u32 stock; /* the key is the flow, the seed 0, and there are SLOTLB_NARROW_SLOTS slots */
	__u32 exempts_stateless_ports; /* UDP to those goes to the owner at once */
	__u64 id;		       /* random; its notes repeat it */
	struct slotlb_link links[SLOTLB_LINKS];
};

/* @by_mac holds the ids of l2 backends, open-addressed from slotlb_mac_hash(). */
#define SLOTLB_TABLE_OF(ids, slot_type, slot_count)     \
	struct slotlb_table head;                       \
	struct slotlb_hop hops[ids];                    \
	struct slotlb_backend backends[ids];            \
	__u16 by_mac[SLOTLB_MAC_ROOM * (ids)];          \
	__u32 first_moves[(slot_count) / SLOTLB_GROUP]; \
	slot_type slots[slot_count]

#define SLOTLB_MAC_ROOM 8
#define SLOTLB_MAC_PROBES 8

struct slotlb_narrow {
	SLOTLB_TABLE_OF(SLOTLB_NARROW_IDS, __u8, SLOTLB_NARROW_SLOTS);
};

struct slotlb_wide {
	SLOTLB_TABLE_OF(SLOTLB_WIDE_IDS, __u16, SLOTLB_WIDE_SLOTS);
};

/* An index wraps, which gives the verifier its bound without a branch. */
SLOTLB_INLINE __u64 slotlb_wrap(__u64 index, __u64 count)
{
#ifdef __bpf__
	/* Or clang drops a mask that it can prove idle and the verifier cannot. */
	asm("" : "+r"(index));
#endif
	return index & (count - 1);
}

#define SLOTLB_WRAPPED(array, index) (array)[slotlb_wrap(index, sizeof(array) / sizeof(*(array)))]
#define SLOTLB_IN(width, table, array, index) \
	SLOTLB_WRAPPED(((struct slotlb_##width *)(table))->array, index)
#define SLOTLB_AT(table, is_wide, array, index)              \
	((is_wide) ? &SLOTLB_IN(wide, table, array, index) : \
		     &SLOTLB_IN(narrow, table, array, index))

SLOTLB_INLINE __u32 slotlb_mark(bool wide)
{
	return wide ? SLOTLB_WIDE_MARK : SLOTLB_NARROW_MARK;
}

SLOTLB_INLINE __u32 slotlb_slot(const struct slotlb_table *table, bool wide, __u32 slot)
{
	return wide ? SLOTLB_IN(wide, table, slots, slot) : SLOTLB_IN(narrow, table, slots, slot);
}

SLOTLB_INLINE void slotlb_set_slot(struct slotlb_table *table, bool wide, __u32 slot, __u32 value)
{
	if (wide)
		SLOTLB_IN(wide, table, slots, slot) = value;
	else
		SLOTLB_IN(narrow, table, slots, slot) = value;
}

/* Where in the detail the move is, for a slot whose @value is at or above the mark. */
SLOTLB_INLINE __u32 slotlb_move_index(const struct slotlb_table *table, bool wide, __u32 slot,
				      __u32 value)
{
	return *SLOTLB_AT(table, wide, first_moves, slot / SLOTLB_GROUP) + value -
	       slotlb_mark(wide);
}

SLOTLB_INLINE __u64 slotlb_hash(const struct slotlb_table *table, const struct slotlb_flow *flow)
{
	if (table->key == SLOTLB_KEY_SOURCE)
		return slotlb_hash_source(flow, table->seed);
	return slotlb_hash_flow(flow, table->seed);
}

SLOTLB_INLINE __u64 slotlb_mac(const __u8 *mac)
{
	return *(const __u32 *)mac | (__u64) * (const __u16 *)(mac + 4) << 32;
}

SLOTLB_INLINE __u32 slotlb_mac_hash(__u64 mac)
{
	return slotlb_mix(slotlb_mix(mac));
}

/* Per-CPU traffic, in pages that outlast the tables. */
#define SLOTLB_PAGE_IDS 256
#define SLOTLB_PAGES (SLOTLB_WIDE_IDS / SLOTLB_PAGE_IDS)

struct slotlb_counter {
	__u64 packets;
	union {
		__u64 bytes;
		__u64 turn; /* of round-robin, in the place of SLOTLB_NOBODY's bytes */
	};
};

struct slotlb_page {
	struct slotlb_counter counters[SLOTLB_PAGE_IDS];
};

SLOTLB_INLINE __u32 slotlb_page_key(__u32 service, __u32 id)
{
	return id / SLOTLB_PAGE_IDS * SLOTLB_SERVICES + service;
}

#endif
