/* SPDX-License-Identifier: GPL-2.0 */
/* What belongs to the device and not to one service. */
#ifndef SLOTLB_DEVICE_H
#define SLOTLB_DEVICE_H

#include "index.h"
#include "outcome.h"
#include "own_macs.h"
#include "record.h"
#include "syn_cache.h"

/* Covers every map's layout, slotctl's notes included. Raise it with any change to them. */
#define SLOTLB_LAYOUT 2

/* A packet is traced if it matches every part that is set. */
struct slotlb_filter {
	struct slotlb_ip address, mask; /* either end */
	__u32 cookie;			/* of a service */
	__be16 port;			/* either end */
	__u8 protocol;
	bool drops_only;
	bool passed_too;
	__u8 unused[3];
	__u32 per_tick; /* on each CPU */
};

struct slotlb_event {
	struct slotlb_flow flow;
	__u32 cookie; /* 0: no service was found */
	__u32 slot;
	__u32 length;
	__u16 backend;
	__u8 outcome;
	__u8 reason;
};

/* The list of the tables, which spares slotctl and the data path opening each. */
struct slotlb_listing {
	char name[64];
	__u64 stamp;		 /* of the desired state that the table was made from; 0: unknown */
	__u64 index_stamp;	 /* of what the index holds for it; 0: it has no table yet */
	__u32 cookie;		 /* 0: this service number is free */
	__u32 revisit_at;	 /* when time alone will have outdated the table; 0: never */
	bool watching;		 /* it may need the flow records */
	bool incomplete;	 /* a backend could not be reached */
	__u16 transient_timeout; /* of its half-open, closed and reset records */
	__u32 paused_until;	 /* the latest of its moves; the data path writes it */
};

struct slotlb_device {
	__u32 zero;	   /* the key of any map that has one element */
	__u32 trace_until; /* 0: off. A tracer renews it, so one that is killed leaves no cost. */
	__u32 index;	   /* which of the two is in force */
	__u32 jiffy_ns;
	__u32 service_ways; /* how many cells of a bucket the records of one service may take */
	__u32 blocks[SLOTLB_SEGMENTS];
	__u32 guard_until; /* a controller renews it; see bpf/guard.bpf.c */
	__u64 record_secret;
	__u64 handover_token;
	struct slotlb_filter filter;

	/* Only slotctl reads these. */
	__u64 origin; /* of the store that feeds the tables */
	__u64 index_stamp;
	__u32 last_cookie;
	__u32 record_limit;  /* `flow-records`, or the size to which the table has grown */
	__u32 filter_ids[3]; /* of the tc programs that share these maps */
	__u32 unused;

	/* The first is within 32 KB of the start, where an instruction's offset reaches. */
	alignas(64) struct slotlb_own_macs own_macs;
	struct slotlb_syn_cache syn_cache;
	struct slotlb_listing listings[SLOTLB_SERVICES];

	/* Not in a map of maps, whose two lookups would be a tenth of a packet's instructions. */
	struct slotlb_index indexes[2];
};

static_assert(__builtin_offsetof(struct slotlb_device, indexes) % sizeof(struct slotlb_entry) == 0,
	      "an entry must not straddle cache lines");

struct slotlb_budget {
	__u32 tick;
	__u32 spent;
};

struct slotlb_stats {
	__u64 outcomes[SLOTLB_OUTCOME_COUNT];
	struct slotlb_budget errors, traces;
};

#endif
