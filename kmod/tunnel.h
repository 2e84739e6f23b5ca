/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SLOTLB_TUNNEL_H
#define SLOTLB_TUNNEL_H

#include <linux/netdevice.h>
#include <net/gro_cells.h>
#include "config.h"

struct slotlb_counters {
	unsigned long packets[SLOTLB_RX_COUNT];
};

/* The receiver of one network namespace. It is the private part of its device. */
struct slotlb_tunnel {
	struct slotlb_config __rcu *config;
	struct slotlb_counters __percpu *counters;
	struct net_device *dev;
	struct gro_cells cells;
	struct socket *socket4;
	struct socket *socket6; /* NULL if the kernel was booted without IPv6 */
	struct list_head node;	/* in slotlb_tunnels */
};

/* The tunnels of all namespaces. Readers need RCU. */
extern struct list_head slotlb_tunnels;

struct slotlb_net {
	struct mutex lock;	      /* for everything but the packet path */
	struct slotlb_tunnel *tunnel; /* NULL until configured */
	unsigned int generation;      /* changes with the configuration, and is never 0 */
};

static inline struct slotlb_config *slotlb_config_locked(struct slotlb_net *state)
{
	return rcu_dereference_protected(state->tunnel->config, lockdep_is_held(&state->lock));
}

struct slotlb_net *slotlb_net(const struct net *net);

int slotlb_tunnel_configure(struct net *net, struct slotlb_config *config,
			    struct netlink_ext_ack *extack);
int slotlb_tunnel_remove(struct net *net);
void slotlb_tunnel_count(const struct slotlb_tunnel *tunnel, u64 packets[SLOTLB_RX_COUNT]);

#endif
