// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a namespace's receiver: two UDP sockets, and a device for the inner packets to
 * arrive on. The device gives them GRO, reverse-path settings of their own, and a name for
 * firewalls and tcpdump.
 */
#include <linux/if_arp.h>
#include <net/udp_tunnel.h>
#include "receive.h"
#include "tunnel.h"

LIST_HEAD(slotlb_tunnels);
/* Serializes changes to slotlb_tunnels. Nests inside slotlb_net.lock. */
static DEFINE_MUTEX(tunnels_lock);

static int device_init(struct net_device *dev)
{
	struct slotlb_tunnel *tunnel = netdev_priv(dev);
	int err = -ENOMEM;

	tunnel->dev = dev;
	tunnel->counters = alloc_percpu(struct slotlb_counters);
	if (!tunnel->counters)
		return err;
	dev->tstats = netdev_alloc_pcpu_stats(struct pcpu_sw_netstats);
	if (!dev->tstats)
		goto free_counters;
	err = gro_cells_init(&tunnel->cells, dev);
	if (err)
		goto free_tstats;
	return 0;

free_tstats:
	free_percpu(dev->tstats);
free_counters:
	free_percpu(tunnel->counters);
	return err;
}

static void device_uninit(struct net_device *dev)
{
	struct slotlb_tunnel *tunnel = netdev_priv(dev);

	gro_cells_destroy(&tunnel->cells);
}

static void device_free(struct net_device *dev)
{
	struct slotlb_tunnel *tunnel = netdev_priv(dev);

	kvfree(rcu_dereference_protected(tunnel->config, true));
	free_percpu(dev->tstats);
	free_percpu(tunnel->counters);
}

