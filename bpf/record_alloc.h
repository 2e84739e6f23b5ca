/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds a cell for a new flow record. In order of preference, that is
 *
 *  1. a free cell;
 *  2. the cell of the closed connection that has been silent longest, once its stamp has expired;
 *  3. the cell of the transient record that has been silent longest, after MIN_SILENCE;
 *  4. the cell of a record that repeats its slot's base, whose deadline then stands in for it.
 *
 * Among equals the flow takes the bucket that has more such cells, which keeps the load even. A
 * service that has its share of a bucket can only reuse its own cells there.
 *
 * No global function here calls another, since Linux 6.1 has no stack left for that.
 */
#ifndef SLOTLB_BPF_RECORD_ALLOC_H
#define SLOTLB_BPF_RECORD_ALLOC_H

#include "maps.h"

/* Above a handshake's first retransmission, and low enough for 200,000 connections a second. */
#define MIN_SILENCE SLOTLB_TICKS(2400)

/* With this many cells available in its first bucket, a flow does not look at its second. */
#define AMPLE_CELLS 4

/* What a new record may displace, by the numbers above. */
enum record_priority {
	/* Up to 2. It may be a stray's, and a later TCP deadline delays no new connection. */
	PRIORITY_TCP_BASE,
	/*
	 * Up to 3, and TCP records under 4. A later deadline would delay new UDP flows or clients.
	 */
	PRIORITY_BASE,
	/* All. Without the record, the flow cannot go to the backend that was selected. */
	PRIORITY_REQUIRED,
};

/* The rank of a cell is its kind above its silence in ticks. */
enum cell_kind { CELL_IN_USE, CELL_SILENT, CELL_EXPIRED, CELL_FREE };
#define SILENCE_BITS 22
#define MAX_SILENCE ((1U << SILENCE_BITS) - 1)
#define RANK(kind) ((kind) << SILENCE_BITS)

/*
 * A candidate is a bucket's score above a cell's position, so that the largest is the best. The
 * score is the kind of that cell above the number of cells that the flow could take.
 */
#define STEP_BITS 4
#define SCORE_SHIFT (STEP_BITS + 3)
#define SCORE(kind, cell_count) ((kind) << 5 | (cell_count))

/* A flow's buckets are numbered in the order of a search, two to a segment. */
#define FLOW_BUCKETS (2 * SLOTLB_SEGMENTS)

static_assert(SLOTLB_WAYS == 1 << STEP_BITS && FLOW_BUCKETS == 1 << (SCORE_SHIFT - STEP_BITS),
	      "a position must fit below the score");

/*
 * Makes the verifier forget what it knows of @value. Otherwise it walks a loop once for each range
 * that the accumulators can have, and Linux 6.12 gives up at a million instructions.
 */
static __always_inline __u32 hide_range(__u32 value)
{
	return value ^ *(volatile __u32 *)&device.zero;
}

static __always_inline __u32 get_min(__u32 a, __u32 b)
{
	return a < b ? a : b;
}

static __always_inline __u32 get_max(__u32 a, __u32 b)
{
	return a > b ? a : b;
}

static __always_inline struct slotlb_block *lookup_block(const struct slotlb_lookup *lookup,
							 __u32 segment)
{
	__u32 blocks = SLOTLB_WRAPPED(device.blocks, segment);

	if (!blocks)
		return NULL;
	return lookup_inner(&slotlb_records, segment, slotlb_scale(lookup->hash, blocks));
}

/* Returns NULL if the segment of bucket @number does not exist. */
static __always_inline struct slotlb_bucket *lookup_bucket(const struct slotlb_lookup *lookup,
							   __u32 number)
{
	struct slotlb_block *block = lookup_block(lookup, number / 2);

	return block ? slotlb_bucket(block, lookup, number % 2) : NULL;
}

/* Fails if another CPU changed the cell first. */
static __always_inline bool replace_stamp(const struct slotlb_cell *cell, union slotlb_stamp stamp)
{
	return __sync_val_compare_and_swap(&cell->stamp->whole, cell->seen.whole, stamp.whole) ==
	       cell->seen.whole;
}

static __always_inline bool is_same_service(__u32 key, __u32 other_key)
{
	return slotlb_get_service(key) == slotlb_get_service(other_key);
}

/* Returns 0 if the cell may not be taken for the state of its stamp alone. */
static __always_inline __u32 rank_cell(union slotlb_stamp stamp, __u32 now,
				       enum record_priority priority)
{
	enum slotlb_state state = slotlb_get_state(stamp.key);
	__s32 silence;

	if (stamp.expires <= now) {
		if (state != SLOTLB_CLOSED)
			return RANK(CELL_FREE);
		return RANK(CELL_EXPIRED) | get_min(now - stamp.expires, MAX_SILENCE);
	}
	if (state == SLOTLB_OPEN || priority < PRIORITY_BASE)
		return 0;
	silence = now + device.listings[slotlb_get_service(stamp.key)].transient_timeout -
		  stamp.expires;
	return silence >= (__s32)MIN_SILENCE ? RANK(CELL_SILENT) | silence : 0;
}

