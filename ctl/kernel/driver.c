// SPDX-License-Identifier: GPL-2.0
/* What a device's driver can do, and the one offload that has to be off. */
#include "kernel/netdev.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <linux/ethtool_netlink.h>
#include <linux/sockios.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

/* From <linux/netdev.h>, which came with Linux 6.3. */
enum {
	NETDEV_GET = 1,
	NETDEV_IFINDEX = 1,
	NETDEV_XDP_FEATURES = 3,
	NETDEV_TAKES_REDIRECTS = 4,
	NETDEV_TAKES_FRAGS = 64,
};

/* Older kernels do not say. These drivers have ndo_xdp_xmit in Linux 6.1. */
static const char *const redirect_drivers[] = {
	"atlantic",  "bnxt_en",	      "bonding",   "cpsw",   "cpsw-switch", "ena",
	"fsl_dpa",   "fsl_dpaa2_eth", "fsl_enetc", "funeth", "gve",	    "hv_netvsc",
	"i40e",	     "ice",	      "igb",	   "igc",    "ixgbe",	    "mana",
	"mlx5_core", "mtk_soc_eth",   "mvneta",	   "mvpp2",  "netsec",	    "qede",
	"rvu-nicpf", "sfc",	      "st_gmac",   "stmmac", "tun",	    "veth",
	"vif",	     "virtio_net",
};

static struct nl_msg *generic_request(int family, uint8_t command)
{
	struct genlmsghdr header = { .cmd = command, .version = 1 };

	return netlink_request(family, 0, &header, sizeof(header));
}

static bool driver_is_listed(const struct netdev *device)
{
	CLEANUP(close_indirect) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq request = { .ifr_data = (void *)&info };

	memcpy(request.ifr_name, device->name, sizeof(request.ifr_name));
	if (ioctl(fd, SIOCETHTOOL, &request))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(redirect_drivers); i++)
		if (!strcmp(info.driver, redirect_drivers[i]))
			return true;
	return false;
}

static void read_features(struct nlmsghdr *reply, void *features)
{
	struct nlattr *attribute = nlmsg_find_attr(reply, GENL_HDRLEN, NETDEV_XDP_FEATURES);

	if (attribute)
		*(uint64_t *)features = nla_get_u64(attribute);
}

bool netdev_takes_redirects(const struct netdev *device, bool jumbo)
{
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_GENERIC);
	int family = socket ? genl_ctrl_resolve(socket, "netdev") : -1;
	struct nl_msg *request;
	uint64_t features = 0;

	if (family < 0)
		return driver_is_listed(device);
	request = generic_request(family, NETDEV_GET);
	nla_put_u32(request, NETDEV_IFINDEX, device->ifindex);
	netlink_ask(socket, request, read_features, &features);
	return features & NETDEV_TAKES_REDIRECTS && (!jumbo || features & NETDEV_TAKES_FRAGS);
}

/* A feature that the device has fixed stays as it is, and is no error. */
static int stop_stripping(const struct netdev *device)
{
	static const char *const features[] = { "rx-vlan-hw-parse", "rx-vlan-stag-hw-parse" };
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_GENERIC);
	int error, family = socket ? genl_ctrl_resolve(socket, ETHTOOL_GENL_NAME) : -1;
	struct nlattr *outer, *bits;
	struct nl_msg *request;

	if (family < 0)
		return fail("this kernel has no ethtool netlink");
	request = generic_request(family, ETHTOOL_MSG_FEATURES_SET);
	outer = nla_nest_start(request, NLA_F_NESTED | ETHTOOL_A_FEATURES_HEADER);
	nla_put_u32(request, ETHTOOL_A_HEADER_DEV_INDEX, device->ifindex);
	nla_nest_end(request, outer);
	outer = nla_nest_start(request, NLA_F_NESTED | ETHTOOL_A_FEATURES_WANTED);
	bits = nla_nest_start(request, NLA_F_NESTED | ETHTOOL_A_BITSET_BITS);
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		struct nlattr *bit =
			nla_nest_start(request, NLA_F_NESTED | ETHTOOL_A_BITSET_BITS_BIT);

		nla_put_string(request, ETHTOOL_A_BITSET_BIT_NAME, features[i]);
		nla_nest_end(request, bit);
	}
	nla_nest_end(request, bits);
	nla_nest_end(request, outer);
	error = netlink_ask(socket, request, NULL, NULL);
	return error ? fail_errno(error, "cannot turn off VLAN offload on %s", device->name) : 0;
}

int netdev_keep_tags(struct nl_sock *socket, const struct netdev *device)
{
	AUTOFREE struct netdev *others = NULL;
	size_t count;

	if (netdev_list(socket, &others, &count))
		return -1;
	for (size_t i = 0; i < count; i++)
		if (others[i].master == device->ifindex && stop_stripping(&others[i]))
			return -1;
	return stop_stripping(device);
}
