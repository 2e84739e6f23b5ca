// SPDX-License-Identifier: GPL-2.0
/*
 * A program that `ip link` has reloaded passes everything until the controller has filled it. A
 * host that holds the service address would answer with resets meanwhile. This ingress filter still
 * has the previous program's maps, and drops what that program would not have passed.
 */
#include <linux/pkt_cls.h>
#include "index_lookup.h"
#include "maps.h"
#include "skb_parse.h"

static __always_inline bool has_only_remote_backends(const struct slotlb_entry *entry)
{
	const struct slotlb_table *table = lookup_value(&slotlb_narrows, &entry->service);

	if (table)
		return table->local == SLOTLB_NOBODY;
	table = lookup_value(&slotlb_wides, &entry->service);
	return table && table->local == SLOTLB_NOBODY;
}

SEC("tc")
int slotlb_guard(struct __sk_buff *skb)
{
	const struct slotlb_entry *entry;
	struct slotlb_flow flow = {};

	if (clock_now() >= device.guard_until || !load_flow(skb, &flow))
		return TC_ACT_UNSPEC;
	entry = index_find_port(index_in_force(), &flow);
	if (!entry || !has_only_remote_backends(entry) ||
	    !slotlb_has_mac(&device.own_macs, load_mac_key(skb, offsetof(struct ethhdr, h_dest))))
		return TC_ACT_UNSPEC;
	count(SLOTLB_NO_TABLE);
	return TC_ACT_SHOT;
}

char LICENSE[] SEC("license") = "GPL";
