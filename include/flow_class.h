/* SPDX-License-Identifier: LGPL-2.1 */
/* What a moving slot tracks. Each class has its own timeout, base and deadline. */
#ifndef SLOTLB_FLOW_CLASS_H
#define SLOTLB_FLOW_CLASS_H

enum slotlb_class {
	SLOTLB_CLASS_TCP,
	SLOTLB_CLASS_UDP,
	SLOTLB_CLASS_CLIENT, /* all flows of one address, under `hash: source` */
	SLOTLB_CLASS_COUNT,
};

/* DNS and NTP: each datagram is a whole exchange, and clients reuse their ports without end. */
static inline bool slotlb_is_stateless_port(unsigned int port)
{
	return port == 53 || port == 123;
}

#endif
