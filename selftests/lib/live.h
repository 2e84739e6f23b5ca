/* SPDX-License-Identifier: GPL-2.0 */
/* Real frames through a veth pair: from a packet socket to a program on the far end, and back. */
#ifndef SLOTLB_SELFTESTS_LIVE_H
#define SLOTLB_SELFTESTS_LIVE_H

#include "feeder.h"

/*
 * Sends a sample of what @source makes, again and again, and returns the nanoseconds per frame
 * that came back, the sender's time included. A @program below 0 returns XDP_TX at once.
 */
double live_run(struct feeder *source, int program, int near_ifindex, int far_ifindex,
		uint32_t packets);

#endif
