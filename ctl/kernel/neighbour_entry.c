// SPDX-License-Identifier: GPL-2.0
#include "kernel/neighbour_entry.h"

#include <linux/rtnetlink.h>

void neighbour_entry_read(struct nlmsghdr *message, void *context)
{
	struct neighbour_entry *entry = context;

	entry->header = *(const struct ndmsg *)nlmsg_data(message);
	nla_memcpy(entry->mac, nlmsg_find_attr(message, sizeof(entry->header), NDA_LLADDR),
		   ETH_ALEN);
}

static struct nl_msg *request_for(const struct slotlb_ip *address, int type, int flags,
				  struct ndmsg header)
{
	struct nl_msg *request;

	header.ndm_family = ip_family(address);
	request = netlink_request(type, flags, &header, sizeof(header));
	nla_put(request, NDA_DST, (int)ip_size(address), ip_bytes(address));
	return request;
}

struct neighbour_entry neighbour_entry_get(struct nl_sock *socket, const struct slotlb_ip *address,
					   int ifindex)
{
	struct ndmsg header = { .ndm_ifindex = ifindex };
	struct neighbour_entry entry = {};

	netlink_ask(socket, request_for(address, RTM_GETNEIGH, 0, header), neighbour_entry_read,
		    &entry);
	return entry;
}

static int change(struct nl_sock *socket, const struct slotlb_ip *address, int flags,
		  struct ndmsg header)
{
	return netlink_ask(socket, request_for(address, RTM_NEWNEIGH, flags, header), NULL, NULL);
}

int neighbour_entry_solicit(struct nl_sock *socket, const struct slotlb_ip *address, int ifindex)
{
	return change(socket, address, NLM_F_CREATE,
		      (struct ndmsg){ .ndm_ifindex = ifindex, .ndm_flags = NTF_USE });
}

int neighbour_entry_probe(struct nl_sock *socket, const struct slotlb_ip *address, int ifindex)
{
	return change(socket, address, 0,
		      (struct ndmsg){ .ndm_ifindex = ifindex, .ndm_state = NUD_PROBE });
}

int neighbour_entry_forget(struct nl_sock *socket, const struct slotlb_ip *address, int ifindex)
{
	return change(socket, address, NLM_F_REPLACE,
		      (struct ndmsg){ .ndm_ifindex = ifindex, .ndm_state = NUD_NONE });
}
