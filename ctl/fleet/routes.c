// SPDX-License-Identifier: GPL-2.0
#include "fleet/routes.h"

#include <errno.h>
#include <stdlib.h>
#include <linux/rtnetlink.h>
#include "kernel/netdev.h"

/* Marks the routes as ours. No routing daemon in rtnetlink.h has this number. */
enum { RTPROT_SLOTLB = 115 };

struct route {
	struct slotlb_ip address; /* first, so that a route compares as its address */
	uint32_t table;
};

struct routes {
	int ifindex;
	uint32_t table; /* 0: any */
	struct route *items;
	size_t count;
};

static void routes_free(struct routes *routes)
{
	free(routes->items);
}

static void on_route(struct nlmsghdr *reply, void *context)
{
	const struct rtmsg *header = nlmsg_data(reply);
	struct nlattr *attributes[RTA_MAX + 1];
	struct routes *routes = context;
	struct route route;

	if (nlmsg_parse(reply, sizeof(*header), attributes, RTA_MAX, NULL) ||
	    header->rtm_protocol != RTPROT_SLOTLB || !attributes[RTA_DST] || !attributes[RTA_OIF] ||
	    !attributes[RTA_TABLE] || nla_get_s32(attributes[RTA_OIF]) != routes->ifindex)
		return;
	route.address = ip_from_bytes(header->rtm_family, nla_data(attributes[RTA_DST]));
	route.table = nla_get_u32(attributes[RTA_TABLE]);
	if (!routes->table || route.table == routes->table)
		*APPEND(routes->items, routes->count) = route;
}

static int list(struct nl_sock *socket, struct routes *routes)
{
	static const uint8_t families[] = { AF_INET, AF_INET6 };

	/* The kernel then filters, which matters on a host that holds a full BGP table. */
	setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_GET_STRICT_CHK, &(int){ 1 },
		   sizeof(int));
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		struct rtmsg header = { .rtm_family = families[i], .rtm_protocol = RTPROT_SLOTLB };
		struct nl_msg *request =
			netlink_request(RTM_GETROUTE, NLM_F_DUMP, &header, sizeof(header));
		int error;

		if (routes->table)
			nla_put_u32(request, RTA_TABLE, routes->table);
		error = netlink_ask(socket, request, on_route, routes);
		/* A table does not exist before its first route. */
		if (error && error != -ENOENT)
			return fail_errno(error, "cannot list the announced routes");
	}
	if (routes->count)
		qsort(routes->items, routes->count, sizeof(*routes->items), ip_order);
	return 0;
}

static int change(struct nl_sock *socket, int ifindex, const struct route *route, bool add)
{
	struct rtmsg header = {
		.rtm_family = ip_family(&route->address),
		.rtm_dst_len = 8 * ip_size(&route->address),
		.rtm_protocol = RTPROT_SLOTLB,
		.rtm_scope = RT_SCOPE_LINK,
		.rtm_type = RTN_UNICAST,
	};
	struct nl_msg *request = netlink_request(add ? RTM_NEWROUTE : RTM_DELROUTE,
						 add ? NLM_F_CREATE : 0, &header, sizeof(header));
	int error;

	nla_put(request, RTA_DST, (int)ip_size(&route->address), ip_bytes(&route->address));
	nla_put_u32(request, RTA_TABLE, route->table);
	nla_put_u32(request, RTA_OIF, ifindex);
	/* Two devices of one host may announce the same address. */
	nla_put_u32(request, RTA_PRIORITY, ifindex);
	error = netlink_ask(socket, request, NULL, NULL);
	if (error && error != (add ? -EEXIST : -ESRCH))
		return fail_errno(error, "cannot %s the route to %s", add ? "add" : "withdraw",
				  ip_text(&route->address).s);
	return 0;
}

/* One address that fails, as IPv6 may where it is turned off, must not hold back the others. */
int routes_set(int ifindex, uint32_t table, struct route_wish *wishes, size_t count)
{
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	CLEANUP(routes_free) struct routes old = { ifindex, table, NULL, 0 };
	const struct route_wish *last = NULL;
	int result = 0, total = 0;

	if (!socket || list(socket, &old))
		return -1;
	if (count)
		qsort(wishes, count, sizeof(*wishes), ip_order);
	for (size_t i = 0; i < old.count; i++)
		if (!count || !bsearch(&old.items[i], wishes, count, sizeof(*wishes), ip_order))
			result |= change(socket, ifindex, &old.items[i], false);
	for (size_t i = 0; i < count; i++) {
		struct route route = { wishes[i].address, table };
		bool exists =
			old.count && bsearch(&route, old.items, old.count, sizeof(route), ip_order);

		if ((last && !ip_order(last, &wishes[i])) || (!exists && wishes[i].keep_only))
			continue;
		last = &wishes[i];
		total++;
		if (!exists)
			result |= change(socket, ifindex, &route, true);
	}
	return result ? -1 : total;
}

int routes_withdraw(int ifindex)
{
	return routes_set(ifindex, 0, NULL, 0);
}
