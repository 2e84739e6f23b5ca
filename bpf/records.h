/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading, renewing and writing flow records. record.h has their layout.
 *
 * Callers work on a copy. The searches are global functions, which the verifier then checks once
 * and not for each class and table width, and those cannot return a pointer to the cell.
 */
#ifndef SLOTLB_BPF_RECORDS_H
#define SLOTLB_BPF_RECORDS_H

#include "record_alloc.h"

/* A record is renewed for this fraction more than its timeout, and so not by every packet. */
#define RENEWAL_SHIFT 6

/* One may only free a cell, and another CPU may take a cell first. */
#define INSERT_ATTEMPTS 3

struct record_copy {
	struct slotlb_lookup lookup;
	union slotlb_stamp stamp; /* 0 if the flow has no record */
	__u32 value;
	__u16 backend, generation;
	__u16 value_type; /* enum slotlb_value_type */
	__u16 unused;
	__u32 now;
};

static __always_inline __u32 get_renewed_expiry(__u32 timeout, __u32 now)
{
	return now + timeout + (timeout >> RENEWAL_SHIFT) + 1;
}

static __always_inline bool find_cell(const struct record_copy *copy, struct slotlb_cell *cell)
{
#pragma nounroll
	for (int segment = 0; segment < SLOTLB_SEGMENTS; segment++) {
		struct slotlb_block *block = lookup_block(&copy->lookup, segment);

		if (!block)
			break;
		if (slotlb_block_find(block, &copy->lookup, copy->now, false, cell))
			return true;
	}
	return false;
}

/* Fills in @copy from the record that its @lookup names. Returns whether there is one. */
GLOBAL int record_read(struct record_copy *copy)
{
	struct slotlb_cell cell;

	if (!copy)
		return false;
	copy->stamp.whole = 0;
	if (!find_cell(copy, &cell))
		return false;
	copy->stamp = cell.seen;
	copy->value = cell.record->value;
	copy->value_type = slotlb_get_value_type(cell.record);
	copy->backend = slotlb_get_backend_id(cell.record);
	copy->generation = cell.record->generation;
	return true;
}

static __always_inline void write_value(struct slotlb_record *record,
					const struct record_copy *copy)
{
	record->value = copy->value;
	record->backend_and_type = copy->backend | copy->value_type;
}

/*
 * Gives an existing record the stamp of @copy, and with a zero stamp deletes it. The value of a
 * closed record follows the stamp, which keeps other CPUs from taking the cell meanwhile.
 */
GLOBAL int record_renew(const struct record_copy *copy)
{
	struct slotlb_cell cell;

	if (!copy || !find_cell(copy, &cell) || !replace_stamp(&cell, copy->stamp))
		return false;
	if (slotlb_get_state(copy->stamp.key) == SLOTLB_CLOSED)
		write_value(cell.record, copy);
	return true;
}

/* The cell is first taken under a key that matches no flow, so that none sees half a record. */
static __always_inline bool fill_cell(const struct slotlb_cell *cell,
				      const struct record_copy *copy)
{
	struct slotlb_record *record = cell->record;

	if (!replace_stamp(cell, (union slotlb_stamp){ .expires = copy->stamp.expires }))
		return false;
	__builtin_memcpy(record->client, copy->lookup.client, sizeof(record->client));
	record->ports = copy->lookup.ports;
	record->generation = copy->generation;
	write_value(record, copy);
	__sync_lock_test_and_set(&cell->stamp->whole, copy->stamp.whole);
	return true;
}

/* Overwrites the flow's existing record. */
GLOBAL int record_replace(const struct record_copy *copy)
{
	struct slotlb_cell cell;

	return copy && find_cell(copy, &cell) && fill_cell(&cell, copy);
}

GLOBAL int record_write_candidate(const struct record_copy *copy, __u32 candidate)
{
	struct slotlb_cell cell;

	return copy && get_candidate_cell(&copy->lookup, copy->now, candidate, &cell) &&
	       fill_cell(&cell, copy);
}

/* Returns false if there is no cell for the record. */
static __always_inline bool record_insert(const struct record_copy *copy,
					  enum record_priority priority)
{
#pragma nounroll
	for (int attempt = 0; attempt < INSERT_ATTEMPTS; attempt++) {
		__u32 candidate = find_candidate(&copy->lookup, copy->now, priority);

		if (candidate && record_write_candidate(copy, candidate))
			return true;
		if (!candidate && !free_cell(&copy->lookup, copy->now, priority))
			break;
	}
	return false;
}

#endif