/* A count for each of three sets of cells in a bucket, a byte each, to save registers. */
#define COUNT_OWN 1U		   /* the service's */
#define COUNT_OWN_AVAILABLE 0x100U /* of those, the ones that the flow could take */
#define COUNT_OTHER_AVAILABLE 0x10000U
#define GET_COUNT(counts, set) ((counts) / (set) & 0xff)

static __always_inline __u32 count_cell(bool is_own, bool is_available)
{
	return hide_range(is_own ? COUNT_OWN + is_available * COUNT_OWN_AVAILABLE :
				   is_available * COUNT_OTHER_AVAILABLE);
}

/* How many more cells the service may have in the bucket. */
static __always_inline __u32 get_unused_share(__u32 counts)
{
	return device.service_ways - get_min(GET_COUNT(counts, COUNT_OWN), device.service_ways);
}

static __always_inline __u32 get_available_count(__u32 counts)
{
	return GET_COUNT(counts, COUNT_OWN_AVAILABLE) +
	       get_min(GET_COUNT(counts, COUNT_OTHER_AVAILABLE), get_unused_share(counts));
}

/* Returns the candidate of @bucket. Its step counts down, so that the first of equals wins. */
static __always_inline __u32 find_bucket_candidate(struct slotlb_bucket *bucket,
						   const struct slotlb_lookup *lookup, __u32 now,
						   enum record_priority priority)
{
	__u32 best = 0, best_own = 0, counts = 0;

#pragma nounroll
	for (__u32 step = 0; step < SLOTLB_WAYS; step++) {
		union slotlb_stamp stamp = slotlb_cell(bucket, lookup, step).seen;
		__u32 rank = hide_range(rank_cell(stamp, now, priority));
		__u32 cell = rank << STEP_BITS | (SLOTLB_WAYS - 1 - step);
		bool is_own = rank != RANK(CELL_FREE) && is_same_service(stamp.key, lookup->key);

		counts += count_cell(is_own, rank);
		best_own = hide_range(is_own ? get_max(best_own, cell) : best_own);
		best = hide_range(get_max(best, cell));
	}
	if (!get_unused_share(counts))
		best = best_own;
	return SCORE(best >> STEP_BITS >> SILENCE_BITS, get_available_count(counts))
		       << SCORE_SHIFT |
	       best % SLOTLB_WAYS;
}

/* Returns the best candidate, or 0. Earlier segments are faster to search, so they fill first. */
GLOBAL int find_candidate(const struct slotlb_lookup *lookup, __u32 now,
			  enum record_priority priority)
{
	__u32 best = 0;

	if (!lookup)
		return 0;
#pragma nounroll
	for (__u32 number = 0; number < FLOW_BUCKETS; number++) {
		struct slotlb_bucket *bucket = lookup_bucket(lookup, number);
		__u32 sufficient =
			number % 2 ? SCORE(CELL_EXPIRED, 1) : SCORE(CELL_FREE, AMPLE_CELLS);
		__u32 candidate;

		if (!bucket)
			break;
		candidate = find_bucket_candidate(bucket, lookup, now, priority);
		if (candidate >> SCORE_SHIFT > best >> SCORE_SHIFT)
			best = candidate | number << STEP_BITS;
		best = hide_range(best);
		if (best >> SCORE_SHIFT >= sufficient)
			break;
	}
	return best;
}

/* Returns false if another CPU has taken the cell of @candidate since it was found. */
static __always_inline bool get_candidate_cell(const struct slotlb_lookup *lookup, __u32 now,
					       __u32 candidate, struct slotlb_cell *cell)
{
	struct slotlb_bucket *bucket =
		lookup_bucket(lookup, (candidate >> STEP_BITS) % FLOW_BUCKETS);

	if (!bucket)
		return false;
	*cell = slotlb_cell(bucket, lookup, ~candidate % SLOTLB_WAYS);
	return rank_cell(cell->seen, now, PRIORITY_REQUIRED);
}

static __always_inline bool extend_for_record(const struct slotlb_table *table, const bool wide,
					      const struct slotlb_record *record,
					      union slotlb_stamp stamp, __u32 now)
{
	__u32 slot = slotlb_scale((__u64)record->value << 32, table->slot_count);
	__u32 value = slotlb_slot(table, wide, slot);
	enum slotlb_class class = slotlb_get_class(stamp.key);
	struct slotlb_move *move;

	move = value >= slotlb_mark(wide) ? lookup_move(table, wide, slot, value) : NULL;
	if (!move || now >= move->deadlines[class] ||
	    move->bases[class] != slotlb_get_backend_id(record))
		return false;
	slotlb_extend_deadline(move, class, stamp.expires);
	return true;
}

