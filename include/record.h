/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Flow records: a hash table that never evicts a record which an open flow depends on. A flow may
 * sit in either of two buckets and, once its first is filling up, joins the emptier. That fills
 * them evenly enough to use three cells in four. Both are in one block, the element of a BPF array,
 * so a lookup is one helper call.
 *
 * Within a bucket a flow takes the first free cell from one that its hash picks. Most are in that
 * very cell, so the CPU fetches the stamp and the record at once instead of in turn.
 *
 * The table cannot be rehashed under traffic. It grows by another segment instead. For the same
 * reason an upgrade hands the segments to the new program as they are, so the records of layout 1
 * have to stay valid.
 */
#ifndef SLOTLB_RECORD_H
#define SLOTLB_RECORD_H

#ifdef __bpf__
#include <linux/in.h>
#else
#include <netinet/in.h>
#endif
#include "move.h"

#ifdef __bpf__
#define SLOTLB_ROLLED _Pragma("nounroll")
#else
#define SLOTLB_ROLLED
#endif

#define SLOTLB_SEGMENTS 4
#define SLOTLB_WAYS 16
/* The cells of a bucket that one service may take: as the only one, and as one of several. */
#define SLOTLB_SOLE_WAYS 14
#define SLOTLB_SHARED_WAYS 12
#define SLOTLB_BUCKETS 256
/* The records that a block is counted as room for: 47.75 bytes each. */
#define SLOTLB_BLOCK_ROOM 3088

enum slotlb_state {
	SLOTLB_OPEN,
	/* These are transient: their stamps expire sooner, and a new flow may take their cells. */
	SLOTLB_HALF_OPEN,
	SLOTLB_CLOSED, /* the client sent a FIN; it may still be downloading */
	SLOTLB_RESET,
};

#define SLOTLB_TRANSIENT_TIMEOUT SLOTLB_TICKS(60000)

/* What a search reads of a cell. It changes in one atomic step, and an expired cell is free. */
union slotlb_stamp {
	struct {
		__u32 expires;
		__u32 key; /* that of struct slotlb_lookup, with the state in the low bits */
	};
	__u64 whole;
};

#define SLOTLB_STATE_MASK 3U
#define SLOTLB_KEY_CLASS_MASK 12U /* one of the next three, or 0 while the record is written */
#define SLOTLB_KEY_CLIENT 4U
#define SLOTLB_KEY_TCP 8U
#define SLOTLB_KEY_UDP 12U
#define SLOTLB_KEY_SERVICE_SHIFT 4
#define SLOTLB_KEY_TAG_MASK 0xffff0000U

/* What the @value of a record is. */
enum slotlb_value_type {
	SLOTLB_VALUE_SEQUENCE = 0, /* the sequence number of the SYN */
	/* The upper half of the flow's hash. Only for a record that repeats its slot's base. */
	SLOTLB_VALUE_SLOT_HASH = 0x4000,
	/* Only in SLOTLB_CLOSED: the record is valid until then, if no flow takes its cell. */
	SLOTLB_VALUE_EXPIRY = 0x8000,
};

#define SLOTLB_VALUE_TYPE_MASK 0xc000U

/* The service's address is not stored. It shows in the tag and in the choice of buckets. */
struct slotlb_record {
	__be32 client[4];
	__be32 ports;
	__u32 value;
	__u16 backend_and_type; /* the backend's id, and an enum slotlb_value_type */
	__u16 generation;
};

struct slotlb_bucket {
	union slotlb_stamp stamps[SLOTLB_WAYS];
	struct slotlb_record records[SLOTLB_WAYS];
};

static_assert(sizeof(struct slotlb_bucket) == 576, "the segments of layout 1 have this size");

struct slotlb_block {
	struct slotlb_bucket buckets[SLOTLB_BUCKETS];
};

/* A cell, and its stamp as it was last read. */
struct slotlb_cell {
	union slotlb_stamp *stamp;
	struct slotlb_record *record;
	union slotlb_stamp seen;
};

/* What a flow's record is filed under. */
struct slotlb_lookup {
	__u64 hash;
	__be32 client[4];
	__be32 ports;
	__u32 key;
};

SLOTLB_INLINE __u32 slotlb_get_service(__u32 key)
{
	return key >> SLOTLB_KEY_SERVICE_SHIFT & (SLOTLB_SERVICES - 1);
}

SLOTLB_INLINE enum slotlb_class slotlb_get_class(__u32 key)
{
	key &= SLOTLB_KEY_CLASS_MASK;
	if (key == SLOTLB_KEY_TCP)
		return SLOTLB_CLASS_TCP;
	return key == SLOTLB_KEY_UDP ? SLOTLB_CLASS_UDP : SLOTLB_CLASS_CLIENT;
}

SLOTLB_INLINE enum slotlb_state slotlb_get_state(__u32 key)
{
	return key & SLOTLB_STATE_MASK;
}

SLOTLB_INLINE __u16 slotlb_get_backend_id(const struct slotlb_record *record)
{
	return record->backend_and_type & ~SLOTLB_VALUE_TYPE_MASK;
}

SLOTLB_INLINE enum slotlb_value_type slotlb_get_value_type(const struct slotlb_record *record)
{
	return record->backend_and_type & SLOTLB_VALUE_TYPE_MASK;
}

