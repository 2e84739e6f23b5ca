/* SPDX-License-Identifier: LGPL-2.1 */
#ifndef SLOTLB_BASE_TIMER_H
#define SLOTLB_BASE_TIMER_H

#include <event2/event.h>
#include "base/util.h"

/* Starts the timer of @event again; a time that has passed means at once. */
static inline void timer_set(struct event *event, int64_t ms)
{
	struct timeval delay = { MAX(ms, 0) / 1000, MAX(ms, 0) % 1000 * 1000 };

	event_add(event, &delay);
}

#endif
