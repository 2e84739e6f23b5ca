/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SLOTLB_CONFIG_H
#define SLOTLB_CONFIG_H

#include <linux/in6.h>
#include <linux/types.h>
#include "slotlb_genl.h"

/* Sorted prefixes, none inside another. */
struct slotlb_set {
	struct slotlb_prefix *prefixes;
	unsigned int count;
};

/* Never changed once published, so a packet sees one configuration from start to finish. */
struct slotlb_config {
	struct slotlb_set peers;
	struct slotlb_set services;
	__be16 port;
	struct rcu_head rcu;
	struct slotlb_prefix storage[];
};

static inline const struct in6_addr *slotlb_prefix_address(const struct slotlb_prefix *prefix)
{
	return (const struct in6_addr *)prefix->address;
}

struct slotlb_config *slotlb_config_alloc(unsigned int peers, unsigned int services);
void slotlb_set_normalize(struct slotlb_set *set);
bool slotlb_set_contains(const struct slotlb_set *set, u8 family, const struct in6_addr *address);

#endif
