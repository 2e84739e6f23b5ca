/* SPDX-License-Identifier: GPL-2.0 */
/* Next hops, by their backend's address. */
#ifndef SLOTLB_KERNEL_HOP_LIST_H
#define SLOTLB_KERNEL_HOP_LIST_H

#include "base/address.h"

struct hop_list {
	struct nexthop *hops; /* sorted */
	size_t count;
};

struct nexthop *hop_list_find(const struct hop_list *list, const struct slotlb_ip *address);
/* Adds or replaces those of @from. */
void hop_list_merge(struct hop_list *list, const struct hop_list *from);
void hop_list_clear(struct hop_list *list);

#endif
