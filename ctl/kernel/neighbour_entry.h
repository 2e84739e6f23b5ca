/* SPDX-License-Identifier: GPL-2.0 */
/* One entry of the kernel's neighbour tables, over netlink. */
#ifndef SLOTLB_KERNEL_NEIGHBOUR_ENTRY_H
#define SLOTLB_KERNEL_NEIGHBOUR_ENTRY_H

#include <linux/if_ether.h>
#include <linux/neighbour.h>
#include "base/address.h"
#include "kernel/netlink.h"

#define NUD_DYNAMIC (NUD_REACHABLE | NUD_STALE | NUD_DELAY)
#define NUD_USABLE (NUD_DYNAMIC | NUD_PROBE | NUD_PERMANENT | NUD_NOARP)

struct neighbour_entry {
	struct ndmsg header;
	uint8_t mac[ETH_ALEN];
};

/* A netlink_reply_fn that fills in a struct neighbour_entry. */
void neighbour_entry_read(struct nlmsghdr *message, void *context);
/* All zero if there is none. */
struct neighbour_entry neighbour_entry_get(struct nl_sock *socket, const struct slotlb_ip *address,
					   int ifindex);

/* These return 0 or a negative errno. Each would undo a static entry. */

/* Has the kernel look for the neighbour, as if it had a packet for it. */
int neighbour_entry_solicit(struct nl_sock *socket, const struct slotlb_ip *address, int ifindex);
/* Has it check the MAC that it has. */
int neighbour_entry_probe(struct nl_sock *socket, const struct slotlb_ip *address, int ifindex);
/* Has it drop that MAC. */
int neighbour_entry_forget(struct nl_sock *socket, const struct slotlb_ip *address, int ifindex);

#endif
