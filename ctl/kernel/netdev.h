/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel says of network devices. */
#ifndef SLOTLB_KERNEL_NETDEV_H
#define SLOTLB_KERNEL_NETDEV_H

#include <net/if.h>
#include <linux/if_ether.h>
#include "base/address.h"
#include "kernel/netlink.h"

/* The largest MTU whose frames fit one 4 KB page with XDP's headroom, in most drivers. */
enum { SINGLE_BUFFER_MTU = 3498 };

struct netdev {
	int ifindex;
	int lower;  /* the device that a VLAN or macvlan sits on, if it is in this namespace */
	int master; /* its bond or bridge */
	char name[IF_NAMESIZE];
	char kind[16]; /* "vlan", "bond"...; empty for hardware */
	bool ethernet, running;
	alignas(4) uint8_t mac[ETH_ALEN]; /* for slotlb_mac() */
	uint32_t mtu;
	__be32 tag; /* of a VLAN device: TPID and TCI */
	uint32_t xdp_id;
	bool xdp_generic;
};

/* ip_compare() for qsort() and bsearch(), over addresses or structs that start with one. */
static inline int ip_order(const void *a, const void *b)
{
	return ip_compare(a, b);
}

/* These leave errno at ENODEV if there is no such device. */
int netdev_by_index(struct nl_sock *socket, int ifindex, struct netdev *device);
int netdev_by_name(struct nl_sock *socket, const char *name, struct netdev *device);
/* The caller frees @devices. */
int netdev_list(struct nl_sock *socket, struct netdev **devices, size_t *count);

/* The sorted addresses of every device but loopback, where service addresses are usually put. */
int netdev_own_addresses(struct nl_sock *socket, struct slotlb_ip **addresses, size_t *count);

/* Whether XDP_REDIRECT can send through the device; with @jumbo, also frames of several buffers. */
bool netdev_takes_redirects(const struct netdev *device, bool jumbo);
/* Makes the device, and a bond's ports, leave VLAN tags in the frame, where XDP can see them. */
int netdev_keep_tags(struct nl_sock *socket, const struct netdev *device);

#endif
