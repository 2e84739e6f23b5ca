// SPDX-License-Identifier: GPL-2.0
#include "kernel/hop_list.h"

#include <stdlib.h>
#include "kernel/nexthop.h"

struct nexthop *hop_list_find(const struct hop_list *list, const struct slotlb_ip *address)
{
	if (!list->count)
		return NULL;
	return bsearch(address, list->hops, list->count, sizeof(*list->hops), ip_order);
}

void hop_list_merge(struct hop_list *list, const struct hop_list *from)
{
	size_t sorted = list->count;

	for (const struct nexthop *hop = from->hops; hop < from->hops + from->count; hop++) {
		struct nexthop *place =
			hop_list_find(&(struct hop_list){ list->hops, sorted }, &hop->address);

		if (!place)
			place = APPEND(list->hops, list->count);
		*place = *hop;
	}
	if (sorted && list->count > sorted)
		qsort(list->hops, list->count, sizeof(*list->hops), ip_order);
}

void hop_list_clear(struct hop_list *list)
{
	free(list->hops);
	*list = (struct hop_list){};
}
