/* SPDX-License-Identifier: GPL-2.0 */
/* What the feeder program is told about the traffic to make. */
#ifndef SLOTLB_SELFTESTS_FEED_H
#define SLOTLB_SELFTESTS_FEED_H

#include <linux/types.h>

/* Every frame has at least FEED_SHORT bytes. If it has FEED_LONG, as many are rewritten. */
enum { FEED_SHORT = 80, FEED_LONG = 128 };

struct feed {
	__u64 frame[FEED_LONG / 8];
	__u64 state;		 /* picks the next flow */
	__u64 first_ns, last_ns; /* taken here: the system call also waits for RCU */
	__u64 start, data;	 /* addresses of the frame, at first and now */
	__u32 sent, packets;
	__u32 flows, services;
	__u32 length; /* of the frame's linear part */
	__u8 client_offset, ports_offset;
	__u8 ports_reversed; /* as in the quote of an ICMP error */
};

#endif
