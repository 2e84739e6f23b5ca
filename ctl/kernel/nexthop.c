// SPDX-License-Identifier: GPL-2.0
#include "kernel/nexthop.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/rtnetlink.h>
#include "kernel/neighbour_entry.h"

enum { MAX_DEVICE_DEPTH = 8, LONGEST_POLL_US = 20000 };

const char *const reach_texts[REACH_COUNT] = {
	[REACHABLE] = "reachable",
	[REACH_ASKING] = "no answer to ARP or neighbour discovery yet",
	[REACH_SILENT] = "no answer to ARP or neighbour discovery",
	[REACH_NO_ROUTE] = "no route to it",
	[REACH_NO_SOURCE] = "this host has no address to send from",
	[REACH_NOT_ON_LINK] = "it is behind a router, which `forward: l2` cannot cross",
	[REACH_NO_REDIRECT] =
		"its route leaves by another device, whose driver does not take XDP redirects of this MTU (some do once they run an XDP program; a veth, once its peer has GRO on)",
	[REACH_TOO_MANY_TAGS] = "its route has more than two VLAN tags",
	[REACH_TOO_MANY_LINKS] = "the service already uses 32 devices, VLANs and source addresses",
	[REACH_NEIGHBOURS_FULL] =
		"the neighbour table is full; raise net.ipv4.neigh.default.gc_thresh3 and its IPv6 twin",
};

struct known_device {
	struct netdev netdev;
	bool asked, takes_redirects;
};

struct nexthops {
	const struct director *director;
	struct nl_sock *socket;
	struct slotlb_ip *wanted;
	size_t wanted_count;
	struct hop_list found;
	struct known_device *devices;
	size_t device_count;
	/* The last that answered. Routed backends come in long runs behind one gateway. */
	struct slotlb_ip last_address;
	struct neighbour_entry last;
};

struct nexthops *nexthops_new(const struct director *director)
{
	struct nexthops *set = xcalloc(1, sizeof(*set));

	set->director = director;
	return set;
}

void nexthops_free(struct nexthops *set)
{
	if (!set)
		return;
	nl_socket_free(set->socket);
	free(set->wanted);
	hop_list_clear(&set->found);
	free(set->devices);
	free(set);
}

void nexthops_want(struct nexthops *set, const struct slotlb_ip *address)
{
	*APPEND(set->wanted, set->wanted_count) = *address;
}

/* The pointer is good until the next call. */
static struct known_device *device_of(struct nexthops *set, int ifindex)
{
	struct netdev netdev;

	for (size_t i = 0; i < set->device_count; i++)
		if (set->devices[i].netdev.ifindex == ifindex)
			return &set->devices[i];
	if (!ifindex || netdev_by_index(set->socket, ifindex, &netdev))
		return NULL;
	APPEND(set->devices, set->device_count)->netdev = netdev;
	return &set->devices[set->device_count - 1];
}

static void read_route(struct nlmsghdr *reply, void *context)
{
	const struct rtmsg *route = nlmsg_data(reply);
	struct nlattr *attributes[RTA_MAX + 1], *found;
	struct nexthop *hop = context;

	hop->local = route->rtm_type == RTN_LOCAL;
	if (route->rtm_type != RTN_UNICAST ||
	    nlmsg_parse(reply, sizeof(*route), attributes, RTA_MAX, NULL) || !attributes[RTA_OIF])
		return;
	hop->neighbour_ifindex = (int)nla_get_u32(attributes[RTA_OIF]);
	hop->via_gateway = attributes[RTA_GATEWAY] || attributes[RTA_VIA];
	hop->neighbour = hop->address;
	if (attributes[RTA_GATEWAY])
		hop->neighbour =
			ip_from_bytes(route->rtm_family, nla_data(attributes[RTA_GATEWAY]));
	if (attributes[RTA_VIA]) {
		const struct rtvia *via = nla_data(attributes[RTA_VIA]);

		hop->neighbour = ip_from_bytes(via->rtvia_family, via->rtvia_addr);
	}
	if (attributes[RTA_PREFSRC])
		hop->link.source =
			ip_from_bytes(route->rtm_family, nla_data(attributes[RTA_PREFSRC]));
	found = attributes[RTA_METRICS];
	found = found ? nla_find(nla_data(found), nla_len(found), RTAX_MTU) : NULL;
	hop->mtu = found ? nla_get_u32(found) : UINT32_MAX;
}

