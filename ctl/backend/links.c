// SPDX-License-Identifier: GPL-2.0
/* The needs that rtnetlink meets: addresses, tunnel devices, and devices that are up. */
#include <errno.h>
#include <net/if.h>
#include <linux/if_tunnel.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include "backend/need.h"
#include "kernel/netlink.h"

static void note_address(struct nl_object *object, void *addresses)
{
	struct rtnl_addr *address = (struct rtnl_addr *)object;
	int family = rtnl_addr_get_family(address);
	struct slotlb_ip ip;

	if (family != AF_INET && family != AF_INET6)
		return;
	ip = ip_from_bytes(family, nl_addr_get_binary_addr(rtnl_addr_get_local(address)));
	if (!json_object_get(addresses, ip_text(&ip).s))
		json_object_set_new(addresses, ip_text(&ip).s, json_array());
	json_array_append_new(json_object_get(addresses, ip_text(&ip).s),
			      json_integer(rtnl_addr_get_ifindex(address)));
}

int host_open(struct host *host)
{
	struct nl_cache *cache;
	int error;

	*host = (struct host){ netlink_open(NETLINK_ROUTE), json_object() };
	if (!host->sock)
		return -1;
	error = rtnl_addr_alloc_cache(host->sock, &cache);
	if (error)
		return fail("cannot list this host's addresses: %s", nl_geterror(error));
	nl_cache_foreach(cache, note_address, host->addresses);
	nl_cache_free(cache);
	return 0;
}

void host_close(struct host *host)
{
	json_decref(host->addresses);
	nl_socket_free(host->sock);
}

/* 0 for a device that is not there. */
static unsigned int link_flags(struct host *host, const char *device)
{
	struct rtnl_link *link;
	unsigned int flags;

	if (rtnl_link_get_kernel(host->sock, 0, device, &link))
		return 0;
	flags = rtnl_link_get_flags(link);
	rtnl_link_put(link);
	return flags;
}

const char *host_announcer(struct host *host, const struct slotlb_ip *ip, char *name)
{
	json_t *index;
	size_t i;

	json_array_foreach(json_object_get(host->addresses, ip_text(ip).s), i, index)
		if (if_indextoname(json_integer_value(index), name) &&
		    !(link_flags(host, name) & (IFF_LOOPBACK | IFF_NOARP)))
			return name;
	return NULL;
}

static struct need_text address_command(const struct need *need)
{
	return need_text("ip address add %s dev %s %s", ip_text(&need->address).s, need->device,
			 ip_is_v4(&need->address) ? "scope host" : "preferred_lft 0");
}

static int address_check(struct host *host, const struct need *need)
{
	json_int_t wanted = if_nametoindex(need->device);
	bool loopback = !strcmp(need->device, "lo");
	json_t *index;
	size_t i;

	json_array_foreach(json_object_get(host->addresses, ip_text(&need->address).s), i, index)
		if (json_integer_value(index) == wanted)
			return 0;
	if (loopback)
		return fail("%s is not on lo, so packets for it are not taken as this host's",
			    ip_text(&need->address).s);
	if (!host_rp_filter(need->device))
		return 0;
	return fail(
		"%s is not on %s; the reverse-path filter drops all that comes from a device without an address",
		ip_text(&need->address).s, need->device);
}

/* Host scope, and for IPv6 deprecation, keep the host from choosing it as a source of its own. */
static int address_request(struct host *host, const struct need *need, int type, int flags)
{
	const struct slotlb_ip *ip = &need->address;
	struct ifa_cacheinfo deprecated = { .ifa_valid = UINT32_MAX };
	struct ifaddrmsg header = {
		.ifa_family = ip_family(ip),
		.ifa_prefixlen = 8 * ip_size(ip),
		.ifa_scope = RT_SCOPE_HOST,
		.ifa_index = if_nametoindex(need->device),
	};
	struct nl_msg *message = netlink_request(type, flags, &header, sizeof(header));

	nla_put(message, IFA_LOCAL, (int)ip_size(ip), ip_bytes(ip));
	if (!ip_is_v4(ip))
		nla_put(message, IFA_CACHEINFO, sizeof(deprecated), &deprecated);
	return netlink_ask_or_fail(host->sock, message, NULL, NULL);
}