/*
 * If @record, which may be of any service, still repeats the base of its slot, keeps that base in
 * effect until the record's expiry. Returns whether the record is then redundant.
 */
static __always_inline bool make_record_redundant(const struct slotlb_record *record,
						  union slotlb_stamp stamp, __u32 now)
{
	__u32 service = slotlb_get_service(stamp.key);
	const struct slotlb_table *table = lookup_value(&slotlb_narrows, &service);

	if (table)
		return extend_for_record(table, false, record, stamp, now);
	table = lookup_value(&slotlb_wides, &service);
	return table && extend_for_record(table, true, record, stamp, now);
}

static __always_inline bool is_evictable(const struct slotlb_cell *cell, __u32 now,
					 enum record_priority priority)
{
	__u32 class_bits = cell->seen.key & SLOTLB_KEY_CLASS_MASK;

	return slotlb_get_state(cell->seen.key) == SLOTLB_OPEN && cell->seen.expires > now &&
	       (class_bits == SLOTLB_KEY_TCP || (class_bits && priority == PRIORITY_REQUIRED)) &&
	       slotlb_get_value_type(cell->record) == SLOTLB_VALUE_SLOT_HASH;
}

/*
 * A victim is a bucket's number of base records, above their ways as a bit set, above its number.
 */
#define VICTIM_WAYS_SHIFT 3
#define VICTIM_COUNT_SHIFT (VICTIM_WAYS_SHIFT + SLOTLB_WAYS)

static __always_inline __u32 get_bucket_victim(struct slotlb_bucket *bucket, __u32 key, __u32 now,
					       enum record_priority priority)
{
	__u32 counts = 0, ways = 0; /* the service's own in the lower half */

#pragma nounroll
	for (__u32 way = 0; way < SLOTLB_WAYS; way++) {
		struct slotlb_cell cell = slotlb_get_cell(bucket, way);
		__u32 is_available = hide_range(is_evictable(&cell, now, priority));
		bool is_own = is_same_service(cell.seen.key, key);

		counts += count_cell(is_own, is_available);
		ways |= hide_range(is_available << (is_own ? way : way + SLOTLB_WAYS));
	}
	if (get_unused_share(counts))
		ways |= ways >> SLOTLB_WAYS;
	return get_available_count(counts) << VICTIM_COUNT_SHIFT | (__u16)ways << VICTIM_WAYS_SHIFT;
}

/*
 * Returns the flow's bucket with the most base records, as a victim, or 0. @skipped is a bit set.
 */
GLOBAL int find_victim(const struct slotlb_lookup *lookup, __u32 now, enum record_priority priority,
		       __u32 skipped)
{
	__u32 best = 0;

#pragma nounroll
	for (__u32 number = 0; lookup && number < FLOW_BUCKETS; number++) {
		struct slotlb_bucket *bucket = lookup_bucket(lookup, number);
		__u32 victim;

		if (!bucket)
			break;
		victim = get_bucket_victim(bucket, lookup->key, now, priority) | number;
		best = hide_range(skipped >> number & 1 ? best : get_max(best, victim));
	}
	return best >> VICTIM_COUNT_SHIFT ? best : 0;
}

/* Frees a cell of @victim whose record repeats its base. Returns whether it did. */
GLOBAL int evict_base_record(const struct slotlb_lookup *lookup, __u32 now, __u32 victim)
{
	struct slotlb_bucket *bucket = lookup ? lookup_bucket(lookup, victim % FLOW_BUCKETS) : NULL;

#pragma nounroll
	for (__u32 way = 0; bucket && way < SLOTLB_WAYS; way++) {
		struct slotlb_cell cell = slotlb_get_cell(bucket, way);

		if (victim >> (VICTIM_WAYS_SHIFT + way) & 1 &&
		    is_evictable(&cell, now, PRIORITY_REQUIRED) &&
		    make_record_redundant(cell.record, cell.seen, now) &&
		    replace_stamp(&cell, (union slotlb_stamp){})) {
			count(SLOTLB_EXTENDED);
			return true;
		}
	}
	return false;
}

/* A victim may have only records whose deadline has passed, which have to stay. */
static __always_inline bool free_cell(const struct slotlb_lookup *lookup, __u32 now,
				      enum record_priority priority)
{
	__u32 skipped = 0;

#pragma nounroll
	for (int attempt = 0; priority != PRIORITY_TCP_BASE && attempt < FLOW_BUCKETS; attempt++) {
		__u32 victim = find_victim(lookup, now, priority, skipped);

		if (!victim)
			break;
		if (evict_base_record(lookup, now, victim))
			return true;
		skipped |= 1 << victim % FLOW_BUCKETS;
	}
	return false;
}

#endif
