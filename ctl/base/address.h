/* SPDX-License-Identifier: LGPL-2.1 */
/* Addresses as users write them. Ports are in host order. */
#ifndef SLOTLB_BASE_ADDRESS_H
#define SLOTLB_BASE_ADDRESS_H

#include <netinet/in.h>
#include <string.h>
#include "base/util.h"
#include "ip.h"

struct prefix {
	struct slotlb_ip address;
	uint8_t length; /* within its own family: at most 32 for IPv4 */
};

struct endpoint {
	struct slotlb_ip address;
	uint16_t port; /* 0: none was given */
};

struct listener {
	struct slotlb_ip address;
	uint16_t port;	  /* 0: all ports */
	uint8_t protocol; /* IPPROTO_TCP or IPPROTO_UDP */
};

/* Returned by value, so that it can be an argument: printf("%s", ip_text(&address).s). */
struct address_text {
	char s[64];
};

static inline bool ip_is_v4(const struct slotlb_ip *ip)
{
	return !ip->half[0] && !memcmp(&ip->byte[8], "\0\0\xff\xff", 4);
}

static inline int ip_family(const struct slotlb_ip *ip)
{
	return ip_is_v4(ip) ? AF_INET : AF_INET6;
}

/* The address as the kernel takes it: ip_size() bytes at ip_bytes(). */
static inline size_t ip_size(const struct slotlb_ip *ip)
{
	return ip_is_v4(ip) ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static inline const void *ip_bytes(const struct slotlb_ip *ip)
{
	return ip->byte + sizeof(*ip) - ip_size(ip);
}

static inline struct slotlb_ip ip_from_bytes(int family, const void *bytes)
{
	struct slotlb_ip ip = { .byte = { [10] = 0xff, 0xff } };

	if (family == AF_INET)
		memcpy(&ip.word[3], bytes, sizeof(ip.word[3]));
	else
		memcpy(&ip, bytes, sizeof(ip));
	return ip;
}

static inline int ip_compare(const struct slotlb_ip *a, const struct slotlb_ip *b)
{
	return memcmp(a, b, sizeof(*a));
}

int ip_parse(const char *text, struct slotlb_ip *ip);
struct address_text ip_text(const struct slotlb_ip *ip);
/* Neither unspecified, multicast nor broadcast. */
bool ip_is_unicast(const struct slotlb_ip *ip);

/* 192.0.2.0/24; a bare address is a prefix of full length. */
int prefix_parse(const char *text, struct prefix *prefix);
struct address_text prefix_text(const struct prefix *prefix);
bool prefix_contains(const struct prefix *prefix, const struct slotlb_ip *ip);

/* Finds the parts of HOST, HOST:PORT or [HOST]:PORT in @text. @port is NULL if there is none. */
int host_port_split(const char *text, const char **host, size_t *length, const char **port);
/* The reverse, where a @port of 0 is none. The caller frees it. */
char *host_port_join(const char *host, uint16_t port);

/* 192.0.2.1, 192.0.2.1:80, 2001:db8::1 or [2001:db8::1]:80. */
int endpoint_parse(const char *text, struct endpoint *endpoint);
struct address_text endpoint_text(const struct endpoint *endpoint);

/* 192.0.2.1:80/tcp or [2001:db8::1]:80/udp; 192.0.2.1/tcp is all ports, as is a port of "*". */
int listener_parse(const char *text, struct listener *listener);
struct address_text listener_text(const struct listener *listener);
int listener_compare(const struct listener *a, const struct listener *b);

#endif