static void look_up_route(struct nexthops *set, struct nexthop *hop)
{
	netlink_get_route(set->socket, &hop->address, read_route, hop);
}

static int solicit(struct nexthops *set, const struct nexthop *hop)
{
	return neighbour_entry_solicit(set->socket, &hop->neighbour, hop->neighbour_ifindex);
}

/* The port that a bridge has learnt @mac on, or 0. */
static int bridge_port(struct nexthops *set, int bridge, const uint8_t *mac)
{
	struct ndmsg header = { .ndm_family = AF_BRIDGE };
	struct nl_msg *request = netlink_request(RTM_GETNEIGH, 0, &header, sizeof(header));
	struct neighbour_entry entry = {};

	nla_put(request, NDA_LLADDR, ETH_ALEN, mac);
	nla_put_u32(request, NDA_MASTER, bridge);
	netlink_ask(set->socket, request, neighbour_entry_read, &entry);
	return entry.header.ndm_ifindex;
}

static enum reach leave_by(struct nexthops *set, struct nexthop *hop, struct known_device *device)
{
	const struct netdev *ours = &set->director->netdev;
	bool jumbo = MIN(ours->mtu, device->netdev.mtu) > SINGLE_BUFFER_MTU;

	memcpy(hop->egress, device->netdev.name, sizeof(hop->egress));
	hop->link.ifindex = device->netdev.ifindex;
	if (!device->netdev.ethernet)
		return REACH_NO_REDIRECT;
	if (!device->asked)
		device->takes_redirects =
			ours->xdp_generic || netdev_takes_redirects(&device->netdev, jumbo);
	device->asked = true;
	return device->takes_redirects ? REACHABLE : REACH_NO_REDIRECT;
}

/* XDP sends finished frames, so follow the route's device down to one that takes them. */
static enum reach find_egress(struct nexthops *set, struct nexthop *hop, bool mac_known)
{
	const struct netdev *ours = &set->director->netdev;
	int ifindex = hop->neighbour_ifindex;

	memset(hop->link.tags, 0, sizeof(hop->link.tags));
	for (int depth = 0; depth < MAX_DEVICE_DEPTH; depth++) {
		struct known_device *device = device_of(set, ifindex);
		const char *kind = device ? device->netdev.kind : NULL;

		if (!device)
			break;
		if (ifindex == ours->ifindex || (ifindex == ours->master && !strcmp(kind, "bond")))
			return REACHABLE;
		if (device->netdev.tag) {
			if (hop->link.tags[1])
				return REACH_TOO_MANY_TAGS;
			hop->link.tags[1] = hop->link.tags[0];
			hop->link.tags[0] = device->netdev.tag;
		}
		if (!strcmp(kind, "bridge")) {
			int port = mac_known ? bridge_port(set, ifindex, hop->mac) : 0;

			/* Until the bridge has learnt a port, the only guess is our own. */
			if (!port && ours->master != ifindex)
				return mac_known ? leave_by(set, hop, device) : REACHABLE;
			ifindex = port ?: ours->ifindex;
		} else if (device->netdev.lower && strstr(kind, "vlan")) {
			ifindex = device->netdev.lower;
		} else {
			return leave_by(set, hop, device);
		}
	}
	return REACH_NO_ROUTE;
}

