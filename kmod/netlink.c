// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family, which slotlb_genl.h describes. */
#include <net/ipv6.h>
#include <net/sock.h>
#include "gue.h"
#include "netlink.h"
#include "tunnel.h"

static int validate_prefix(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	const struct slotlb_prefix *prefix = nla_data(attr);
	struct in6_addr network;

	if (nla_len(attr) != sizeof(*prefix)) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "prefix has the wrong size");
		return -EINVAL;
	}
	if (prefix->family != AF_INET && prefix->family != AF_INET6) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "prefix is neither IPv4 nor IPv6");
		return -EINVAL;
	}
	if (prefix->length > (prefix->family == AF_INET ? 32 : 128)) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "prefix is longer than its address");
		return -EINVAL;
	}
	if (prefix->reserved) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "reserved field of prefix is not zero");
		return -EINVAL;
	}
	ipv6_addr_prefix(&network, slotlb_prefix_address(prefix), prefix->length);
	if (!ipv6_addr_equal(&network, slotlb_prefix_address(prefix))) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "prefix has bits set past its length");
		return -EINVAL;
	}
	return 0;
}

static const struct nla_policy set_policy[] = {
	[SLOTLB_A_PORT] = NLA_POLICY_MIN(NLA_U16, 1),
	[SLOTLB_A_PEER] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, validate_prefix),
	[SLOTLB_A_SERVICE] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, validate_prefix),
};

static unsigned int count_attributes(const struct genl_info *info, int type)
{
	const struct nlattr *attr;
	unsigned int count = 0;
	int left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		count += nla_type(attr) == type;
	return count;
}

static void read_set(struct slotlb_set *set, const struct genl_info *info, int type)
{
	const struct nlattr *attr;
	int left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		if (nla_type(attr) == type)
			nla_memcpy(&set->prefixes[set->count++], attr, sizeof(*set->prefixes));
	slotlb_set_normalize(set);
}

static int set_config(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *port = info->attrs[SLOTLB_A_PORT];
	const unsigned int peers = count_attributes(info, SLOTLB_A_PEER);
	const unsigned int services = count_attributes(info, SLOTLB_A_SERVICE);
	struct slotlb_config *config;

	if (max(peers, services) > SLOTLB_MAX_PREFIXES) {
		GENL_SET_ERR_MSG(info, "too many prefixes");
		return -E2BIG;
	}
	config = slotlb_config_alloc(peers, services);
	if (!config)
		return -ENOMEM;

	config->port = htons(port ? nla_get_u16(port) : SLOTLB_GUE_PORT);
	read_set(&config->peers, info, SLOTLB_A_PEER);
	read_set(&config->services, info, SLOTLB_A_SERVICE);
	return slotlb_tunnel_configure(genl_info_net(info), config, info->extack);
}

static int del_config(struct sk_buff *skb, struct genl_info *info)
{
	int err = slotlb_tunnel_remove(genl_info_net(info));

	if (err)
		GENL_SET_ERR_MSG(info, "nothing is configured in this namespace");
	return err;
}

/* A dump is a run of items: the port and the counters, then each peer, then each service. */
static int put_item(struct sk_buff *skb, const struct slotlb_tunnel *tunnel,
		    const struct slotlb_config *config, unsigned int item)
{
	u64 packets[SLOTLB_RX_COUNT];

	if (!item--) {
		slotlb_tunnel_count(tunnel, packets);
		return nla_put_u16(skb, SLOTLB_A_PORT, ntohs(config->port)) ?:
			       nla_put(skb, SLOTLB_A_COUNTERS, sizeof(packets), packets);
	}
	if (item < config->peers.count)
		return nla_put(skb, SLOTLB_A_PEER, sizeof(struct slotlb_prefix),
			       &config->peers.prefixes[item]);
	return nla_put(skb, SLOTLB_A_SERVICE, sizeof(struct slotlb_prefix),
		       &config->services.prefixes[item - config->peers.count]);
}

static int put_items(struct sk_buff *skb, struct netlink_callback *cb, struct slotlb_net *state)
{
	const struct slotlb_config *config = slotlb_config_locked(state);
	const long items = 1 + config->peers.count + config->services.count;
	long *next = &cb->args[0];
	void *header;

	if (*next >= items)
		return 0;
	header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &slotlb_family,
			     NLM_F_MULTI, SLOTLB_CMD_GET);
	if (!header)
		return -EMSGSIZE;
	genl_dump_check_consistent(cb, header);
	while (*next < items && !put_item(skb, state->tunnel, config, *next))
		++*next;
	genlmsg_end(skb, header);
	return skb->len;
}

static int dump_config(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct slotlb_net *state = slotlb_net(sock_net(skb->sk));
	int result = 0;

	mutex_lock(&state->lock);
	cb->seq = state->generation;
	if (state->tunnel)
		result = put_items(skb, cb, state);
	mutex_unlock(&state->lock);
	return result;
}

/* Commands without a policy refuse every attribute. */
static const struct genl_ops operations[] = {
	{
		.cmd = SLOTLB_CMD_GET,
		.dumpit = dump_config,
	},
	{
		.cmd = SLOTLB_CMD_SET,
		.doit = set_config,
		.policy = set_policy,
		.maxattr = ARRAY_SIZE(set_policy) - 1,
		.flags = GENL_UNS_ADMIN_PERM,
	},
	{
		.cmd = SLOTLB_CMD_DEL,
		.doit = del_config,
		.flags = GENL_UNS_ADMIN_PERM,
	},
};

struct genl_family slotlb_family __ro_after_init = {
	.name = SLOTLB_GENL_NAME,
	.version = SLOTLB_GENL_VERSION,
	.module = THIS_MODULE,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
	.netnsok = true,
	.parallel_ops = true,
};
