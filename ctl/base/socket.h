/* SPDX-License-Identifier: LGPL-2.1 */
#ifndef SLOTLB_BASE_SOCKET_H
#define SLOTLB_BASE_SOCKET_H

#include "base/address.h"

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static inline union socket_address socket_address(const struct slotlb_ip *ip, uint16_t port)
{
	union socket_address address = { .v6 = { .sin6_family = ip_family(ip),
						 .sin6_port = htons(port) } };

	memcpy(ip_is_v4(ip) ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr, ip_bytes(ip),
	       ip_size(ip));
	return address;
}

#endif