static enum reach check_neighbour(struct nexthops *set, struct nexthop *hop)
{
	if (set->last.header.ndm_ifindex != hop->neighbour_ifindex ||
	    ip_compare(&set->last_address, &hop->neighbour)) {
		struct neighbour_entry entry =
			neighbour_entry_get(set->socket, &hop->neighbour, hop->neighbour_ifindex);

		if (!(entry.header.ndm_state & NUD_USABLE))
			return entry.header.ndm_state & NUD_FAILED ? REACH_SILENT : REACH_ASKING;
		set->last_address = hop->neighbour;
		set->last = entry;
	}
	memcpy(hop->mac, set->last.mac, ETH_ALEN);
	/* An entry that a routing daemon has learnt is for that daemon to renew. */
	hop->stale = set->last.header.ndm_state & NUD_STALE &&
		     !(set->last.header.ndm_flags & NTF_EXT_LEARNED);
	return find_egress(set, hop, true);
}

static enum reach resolve(struct nexthops *set, struct nexthop *hop)
{
	const struct known_device *device;
	enum reach reach;

	look_up_route(set, hop);
	if (hop->local)
		return REACHABLE;
	device = device_of(set, hop->neighbour_ifindex);
	if (!device)
		return REACH_NO_ROUTE;
	memcpy(hop->link.mac, device->netdev.mac, ETH_ALEN);
	hop->mtu = MIN(hop->mtu, device->netdev.mtu);
	reach = find_egress(set, hop, false) ?: check_neighbour(set, hop);
	if (reach != REACH_ASKING && reach != REACH_SILENT)
		return reach;
	/* One that has just failed stays failed, or it would seem to recover with every asking. */
	return solicit(set, hop) == -ENOBUFS ? REACH_NEIGHBOURS_FULL : reach;
}

int nexthops_resolve(struct nexthops *set, const struct hop_list *known)
{
	if (!set->wanted_count)
		return 0;
	set->socket = netlink_open(NETLINK_ROUTE);
	if (!set->socket)
		return -1;
	qsort(set->wanted, set->wanted_count, sizeof(*set->wanted), ip_order);
	for (size_t i = 0; i < set->wanted_count; i++) {
		const struct slotlb_ip *address = &set->wanted[i];
		const struct nexthop *earlier = known ? hop_list_find(known, address) : NULL;
		struct nexthop *hop;

		if (i && !ip_compare(address, address - 1))
			continue;
		hop = APPEND(set->found.hops, set->found.count);
		hop->address = *address;
		if (earlier && earlier->reach == REACHABLE)
			*hop = *earlier;
		else
			hop->reach = resolve(set, hop);
	}
	return 0;
}

/* While the entry stands, the kernel would spend seconds asking only the MAC that it has. */
void nexthops_ask_again(struct nexthops *set, struct nexthop *hop)
{
	if (neighbour_entry_forget(set->socket, &hop->neighbour, hop->neighbour_ifindex))
		return;
	solicit(set, hop);
	set->last.header.ndm_ifindex = 0;
	hop->stale = false;
	hop->reach = REACH_ASKING;
}

/* Returns how many are still to answer; those that had failed before count only if @patient. */
static size_t poll_neighbours(struct nexthops *set, bool patient)
{
	size_t waiting = 0;

	for (size_t i = 0; i < set->found.count; i++) {
		struct nexthop *hop = &set->found.hops[i];
		enum reach reach;

		if (hop->reach != REACH_ASKING && hop->reach != REACH_SILENT)
			continue;
		reach = check_neighbour(set, hop);
		if (reach != REACH_ASKING)
			hop->reach = reach;
		waiting += reach == REACH_ASKING && (patient || hop->reach == REACH_ASKING);
	}
	return waiting;
}

void nexthops_await(struct nexthops *set, int64_t timeout_ms)
{
	int64_t deadline = monotonic_ms() + timeout_ms;
	unsigned int pause_us = 200;

	while (poll_neighbours(set, pause_us < LONGEST_POLL_US) && monotonic_ms() < deadline) {
		usleep(pause_us);
		pause_us = MIN(2 * pause_us, LONGEST_POLL_US);
	}
}

void nexthops_give_up(struct nexthops *set)
{
	for (size_t i = 0; i < set->found.count; i++)
		if (set->found.hops[i].reach == REACH_ASKING)
			set->found.hops[i].reach = REACH_SILENT;
}

struct hop_list *nexthops_found(struct nexthops *set)
{
	return &set->found;
}
