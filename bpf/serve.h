/* SPDX-License-Identifier: GPL-2.0 */
/* From a service's entry in the index to its table, a slot and a backend. */
#ifndef SLOTLB_BPF_SERVE_H
#define SLOTLB_BPF_SERVE_H

#include "moving_slot.h"

/* The pieces of a datagram have to share a turn, so they go by its id instead. */
static __always_inline __u32 take_turn(struct job job)
{
	const struct packet *packet = job.packet;
	struct slotlb_counter *counter;

	if (packet->traits & (FIRST_PIECE | LATER_PIECE))
		return slotlb_scale(slotlb_mix((__u64)packet->id << 32 | job.choice->entropy),
				    job.table->slot_count);
	counter = counter_of(job, SLOTLB_NOBODY);
	return counter ? counter->turn++ % job.table->slot_count : 0;
}

/*
 * With many services, a table's head and its slot both miss the cache. Guessing the defaults, as a
 * branch lets the CPU do, has it fetch the two at once.
 */
static __always_inline void pick_slot(struct job job)
{
	struct choice *choice = job.choice;
	__u64 hash;

	if (likely(job.table->stock)) {
		choice->entropy = hash = slotlb_hash_flow(&job.packet->flow, 0);
		choice->slot = slotlb_scale(hash, SLOTLB_NARROW_SLOTS);
		return;
	}
	choice->entropy = hash = slotlb_hash(job.table, &job.packet->flow);
	choice->slot = slotlb_scale(hash, job.table->slot_count);
	if (unlikely(job.table->key == SLOTLB_KEY_TURN))
		choice->slot = take_turn(job);
}

static __always_inline int forward_any(struct job job, struct workspace *work)
{
	return job.wide ? forward_wide(job.ctx, (void *)job.table, work) :
			  forward_narrow(job.ctx, (void *)job.table, work);
}

/* @work holds the job's packet and choice, or is NULL if the job is plain. */
static __always_inline int serve_table(struct job job, struct workspace *work,
				       const struct slotlb_entry *entry)
{
	__u32 value;

	if (unlikely(job.table->cookie != entry->cookie))
		return SLOTLB_NO_TABLE;
	pick_slot(job);
	value = slotlb_slot(job.table, job.wide, job.choice->slot);
	if (likely(value < slotlb_mark(job.wide)))
		decide(job, value, SLOTLB_BECAUSE_SETTLED);
	else if (job.plain ? !select_without_update(job, value) :
			     !select_in_moved_slot(job, work, value))
		return job.plain ? NOT_PLAIN : SLOTLB_NO_TABLE;
	if (is_syn(job.packet) && !job.choice->has_record)
		remember_syn(job);
	return job.plain ? forward(job) : forward_any(job, work);
}

/* While a service changes width it has both tables, and the narrow one is in force. */
static __always_inline int serve(struct job job, struct workspace *work,
				 const struct slotlb_entry *entry)
{
	job.table = lookup_value(&slotlb_narrows, &entry->service);
	if (likely(job.table))
		return serve_table(job, work, entry);
	job.table = lookup_value(&slotlb_wides, &entry->service);
	job.wide = true;
	return job.table ? serve_table(job, work, entry) : SLOTLB_NO_TABLE;
}

#endif
