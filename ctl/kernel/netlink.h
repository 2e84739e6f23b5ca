/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One request and its replies. libnl's object caches would dump whole tables to answer for one
 * entry, and its error codes lose the kernel's errno.
 */
#ifndef SLOTLB_KERNEL_NETLINK_H
#define SLOTLB_KERNEL_NETLINK_H

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include "base/address.h"

typedef void netlink_reply_fn(struct nlmsghdr *reply, void *context);

struct nl_sock *netlink_open(int protocol);
void netlink_close_indirect(struct nl_sock **socket);
#define AUTO_NETLINK CLEANUP(netlink_close_indirect)

/* A request that starts with the @size bytes of @header, and has room for a page of attributes. */
struct nl_msg *netlink_request(int type, int flags, const void *header, size_t size);
/*
 * Sends and frees @request. Returns 0 or a negative errno, and sets no failure. A dump that a
 * change has interrupted is -EINTR.
 */
int netlink_ask(struct nl_sock *socket, struct nl_msg *request, netlink_reply_fn *on_reply,
		void *context);
/*
 * For a dump whose @on_reply appends to a list: repeats it from a @count of 0 if it is interrupted.
 */
int netlink_dump(struct nl_sock *socket, struct nl_msg *request, netlink_reply_fn *on_reply,
		 void *context, size_t *count);
/* As netlink_ask(), but an error also sets the failure, in the kernel's own words if it has any. */
int netlink_ask_or_fail(struct nl_sock *socket, struct nl_msg *request, netlink_reply_fn *on_reply,
			void *context);
/* As netlink_ask(), for the route that the host would take to @address. */
int netlink_get_route(struct nl_sock *socket, const struct slotlb_ip *address,
		      netlink_reply_fn *on_reply, void *context);

#endif
