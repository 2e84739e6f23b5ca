/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A slot that has been given a new owner. The data path and slotctl both derive its present state
 * from the functions here, so no controller has to run for a move to finish.
 */
#ifndef SLOTLB_MOVE_H
#define SLOTLB_MOVE_H

#include "table.h"

/*
 * Time is jiffies, which the verifier turns into one load and times(2) gives to userspace, scaled
 * to ticks of 67 ms. 32 bits of those last for seven years of uptime.
 */
#define SLOTLB_TICK_SHIFT 26
#define SLOTLB_TICKS(ms) (((ms) * 1000000ULL + (1 << SLOTLB_TICK_SHIFT) - 1) >> SLOTLB_TICK_SHIFT)
#define SLOTLB_NEVER 0xffffffffU

/*
 * Flows get records for this long past the deadline. A table that was computed just before it
 * still has the old base, and would send there the flows that began on the owner meanwhile.
 */
#define SLOTLB_GRACE SLOTLB_TICKS(5000)

/* A slot and its service are reported as paused for this long after a flow found no free cell. */
#define SLOTLB_PAUSE_REPORT SLOTLB_TICKS(60000)

#define SLOTLB_CANDIDATES 5

/*
 * The data path raises @deadlines, @ends and @paused_until, and may set the TCP base to the owner.
 * slotctl carries those writes over to the next table: see move_updates_apply().
 */
struct slotlb_move {
	__u32 deadlines[SLOTLB_CLASS_COUNT];
	/* No record of the class matters from then on. All 0 if only the candidates are left. */
	__u32 ends[SLOTLB_CLASS_COUNT];
	__u32 paused_until;
	/* Where the flows that have no record are, until the deadline of their class. */
	__u16 bases[SLOTLB_CLASS_COUNT];
	__u16 owner; /* the placement's choice */
	__u16 epoch; /* the table's */
	/* For gue: the owner, then earlier owners. SLOTLB_NOBODY ends the list. */
	__u16 candidates[SLOTLB_CANDIDATES];
};

static_assert(sizeof(struct slotlb_move) == 48, "SLOTLB_LAYOUT covers this size");

/* The tick at which the slot settles. */
SLOTLB_INLINE __u32 slotlb_get_end(const struct slotlb_move *move)
{
	__u32 end = 0;

	for (int class = 0; class < SLOTLB_CLASS_COUNT; class ++)
		end = move->ends[class] > end ? move->ends[class] : end;
	return end;
}

/*
 * Whether a packet of @class to @port, in host order, may go to another backend than the owner.
 * With affinity, that holds for every class until the slot settles.
 */
SLOTLB_INLINE bool slotlb_is_tracked(const struct slotlb_table *table,
				     const struct slotlb_move *move, enum slotlb_class class,
				     __u16 port, __u32 now)
{
	/* Without a UDP timeout it has only such ports, which covers a fragment that shows none. */
	if (class == SLOTLB_CLASS_UDP && table->exempts_stateless_ports &&
	    (slotlb_is_stateless_port(port) || !table->timeouts[class]))
		return false;
	if (table->timeouts[SLOTLB_CLASS_CLIENT])
		return now < slotlb_get_end(move);
	return table->timeouts[class] && now < move->ends[class];
}

/* The effective base of @class. @base is the backend that @move->bases names for @class. */
SLOTLB_INLINE __u16 slotlb_get_base(const struct slotlb_move *move, enum slotlb_class class,
				    const struct slotlb_backend *base, __u32 now)
{
	if (now < move->deadlines[class] && now < slotlb_get_gone_at(base, class))
		return move->bases[class];
	return move->owner;
}

/* Whether a flow of @class needs a record even if it goes to the effective base. */
SLOTLB_INLINE bool slotlb_is_recording(const struct slotlb_move *move, enum slotlb_class class,
				       __u32 now)
{
	return move->bases[class] != move->owner && now < move->deadlines[class] + SLOTLB_GRACE;
}

/* A lost race between CPUs costs at most a tick, since both write about the same @value. */
SLOTLB_INLINE void slotlb_raise_tick(__u32 *tick, __u32 value)
{
	if (*tick < value)
		*tick = value;
}

/* Keeps the base of @class in effect until @deadline, for a flow that has no record. */
SLOTLB_INLINE void slotlb_extend_deadline(struct slotlb_move *move, enum slotlb_class class,
					  __u32 deadline)
{
	slotlb_raise_tick(&move->ends[class], deadline + SLOTLB_GRACE);
	slotlb_raise_tick(&move->deadlines[class], deadline);
}

/*
 * The backend for a UDP flow that has no record, or for a new TCP connection. @bases are the
 * effective bases, and @client_backend is from the client's record, or SLOTLB_NOBODY. A UDP flow
 * may be older than the move, so it prefers its own base to that of the clients.
 */
SLOTLB_INLINE __u16 slotlb_select_new_flow(const __u16 bases[SLOTLB_CLASS_COUNT], __u16 owner,
					   __u16 client_backend, bool udp)
{
	if (client_backend != SLOTLB_NOBODY)
		return client_backend;
	if (udp && bases[SLOTLB_CLASS_UDP] != owner)
		return bases[SLOTLB_CLASS_UDP];
	return bases[SLOTLB_CLASS_CLIENT];
}

#endif
