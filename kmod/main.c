// SPDX-License-Identifier: GPL-2.0
/* slotlb.ko ends the GUE tunnel on a backend, and passes on what another backend holds. */
#include <linux/module.h>
#include <net/netns/generic.h>
#include "netlink.h"
#include "tunnel.h"

static unsigned int net_id __read_mostly;

struct slotlb_net *slotlb_net(const struct net *net)
{
	return net_generic(net, net_id);
}

static int __net_init slotlb_net_init(struct net *net)
{
	mutex_init(&slotlb_net(net)->lock);
	return 0;
}

static void __net_exit slotlb_net_exit(struct net *net)
{
	slotlb_tunnel_remove(net);
	mutex_destroy(&slotlb_net(net)->lock);
}

static struct pernet_operations net_ops = {
	.init = slotlb_net_init,
	.exit = slotlb_net_exit,
	.id = &net_id,
	.size = sizeof(struct slotlb_net),
};

static int __init slotlb_init(void)
{
	int err;

	err = register_pernet_device(&net_ops);
	if (err)
		return err;
	err = genl_register_family(&slotlb_family);
	if (err)
		unregister_pernet_device(&net_ops);
	return err;
}

/* The family goes first, so that nobody can configure a namespace that we have already left. */
static void __exit slotlb_exit(void)
{
	genl_unregister_family(&slotlb_family);
	unregister_pernet_device(&net_ops);
}

module_init(slotlb_init);
module_exit(slotlb_exit);

MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("GUE receiver that passes packets on to the backend holding their connection");
MODULE_ALIAS_GENL_FAMILY(SLOTLB_GENL_NAME);