static int address_meet(struct host *host, const struct need *need, UNUSED int *before)
{
	int error = address_request(host, need, RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL);

	if (error == -EEXIST)
		return 1;
	return error ? fail_within("cannot add %s to %s", ip_text(&need->address).s, need->device) :
		       0;
}

static int address_undo(struct host *host, const struct need *need, UNUSED int before)
{
	int error = address_request(host, need, RTM_DELADDR, 0);

	if (!error || error == -ENODEV || error == -EADDRNOTAVAIL)
		return 0;
	return fail_within("cannot remove %s from %s", ip_text(&need->address).s, need->device);
}

const struct need_type need_address = {
	.command = address_command,
	.check = address_check,
	.meet = address_meet,
	.undo = address_undo,
};

static struct nl_msg *link_message(const struct need *need, int type, int flags,
				   struct ifinfomsg header)
{
	struct nl_msg *message = netlink_request(type, flags, &header, sizeof(header));

	nla_put_string(message, IFLA_IFNAME, need->device);
	return message;
}

/* IPv6's fallback tunnel takes only IPv6 inside. One in external mode takes both, from anyone. */
static bool is_external(const struct need *need)
{
	return !strcmp(need->detail, "ip6tnl");
}

static struct need_text tunnel_command(const struct need *need)
{
	return need_text("ip link add %s type %s%s", need->device, need->detail,
			 is_external(need) ? " external" : "");
}

static int tunnel_check(UNUSED struct host *host, const struct need *need)
{
	if (if_nametoindex(need->device))
		return 0;
	return fail("there is no device %s to end %s tunnels", need->device, need->detail);
}

static int tunnel_meet(struct host *host, const struct need *need, UNUSED int *before)
{
	struct nl_msg *message =
		link_message(need, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, (struct ifinfomsg){});
	struct nlattr *info = nla_nest_start(message, IFLA_LINKINFO), *data;
	int error;

	nla_put_string(message, IFLA_INFO_KIND, need->detail);
	if (is_external(need)) {
		data = nla_nest_start(message, IFLA_INFO_DATA);
		nla_put_flag(message, IFLA_IPTUN_COLLECT_METADATA);
		nla_nest_end(message, data);
	}
	nla_nest_end(message, info);

	/* Asking loads the driver, which usually makes tunl0 or sit0 by itself. */
	error = netlink_ask_or_fail(host->sock, message, NULL, NULL);
	if (error == -EEXIST && if_nametoindex(need->device))
		return 1;
	if (error == -EOPNOTSUPP)
		return fail("this kernel has no driver for %s tunnels", need->detail);
	return error ? fail_within("cannot create the %s device %s", need->detail, need->device) :
		       0;
}

static int tunnel_undo(struct host *host, const struct need *need, UNUSED int before)
{
	struct nl_msg *message = link_message(need, RTM_DELLINK, 0, (struct ifinfomsg){});
	int error = netlink_ask_or_fail(host->sock, message, NULL, NULL);

	return error && error != -ENODEV ? fail_within("cannot delete %s", need->device) : 0;
}

const struct need_type need_tunnel = {
	.command = tunnel_command,
	.check = tunnel_check,
	.meet = tunnel_meet,
	.undo = tunnel_undo,
};

static struct need_text up_command(const struct need *need)
{
	return need_text("ip link set %s up", need->device);
}

static int up_check(struct host *host, const struct need *need)
{
	return link_flags(host, need->device) & IFF_UP ? 0 : fail("%s is not up", need->device);
}

static int set_up(struct host *host, const struct need *need, bool up)
{
	struct ifinfomsg header = { .ifi_change = IFF_UP, .ifi_flags = up ? IFF_UP : 0 };
	int error = netlink_ask_or_fail(host->sock, link_message(need, RTM_SETLINK, 0, header),
					NULL, NULL);

	if (!error || (error == -ENODEV && !up))
		return 0;
	return fail_within("cannot set %s %s", need->device, up ? "up" : "down");
}

static int up_meet(struct host *host, const struct need *need, UNUSED int *before)
{
	return set_up(host, need, true);
}

/* Whatever has started since may rely on lo. */
static int up_undo(struct host *host, const struct need *need, UNUSED int before)
{
	return strcmp(need->device, "lo") ? set_up(host, need, false) : 0;
}

const struct need_type need_up = {
	.command = up_command,
	.check = up_check,
	.meet = up_meet,
	.undo = up_undo,
};
