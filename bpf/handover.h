/* SPDX-License-Identifier: GPL-2.0 */
/*
 * XDP turns one frame into one frame, so it cannot fragment. It passes the finished frame up
 * behind this header, and the tc program cuts it and sends the pieces. XDP metadata would be
 * tidier, but not every driver keeps it.
 */
#ifndef SLOTLB_BPF_HANDOVER_H
#define SLOTLB_BPF_HANDOVER_H

#include "base.h"

struct handover {
	struct ethhdr ethernet; /* of type ETH_P_802_EX1 */
	__u16 network;		/* where the IP header starts in the frame that follows */
	__u64 token;		/* a secret, since such frames can also come off the wire */
	__u32 ifindex;		/* 0: the same device */
	__u16 mtu;
	__u16 tunnelled; /* the IP header is ours, and so is the choice of its id */
};

#endif
