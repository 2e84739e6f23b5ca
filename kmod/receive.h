/* SPDX-License-Identifier: GPL-2.0 */
/* The packet path. All of it runs in softirq context, within an RCU read-side section. */
#ifndef SLOTLB_RECEIVE_H
#define SLOTLB_RECEIVE_H

#include <net/sock.h>
#include "parse.h"

int slotlb_receive(struct sock *sk, struct sk_buff *skb);

/* Returns the reason to keep @packet, which would arrive on @dev, or SLOTLB_RX_REDIRECTED. */
enum slotlb_rx slotlb_claim(const struct net_device *dev, const struct slotlb_packet *packet);

/* Sends @skb on to its next hop. It stays the caller's unless this returns SLOTLB_RX_REDIRECTED. */
enum slotlb_rx slotlb_redirect(struct sock *sk, struct sk_buff *skb,
			       const struct slotlb_packet *packet);

#endif
