// SPDX-License-Identifier: GPL-2.0
/* The sets of addresses that the module trusts. */
#include <linux/bsearch.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <net/ipv6.h>
#include "config.h"

struct wanted {
	u8 family;
	const struct in6_addr *address;
};

/* Returns empty sets with room for that many prefixes. Free with kvfree(). */
struct slotlb_config *slotlb_config_alloc(unsigned int peers, unsigned int services)
{
	struct slotlb_config *config;

	config = kvzalloc(struct_size(config, storage, peers + services), GFP_KERNEL_ACCOUNT);
	if (!config)
		return NULL;
	config->peers.prefixes = config->storage;
	config->services.prefixes = config->storage + peers;
	return config;
}

static int compare_prefixes(const void *left, const void *right)
{
	const struct slotlb_prefix *a = left, *b = right;

	if (a->family != b->family)
		return a->family - b->family;
	return ipv6_addr_cmp(slotlb_prefix_address(a), slotlb_prefix_address(b)) ?:
		       a->length - b->length;
}

/* 0 if the key lies inside the prefix, or else the side that it lies on. */
static __always_inline int locate(const void *sought, const void *element)
{
	const struct slotlb_prefix *prefix = element;
	const struct wanted *key = sought;

	if (key->family != prefix->family)
		return key->family - prefix->family;
	if (ipv6_prefix_equal(key->address, slotlb_prefix_address(prefix), prefix->length))
		return 0;
	return ipv6_addr_cmp(key->address, slotlb_prefix_address(prefix));
}

/*
 * Two prefixes are either disjoint or nested, and sorting puts each just before those inside it.
 * Without the nested ones, a binary search finds the only one that can match.
 */
void slotlb_set_normalize(struct slotlb_set *set)
{
	struct slotlb_prefix *prefixes = set->prefixes;
	unsigned int i, kept = 0;

	sort(prefixes, set->count, sizeof(*prefixes), compare_prefixes, NULL);
	for (i = 0; i < set->count; i++) {
		const struct wanted key = { prefixes[i].family,
					    slotlb_prefix_address(&prefixes[i]) };

		if (!kept || locate(&key, &prefixes[kept - 1]))
			prefixes[kept++] = prefixes[i];
	}
	set->count = kept;
}

bool slotlb_set_contains(const struct slotlb_set *set, u8 family, const struct in6_addr *address)
{
	const struct wanted key = { family, address };

	return __inline_bsearch(&key, set->prefixes, set->count, sizeof(*set->prefixes), locate);
}
