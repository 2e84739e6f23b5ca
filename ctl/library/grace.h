/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Grace periods, in the manner of the kernel's SRCU. Readers count themselves in and out, and a
 * writer that has unpublished something waits until all who could have seen it are out. Unlike
 * userspace RCU, this needs no registration, so a thread's first read allocates nothing either.
 */
#ifndef SLOTLB_LIBRARY_GRACE_H
#define SLOTLB_LIBRARY_GRACE_H

#include <sched.h>
#include <stdatomic.h>

enum { GRACE_STRIPES = 64, CACHE_LINE = 64 };

struct grace {
	atomic_uint phase;
	/* By CPU, so that readers share no line. One that migrates leaves where it came in. */
	struct {
		alignas(CACHE_LINE) atomic_uint readers[2];
	} stripes[GRACE_STRIPES];
};

/* What is protected must be loaded after this, and stored, in sequentially consistent order. */
static inline atomic_uint *grace_enter(struct grace *grace)
{
	unsigned int phase = atomic_load_explicit(&grace->phase, memory_order_relaxed);
	unsigned int stripe = (unsigned int)sched_getcpu() % GRACE_STRIPES;
	atomic_uint *readers = &grace->stripes[stripe].readers[phase];

	atomic_fetch_add(readers, 1);
	return readers;
}

static inline void grace_leave(atomic_uint *readers)
{
	atomic_fetch_sub_explicit(readers, 1, memory_order_release);
}

/* One writer at a time. */
void grace_wait(struct grace *grace);

#endif
