/* SPDX-License-Identifier: GPL-2.0 */
/* What the controller tells the tc program about a health probe. See bpf/probe.bpf.c. */
#ifndef SLOTLB_STEERING_H
#define SLOTLB_STEERING_H

#include "table.h"

#define SLOTLB_PROBES 65536

struct slotlb_probe_key {
	__be16 port; /* the socket's own */
	__u16 protocol;
};

struct slotlb_probe {
	__u64 expires_ns; /* a controller that is killed leaves its entries behind */
	struct slotlb_link link;
	struct slotlb_ip backend, service;
	struct slotlb_ip source; /* all zeros: the socket's will do */
	struct slotlb_ip local;	 /* the socket's address, which the program fills in */
	struct slotlb_hop hop;
	__be16 port, gue_port;
};

#endif
