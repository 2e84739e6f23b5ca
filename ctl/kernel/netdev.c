// SPDX-License-Identifier: GPL-2.0
#include "kernel/netdev.h"

#include <errno.h>
#include <net/if_arp.h>
#include <stdlib.h>
#include <linux/rtnetlink.h>

struct device_list {
	struct netdev *devices;
	size_t count;
};

struct address_list {
	struct slotlb_ip *addresses;
	size_t count;
};

static struct nlattr *nested(const struct nlattr *parent, int type)
{
	return parent ? nla_find(nla_data(parent), nla_len(parent), type) : NULL;
}

static uint32_t u32_or_zero(const struct nlattr *attribute)
{
	return attribute ? nla_get_u32(attribute) : 0;
}

static void read_kind(const struct nlattr *info, struct netdev *device)
{
	const struct nlattr *data = nested(info, IFLA_INFO_DATA);
	const struct nlattr *kind = nested(info, IFLA_INFO_KIND);
	const struct nlattr *id, *protocol;

	if (kind)
		nla_strlcpy(device->kind, kind, sizeof(device->kind));
	if (strcmp(device->kind, "vlan") != 0)
		return;
	id = nested(data, IFLA_VLAN_ID);
	protocol = nested(data, IFLA_VLAN_PROTOCOL);
	if (id && protocol)
		device->tag =
			to_be32((uint32_t)ntohs(nla_get_u16(protocol)) << 16 | nla_get_u16(id));
}

static void read_device(struct nlmsghdr *reply, void *context)
{
	const struct ifinfomsg *info = nlmsg_data(reply);
	struct nlattr *attributes[IFLA_MAX + 1];
	struct netdev *device = context;
	const struct nlattr *mode;

	*device = (struct netdev){
		.ifindex = info->ifi_index,
		.ethernet = info->ifi_type == ARPHRD_ETHER,
		.running = info->ifi_flags & IFF_RUNNING,
	};
	if (nlmsg_parse(reply, sizeof(*info), attributes, IFLA_MAX, NULL))
		return;
	if (attributes[IFLA_IFNAME])
		nla_strlcpy(device->name, attributes[IFLA_IFNAME], sizeof(device->name));
	nla_memcpy(device->mac, attributes[IFLA_ADDRESS], sizeof(device->mac));
	device->mtu = u32_or_zero(attributes[IFLA_MTU]);
	device->master = (int)u32_or_zero(attributes[IFLA_MASTER]);
	if (!attributes[IFLA_LINK_NETNSID])
		device->lower = (int)u32_or_zero(attributes[IFLA_LINK]);
	read_kind(attributes[IFLA_LINKINFO], device);
	device->xdp_id = u32_or_zero(nested(attributes[IFLA_XDP], IFLA_XDP_PROG_ID));
	mode = nested(attributes[IFLA_XDP], IFLA_XDP_ATTACHED);
	device->xdp_generic = mode && nla_get_u8(mode) == XDP_ATTACHED_SKB;
}

static struct nl_msg *device_request(int flags, int ifindex)
{
	struct ifinfomsg header = { .ifi_index = ifindex };
	struct nl_msg *request = netlink_request(RTM_GETLINK, flags, &header, sizeof(header));

	nla_put_u32(request, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	return request;
}

int netdev_by_index(struct nl_sock *socket, int ifindex, struct netdev *device)
{
	int error = netlink_ask(socket, device_request(0, ifindex), read_device, device);

	errno = -error;
	return error ? fail_errno(error, "cannot read device %d", ifindex) : 0;
}

int netdev_by_name(struct nl_sock *socket, const char *name, struct netdev *device)
{
	int ifindex = (int)if_nametoindex(name);

	if (ifindex)
		return netdev_by_index(socket, ifindex, device);
	errno = ENODEV;
	return fail("there is no device \"%s\"", name);
}

static void list_device(struct nlmsghdr *reply, void *context)
{
	struct device_list *list = context;

	read_device(reply, APPEND(list->devices, list->count));
}

int netdev_list(struct nl_sock *socket, struct netdev **devices, size_t *count)
{
	struct device_list list = {};
	int error = netlink_dump(socket, device_request(NLM_F_DUMP, 0), list_device, &list,
				 &list.count);

	*devices = list.devices;
	*count = list.count;
	return error ? fail_errno(error, "cannot list the devices") : 0;
}

static void list_address(struct nlmsghdr *reply, void *context)
{
	enum { LOOPBACK_IFINDEX = 1 };
	const struct ifaddrmsg *info = nlmsg_data(reply);
	struct nlattr *address = nlmsg_find_attr(reply, sizeof(*info), IFA_LOCAL);
	struct address_list *list = context;

	if (!address)
		address = nlmsg_find_attr(reply, sizeof(*info), IFA_ADDRESS);
	if (address && info->ifa_index != LOOPBACK_IFINDEX &&
	    (info->ifa_family == AF_INET || info->ifa_family == AF_INET6))
		*APPEND(list->addresses, list->count) =
			ip_from_bytes(info->ifa_family, nla_data(address));
}

int netdev_own_addresses(struct nl_sock *socket, struct slotlb_ip **addresses, size_t *count)
{
	struct ifaddrmsg header = {};
	struct address_list list = {};
	int error = netlink_dump(socket,
				 netlink_request(RTM_GETADDR, NLM_F_DUMP, &header, sizeof(header)),
				 list_address, &list, &list.count);

	if (list.count)
		qsort(list.addresses, list.count, sizeof(*list.addresses), ip_order);
	*addresses = list.addresses;
	*count = list.count;
	return error ? fail_errno(error, "cannot list the host's addresses") : 0;
}
