// SPDX-License-Identifier: GPL-2.0
#include "kernel/host_identity.h"

#include <stdlib.h>
#include <linux/netconf.h>
#include <linux/rtnetlink.h>

/* The kernel's MAX_NEST_DEV. */
enum { MAX_STACK_DEPTH = 8 };

struct device_graph {
	struct netdev *devices; /* by ifindex */
	bool *is_upper;		/* of the director's device, which is marked too */
	size_t count;
};

static int compare_ifindexes(const void *a, const void *b)
{
	return ((const struct netdev *)a)->ifindex - ((const struct netdev *)b)->ifindex;
}

static bool *find_mark(const struct device_graph *graph, int ifindex)
{
	const struct netdev *device =
		bsearch(&(struct netdev){ .ifindex = ifindex }, graph->devices, graph->count,
			sizeof(*device), compare_ifindexes);

	return device ? &graph->is_upper[device - graph->devices] : NULL;
}

/* The link of a veth is its peer, which is at the other end of the wire. */
static bool is_on_marked_device(const struct device_graph *graph, const struct netdev *device)
{
	const bool *lower = strcmp(device->kind, "veth") ? find_mark(graph, device->lower) : NULL;

	return lower && *lower;
}

static void mark_upper_devices(struct device_graph *graph, int ifindex)
{
	for (int depth = 0; depth < MAX_STACK_DEPTH; depth++) {
		for (size_t i = 0; i < graph->count; i++) {
			const struct netdev *device = &graph->devices[i];
			bool *master = find_mark(graph, device->master);

			graph->is_upper[i] |=
				device->ifindex == ifindex || is_on_marked_device(graph, device);
			if (graph->is_upper[i] && master)
				*master = true;
		}
	}
}

/* A MAC that stays is never absent from @macs, since it keeps its way. */
static void remove_other_macs(struct slotlb_own_macs *macs, struct slotlb_own_macs *kept)
{
	for (size_t i = 0; i < ARRAY_SIZE(macs->buckets); i++) {
		__u64 *keys = macs->buckets[i].keys;

		for (int way = 0; way < SLOTLB_OWN_MAC_WAYS; way++)
			if (keys[way] && !slotlb_has_mac(kept, keys[way]))
				__atomic_store_n(&keys[way], 0, __ATOMIC_RELAXED);
	}
}

static void add_macs(struct slotlb_own_macs *macs, const struct device_graph *graph,
		     const struct netdev *own)
{
	bool is_bond = !strcmp(own->kind, "bond");

	for (size_t i = 0; i < graph->count; i++) {
		const struct netdev *device = &graph->devices[i];
		bool is_port = is_bond && device->master == own->ifindex;

		if (!device->ethernet || !(graph->is_upper[i] || is_port))
			continue;
		if (!slotlb_add_mac(macs, slotlb_get_mac_key(device->mac)))
			report("warning: frames for the MAC of %s are not balanced: %s has too many upper devices",
			       device->name, own->name);
	}
}

static void set_usual_mac(struct slotlb_own_macs *macs, const uint8_t *bytes)
{
	memcpy(macs->by_last_byte[bytes[ETH_ALEN - 1]].bytes, bytes, ETH_ALEN);
}

/* An unused entry holds a MAC that ends in another byte, so that it matches no frame. */
static void publish_usual_macs(struct slotlb_own_macs *macs, const struct device_graph *graph,
			       const struct netdev *own)
{
	AUTOFREE struct slotlb_own_macs *next = xcalloc(1, sizeof(*next));

	next->by_last_byte[0].bytes[ETH_ALEN - 1] = 1;
	for (size_t i = 0; i < graph->count; i++)
		if (graph->is_upper[i] && graph->devices[i].ethernet)
			set_usual_mac(next, graph->devices[i].mac);
	set_usual_mac(next, own->mac);
	for (size_t i = 0; i < ARRAY_SIZE(next->by_last_byte); i++)
		__atomic_store_n(&macs->by_last_byte[i].word, next->by_last_byte[i].word,
				 __ATOMIC_RELAXED);
}

int host_update_macs(const struct director *director)
{
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	AUTOFREE struct slotlb_own_macs *current = xcalloc(1, sizeof(*current));
	AUTOFREE struct netdev *devices = NULL;
	AUTOFREE bool *is_upper = NULL;
	struct device_graph graph;
	size_t count;

	if (!socket || netdev_list(socket, &devices, &count))
		return -1;
	qsort(devices, count, sizeof(*devices), compare_ifindexes);
	is_upper = xcalloc(count, sizeof(*is_upper));
	graph = (struct device_graph){ devices, is_upper, count };
	mark_upper_devices(&graph, director->netdev.ifindex);
	add_macs(current, &graph, &director->netdev);
	remove_other_macs(&director->device->own_macs, current);
	add_macs(&director->device->own_macs, &graph, &director->netdev);
	publish_usual_macs(&director->device->own_macs, &graph, &director->netdev);
	return 0;
}

static void read_route_type(struct nlmsghdr *reply, void *type)
{
	*(int *)type = ((const struct rtmsg *)nlmsg_data(reply))->rtm_type;
}

/* A route covers loopback addresses and `ip route add local`. An error means that none exists. */
static bool has_local_route(struct nl_sock *socket, const struct slotlb_ip *address)
{
	int type = RTN_UNSPEC;

	return !netlink_get_route(socket, address, read_route_type, &type) && type == RTN_LOCAL;
}

static void read_forwarding(struct nlmsghdr *reply, void *is_on)
{
	const struct nlattr *value =
		nlmsg_find_attr(reply, sizeof(struct netconfmsg), NETCONFA_FORWARDING);

	*(bool *)is_on = value && nla_get_u32(value);
}

/* An error means that the kernel lacks @family. */
static bool is_forwarding(struct nl_sock *socket, int family, int ifindex)
{
	struct netconfmsg header = { .ncm_family = family };
	struct nl_msg *request = netlink_request(RTM_GETNETCONF, 0, &header, sizeof(header));
	bool is_on = false;

	nla_put_s32(request, NETCONFA_IFINDEX, ifindex);
	return !netlink_ask(socket, request, read_forwarding, &is_on) && is_on;
}

int host_update_routed_addresses(const struct director *director)
{
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	struct slotlb_index *index = &director->device->indexes[director->device->index];
	bool forwards_ipv4, forwards_ipv6, has_routed_entries = false;

	if (!socket)
		return -1;
	forwards_ipv4 = is_forwarding(socket, AF_INET, NETCONFA_IFINDEX_ALL) ||
			is_forwarding(socket, AF_INET, director->netdev.ifindex);
	forwards_ipv6 = is_forwarding(socket, AF_INET6, NETCONFA_IFINDEX_ALL);
	for (size_t i = 0; i < ARRAY_SIZE(index->entries); i++) {
		struct slotlb_entry *entry = &index->entries[i];
		bool ipv4 = ip_is_v4(&entry->address);

		if (entry->selector == slotlb_selector(SLOTLB_MATCH_ADDRESS, !ipv4, 0, 0))
			entry->routed = (ipv4 ? forwards_ipv4 : forwards_ipv6) && !entry->own &&
					!has_local_route(socket, &entry->address);
		has_routed_entries |= entry->routed;
	}
	index->has_routed_entries = has_routed_entries;
	return 0;
}