SLOTLB_INLINE __u32 slotlb_get_expiry(union slotlb_stamp stamp, const struct slotlb_record *record)
{
	if (slotlb_get_state(stamp.key) == SLOTLB_CLOSED &&
	    slotlb_get_value_type(record) == SLOTLB_VALUE_EXPIRY && record->value > stamp.expires)
		return record->value;
	return stamp.expires;
}

SLOTLB_INLINE __u32 slotlb_get_transient_timeout(__u32 idle_timeout)
{
	return idle_timeout < SLOTLB_TRANSIENT_TIMEOUT ? idle_timeout : SLOTLB_TRANSIENT_TIMEOUT;
}

/*
 * Under `hash: source` a UDP client is one flow whatever its ports. That keeps it on one backend
 * through a move, and places fragments, which have no ports. A client's own record also covers
 * every address of the service.
 */
SLOTLB_INLINE void slotlb_lookup_init(struct slotlb_lookup *lookup,
				      const struct slotlb_table *table,
				      const struct slotlb_flow *whole, enum slotlb_class class,
				      __u64 secret)
{
	__u32 class_bits = class == SLOTLB_CLASS_UDP ? SLOTLB_KEY_UDP : SLOTLB_KEY_TCP;
	struct slotlb_flow flow = *whole;

	if (class != SLOTLB_CLASS_TCP && table->key == SLOTLB_KEY_SOURCE)
		flow.ports = 0;
	if (class == SLOTLB_CLASS_CLIENT) {
		flow.service = (struct slotlb_ip){};
		class_bits = SLOTLB_KEY_CLIENT;
	}
	lookup->hash = slotlb_hash_flow(&flow, secret);
	__builtin_memcpy(lookup->client, &flow.client, sizeof(lookup->client));
	lookup->ports = flow.ports;
	lookup->key = (lookup->hash & SLOTLB_KEY_TAG_MASK) | class_bits |
		      table->service << SLOTLB_KEY_SERVICE_SHIFT;
}

/* @choice is 0 or 1. */
SLOTLB_INLINE struct slotlb_bucket *slotlb_bucket(struct slotlb_block *block,
						  const struct slotlb_lookup *lookup, int choice)
{
	return &SLOTLB_WRAPPED(block->buckets, lookup->hash >> choice * 8);
}

SLOTLB_INLINE struct slotlb_cell slotlb_get_cell(struct slotlb_bucket *bucket, __u64 way)
{
	return (struct slotlb_cell){ &bucket->stamps[way], &bucket->records[way],
				     .seen.whole = *(volatile __u64 *)&bucket->stamps[way] };
}

/* The cell that the flow tries at its @step, from 0. */
SLOTLB_INLINE struct slotlb_cell slotlb_cell(struct slotlb_bucket *bucket,
					     const struct slotlb_lookup *lookup, __u32 step)
{
	return slotlb_get_cell(bucket, slotlb_wrap((lookup->hash >> 32) + step, SLOTLB_WAYS));
}

SLOTLB_INLINE bool slotlb_record_is(const struct slotlb_record *record,
				    const struct slotlb_lookup *lookup)
{
	return !((record->client[0] ^ lookup->client[0]) | (record->client[1] ^ lookup->client[1]) |
		 (record->client[2] ^ lookup->client[2]) | (record->client[3] ^ lookup->client[3]) |
		 (record->ports ^ lookup->ports));
}

SLOTLB_INLINE bool slotlb_is_match(const struct slotlb_cell *cell,
				   const struct slotlb_lookup *lookup, __u32 now,
				   const bool open_only)
{
	if (open_only)
		return cell->seen.key == lookup->key && cell->seen.expires > now &&
		       slotlb_record_is(cell->record, lookup);
	return (cell->seen.key ^ lookup->key) <= SLOTLB_STATE_MASK &&
	       slotlb_get_expiry(cell->seen, cell->record) > now &&
	       slotlb_record_is(cell->record, lookup);
}

SLOTLB_INLINE bool slotlb_bucket_find(struct slotlb_bucket *bucket,
				      const struct slotlb_lookup *lookup, __u32 now,
				      const bool open_only, struct slotlb_cell *cell)
{
	SLOTLB_ROLLED
	for (__u32 step = 0; step < SLOTLB_WAYS; step++) {
		*cell = slotlb_cell(bucket, lookup, step);
		if (slotlb_is_match(cell, lookup, now, open_only))
			return true;
	}
	return false;
}

/* Finds the flow's record, if it has not expired at @now; with @open_only, in SLOTLB_OPEN only. */
SLOTLB_INLINE bool slotlb_block_find(struct slotlb_block *block, const struct slotlb_lookup *lookup,
				     __u32 now, const bool open_only, struct slotlb_cell *cell)
{
	return slotlb_bucket_find(slotlb_bucket(block, lookup, 0), lookup, now, open_only, cell) ||
	       slotlb_bucket_find(slotlb_bucket(block, lookup, 1), lookup, now, open_only, cell);
}

/* Whether @backend is still the one for which a record of @class and @generation was written. */
SLOTLB_INLINE bool slotlb_record_holds(__u16 generation, const struct slotlb_backend *backend,
				       enum slotlb_class class, __u32 now)
{
	return generation == backend->generation[class] && now < slotlb_get_gone_at(backend, class);
}

#endif
