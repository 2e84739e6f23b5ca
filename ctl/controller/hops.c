// SPDX-License-Identifier: GPL-2.0
/* From a backend's next hop to what the data path needs to send to it. */
#include "controller/roster.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include "gue.h"

/* What every IPv4 host must take. It also keeps a packet that is too big above an error's quote. */
enum { LEAST_MTU = 576 };

static enum slotlb_via via_of(enum forward forward, bool ipv6)
{
	switch (forward) {
	case FORWARD_IPIP:
		return ipv6 ? SLOTLB_VIA_IPIP6 : SLOTLB_VIA_IPIP4;
	case FORWARD_GUE:
		return ipv6 ? SLOTLB_VIA_GUE6 : SLOTLB_VIA_GUE4;
	default:
		return SLOTLB_VIA_L2;
	}
}

/* For gue, with the longest hop list, so that the MTU does not change as slots move. */
static uint32_t overhead_of(enum forward forward, const struct slotlb_ip *address)
{
	uint32_t size = ip_is_v4(address) ? sizeof(struct ip) : sizeof(struct ip6_hdr);

	if (forward == FORWARD_GUE)
		size += sizeof(struct udphdr) +
			SLOTLB_GUE_SIZE(SLOTLB_GUE_MAX_HOPS, ip_size(address));
	return forward == FORWARD_L2 ? 0 : size;
}

static enum reach share_link(struct roster *roster, struct slotlb_hop *hop,
			     const struct slotlb_link *link)
{
	uint32_t i = 0;

	while (i < roster->link_count && memcmp(&roster->links[i], link, sizeof(*link)) != 0)
		i++;
	if (i == SLOTLB_LINKS)
		return REACH_TOO_MANY_LINKS;
	if (i == roster->link_count)
		roster->links[roster->link_count++] = *link;
	hop->link = i;
	return REACHABLE;
}

static enum reach choose_source(struct slotlb_link *link, const struct service *service,
				const struct slotlb_ip *address)
{
	const struct prefix *prefix = &service->source[!ip_is_v4(address)];
	unsigned int free_bits = 8 * ip_size(address) - prefix->length;

	link->ethertype = to_be16(ip_is_v4(address) ? ETH_P_IP : ETH_P_IPV6);
	if (prefix->length) {
		link->spread = to_be32(free_bits < 32 ? (1U << free_bits) - 1 : UINT32_MAX);
		link->source = prefix->address;
		link->source.word[3] &= ~link->spread;
	}
	return link->source.half[0] || link->source.half[1] ? REACHABLE : REACH_NO_SOURCE;
}

static enum reach connect_hop(struct roster *roster, struct slotlb_hop *hop,
			      const struct nexthop *next)
{
	enum forward forward = roster->service->forward;
	struct slotlb_link link = next->link;
	enum reach reach = next->reach;

	link.detour = link.ifindex || link.tags[0];
	if (next->local) {
		*hop = (struct slotlb_hop){ .via = SLOTLB_VIA_LOCAL, .mtu = UINT32_MAX };
		return REACHABLE;
	}
	if (forward == FORWARD_L2) {
		link.source = (struct slotlb_ip){};
		if (next->via_gateway)
			return REACH_NOT_ON_LINK;
	} else if (!reach) {
		reach = choose_source(&link, roster->service, &next->address);
	}
	reach = reach ?: share_link(roster, hop, &link);
	if (reach)
		return reach;
	memcpy(hop->mac, next->mac, ETH_ALEN);
	hop->via = via_of(forward, !ip_is_v4(&next->address));
	hop->address = next->address.word[3];
	hop->mtu = MAX(next->mtu, LEAST_MTU) - overhead_of(forward, &next->address);
	return REACHABLE;
}

/*
 * XDP traffic does not keep a neighbour fresh, so the kernel often forgets one that is in heavy
 * use. While it asks again the backend stays as it was. Even after a failure, its connections get
 * the last known hop, which is their best chance.
 */
void roster_connect(struct roster *roster, uint32_t id, const struct roster_sources *from)
{
	struct seat *seat = &roster->seats[id];
	const struct nexthop *next;
	struct slotlb_hop old;

	if (!from->hops)
		return;
	next = hop_list_find(from->hops, &seat->note.address);
	seat->note.reach = next ? connect_hop(roster, &seat->hop, next) : REACH_NO_ROUTE;
	if (!seat->note.reach || !seat->kept ||
	    from->live->notes->forward != roster->service->forward)
		return;
	old = *live_hop(from->live, id);
	if (old.via > SLOTLB_VIA_LOCAL &&
	    !share_link(roster, &old, &from->live->table->links[old.link]))
		seat->hop = old;
	if (seat->note.reach == REACH_ASKING && (seat->hop.via || seat->kept->reach))
		seat->note.reach = seat->kept->reach;
}
