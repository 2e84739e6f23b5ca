/* SPDX-License-Identifier: GPL-2.0 */
/* The flow records, from outside: making room for them, and reading them. */
#ifndef SLOTLB_KERNEL_RECORDS_H
#define SLOTLB_KERNEL_RECORDS_H

#include "kernel/live.h"

/* Allocates or grows the table to hold @room. The caller of these two holds the lock. */
int records_reserve(const struct director *director, uint32_t room);
/* Only while no slot is watched. */
void records_release(const struct director *director);
/* How many there is room for now: 0 before the first move. */
uint64_t records_room(const struct director *director);

/* Whether a segment is left for records_reserve() to add. */
bool records_can_grow(const struct director *director);
/* From one block of each segment: the number of records whose stamps have not expired. */
uint64_t records_estimate_used(const struct director *director);

/* A copy of a record that has not expired. Its backend may be gone: see record_holds(). */
struct record {
	union slotlb_stamp stamp;
	struct slotlb_record body;
};

static inline uint32_t record_service(const struct record *record)
{
	return slotlb_get_service(record->stamp.key);
}

static inline uint32_t record_get_expiry(const struct record *record)
{
	return slotlb_get_expiry(record->stamp, &record->body);
}

bool record_holds(const struct live *live, const struct record *record, uint32_t now);
/*
 * Works out which of the service's addresses the record is for. False if it has it no more. For a
 * client's record, only the client's address is set.
 */
bool record_flow(const struct live *live, const struct record *record, struct slotlb_flow *flow);

int records_walk(const struct director *director, uint32_t now,
		 void (*visit)(const struct record *record, void *context), void *context);
/* Returns 1 with the flow's record, 0 if it has none, or fails. */
int records_find(struct live *live, const struct slotlb_flow *flow, enum slotlb_class class,
		 uint32_t now, struct record *record);

#endif