/* Replies go straight to the client, so nothing leaves by this device. */
static netdev_tx_t device_xmit(struct sk_buff *skb, struct net_device *dev)
{
	dev_core_stats_tx_dropped_inc(dev);
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops device_ops = {
	.ndo_init = device_init,
	.ndo_uninit = device_uninit,
	.ndo_start_xmit = device_xmit,
	.ndo_get_stats64 = dev_get_tstats64,
};

static void device_setup(struct net_device *dev)
{
	dev->netdev_ops = &device_ops;
	dev->needs_free_netdev = true;
	dev->priv_destructor = device_free;
	dev->type = ARPHRD_NONE;
	dev->flags = IFF_NOARP;
	dev->priv_flags |= IFF_NO_QUEUE;
	dev->mtu = ETH_MAX_MTU;
	/* With no rtnl_link_ops either, only we can take the device away from the sockets. */
	slotlb_pin_to_netns(dev);
}

static struct slotlb_tunnel *create_device(struct net *net)
{
	struct net_device *dev;
	int err;

	dev = alloc_netdev(sizeof(struct slotlb_tunnel), SLOTLB_DEVICE, NET_NAME_PREDICTABLE,
			   device_setup);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev_net_set(dev, net);

	rtnl_lock();
	err = register_netdevice(dev);
	if (err) {
		free_netdev(dev);
	} else {
		err = dev_open(dev, NULL);
		if (err)
			unregister_netdevice(dev);
	}
	rtnl_unlock();
	return err ? ERR_PTR(err) : netdev_priv(dev);
}

/*
 * A redirect keeps the director's source port, so an ICMP error about it matches no socket. Unless
 * we own up to it, the stack ignores "too big", and IPv6 never learns to fragment for that path.
 */
static int own_error(struct sock *sk, struct sk_buff *skb)
{
	return 0;
}

static int socket_open(struct slotlb_tunnel *tunnel, u8 family, __be16 port, struct socket **result)
{
	/* Leaving use_udp6_rx_checksums clear admits the zero checksums that directors send. */
	struct udp_port_cfg address = {
		.family = family,
		.local_udp_port = port,
		.ipv6_v6only = true,
	};
	struct udp_tunnel_sock_cfg hooks = {
		.sk_user_data = tunnel,
		.encap_type = 1,
		.encap_rcv = slotlb_receive,
		.encap_err_lookup = own_error,
	};
	struct net *net = dev_net(tunnel->dev);
	int err;

	err = udp_sock_create(net, &address, result);
	if (!err)
		setup_udp_tunnel_sock(net, slotlb_tunnel_socket(*result), &hooks);
	return err;
}

/*
 * No packet finds the tunnel once it is out of slotlb_tunnels and its sockets are released.
 * Unregistering the device then waits for a grace period before it frees anything, so those that
 * found it earlier have left by then, and are out of the module's code too.
 */
static void tunnel_destroy(struct slotlb_tunnel *tunnel)
{
	mutex_lock(&tunnels_lock);
	list_del_rcu(&tunnel->node);
	mutex_unlock(&tunnels_lock);
	if (tunnel->socket6)
		udp_tunnel_sock_release(slotlb_tunnel_socket(tunnel->socket6));
	if (tunnel->socket4)
		udp_tunnel_sock_release(slotlb_tunnel_socket(tunnel->socket4));
	unregister_netdev(tunnel->dev);
}

static int tunnel_create(struct net *net, struct slotlb_config *config,
			 struct netlink_ext_ack *extack)
{
	struct slotlb_tunnel *tunnel = create_device(net);
	int err;

	if (IS_ERR(tunnel)) {
		NL_SET_ERR_MSG(extack, "cannot create the device " SLOTLB_DEVICE);
		kvfree(config);
		return PTR_ERR(tunnel);
	}
	rcu_assign_pointer(tunnel->config, config);
	mutex_lock(&tunnels_lock);
	list_add_rcu(&tunnel->node, &slotlb_tunnels);
	mutex_unlock(&tunnels_lock);

	err = socket_open(tunnel, AF_INET, config->port, &tunnel->socket4);
	if (!err && ipv6_mod_enabled())
		err = socket_open(tunnel, AF_INET6, config->port, &tunnel->socket6);
	if (err) {
		NL_SET_ERR_MSG(extack, "cannot bind the UDP port");
		tunnel_destroy(tunnel);
		return err;
	}
	slotlb_net(net)->tunnel = tunnel;
	return 0;
}

static void next_generation(struct slotlb_net *state)
{
	lockdep_assert_held(&state->lock);
	state->generation = state->generation + 1 ?: 1;
}

static int replace_config(struct slotlb_net *state, struct slotlb_config *config,
			  struct netlink_ext_ack *extack)
{
	struct slotlb_config *old = slotlb_config_locked(state);

	if (config->port != old->port) {
		NL_SET_ERR_MSG(extack, "the port cannot change while it is bound");
		kvfree(config);
		return -EBUSY;
	}
	rcu_assign_pointer(state->tunnel->config, config);
	kvfree_rcu(old, rcu);
	return 0;
}

/* Takes over @config, even when it fails. */
int slotlb_tunnel_configure(struct net *net, struct slotlb_config *config,
			    struct netlink_ext_ack *extack)
{
	struct slotlb_net *state = slotlb_net(net);
	int err;

	mutex_lock(&state->lock);
	if (state->tunnel)
		err = replace_config(state, config, extack);
	else
		err = tunnel_create(net, config, extack);
	if (!err)
		next_generation(state);
	mutex_unlock(&state->lock);
	return err;
}

int slotlb_tunnel_remove(struct net *net)
{
	struct slotlb_net *state = slotlb_net(net);
	int err = -ENODEV;

	mutex_lock(&state->lock);
	if (state->tunnel) {
		tunnel_destroy(state->tunnel);
		state->tunnel = NULL;
		next_generation(state);
		err = 0;
	}
	mutex_unlock(&state->lock);
	return err;
}

void slotlb_tunnel_count(const struct slotlb_tunnel *tunnel, u64 packets[SLOTLB_RX_COUNT])
{
	int cpu, i;

	for (i = 0; i < SLOTLB_RX_COUNT; i++) {
		packets[i] = 0;
		for_each_possible_cpu(cpu)
			packets[i] += READ_ONCE(per_cpu_ptr(tunnel->counters, cpu)->packets[i]);
	}
}
