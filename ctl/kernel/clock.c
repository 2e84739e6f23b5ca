// SPDX-License-Identifier: GPL-2.0
#include "kernel/director.h"

#include <sys/times.h>
#include <unistd.h>

/* times() returns jiffies in other units. Unlike CLOCK_MONOTONIC it ignores time namespaces. */
uint32_t ticks_now(void)
{
	struct tms unused;

	return (uint64_t)times(&unused) * (1000000000 / sysconf(_SC_CLK_TCK)) >> SLOTLB_TICK_SHIFT;
}

uint32_t ticks_at(int64_t wall)
{
	int64_t tick = ticks_now() + (wall - wall_ms()) * 1000000 / (1 << SLOTLB_TICK_SHIFT);

	return MAX(1, MIN(tick, SLOTLB_NEVER - 1));
}

int64_t ticks_left_ms(uint32_t tick, uint32_t now)
{
	return tick > now ? ((int64_t)(tick - now) << SLOTLB_TICK_SHIFT) / 1000000 : 0;
}
