// SPDX-License-Identifier: LGPL-2.1
#include "base/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>
#include "base/units.h"

/* Copies the first @length bytes of @text, if they can be an address at all. */
static bool take(struct address_text *part, const char *text, size_t length)
{
	if (length >= sizeof(part->s))
		return false;
	memcpy(part->s, text, length);
	part->s[length] = '\0';
	return true;
}

static unsigned int ip_bits(const struct slotlb_ip *ip)
{
	return 8 * ip_size(ip);
}

int ip_parse(const char *text, struct slotlb_ip *ip)
{
	int family = strchr(text, ':') ? AF_INET6 : AF_INET;
	struct in6_addr bytes;

	if (inet_pton(family, text, &bytes) != 1)
		return fail("'%s' is not an IP address", text);
	*ip = ip_from_bytes(family, &bytes);
	return 0;
}

struct address_text ip_text(const struct slotlb_ip *ip)
{
	struct address_text text;

	inet_ntop(ip_family(ip), ip_bytes(ip), text.s, sizeof(text.s));
	return text;
}

bool ip_is_unicast(const struct slotlb_ip *ip)
{
	if (ip_is_v4(ip)) {
		in_addr_t host;

		memcpy(&host, ip_bytes(ip), sizeof(host));
		host = ntohl(host);
		return host != INADDR_ANY && host != INADDR_BROADCAST && !IN_MULTICAST(host);
	}
	return (ip->half[0] || ip->half[1]) && ip->byte[0] != 0xff;
}

static struct slotlb_ip ip_masked(struct slotlb_ip ip, unsigned int length)
{
	for (unsigned int bit = 8 * sizeof(ip) - ip_bits(&ip) + length; bit < 8 * sizeof(ip); bit++)
		ip.byte[bit / 8] &= ~(0x80 >> bit % 8);
	return ip;
}

int prefix_parse(const char *text, struct prefix *prefix)
{
	const char *slash = strchrnul(text, '/');
	struct address_text host;
	struct slotlb_ip ip;
	uint64_t length;

	if (!take(&host, text, slash - text) || ip_parse(host.s, &ip))
		return fail("'%s' is not a prefix, such as 192.0.2.0/24", text);
	length = ip_bits(&ip);
	if (*slash && number_parse(slash + 1, 0, length, &length))
		return fail_within("the length of '%s'", text);
	*prefix = (struct prefix){ .address = ip_masked(ip, length), .length = length };
	return 0;
}

struct address_text prefix_text(const struct prefix *prefix)
{
	struct address_text text;

	snprintf(text.s, sizeof(text.s), "%.*s/%u", INET6_ADDRSTRLEN, ip_text(&prefix->address).s,
		 prefix->length);
	return text;
}

bool prefix_contains(const struct prefix *prefix, const struct slotlb_ip *ip)
{
	struct slotlb_ip ours = ip_masked(prefix->address, prefix->length);
	struct slotlb_ip theirs = ip_masked(*ip, prefix->length);

	return ip_is_v4(ip) == ip_is_v4(&prefix->address) && !ip_compare(&ours, &theirs);
}

int host_port_split(const char *text, const char **host, size_t *length, const char **port)
{
	const char *end = strchrnul(text, ':'), *rest;

	*host = text;
	if (*text == '[')
		end = strchrnul(++*host, ']');
	else if (*end && strchr(end + 1, ':'))
		end += strlen(end);
	rest = end + (*end == ']');
	if ((*text == '[' && *end != ']') || (*rest && *rest != ':'))
		return fail("'%s' is not an address, such as [2001:db8::1]:80", text);
	*length = end - *host;
	*port = *rest ? rest + 1 : NULL;
	return 0;
}

char *host_port_join(const char *host, uint16_t port)
{
	if (!port)
		return xstrdup(host);
	return xasprintf(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

static int endpoint_read(const char *text, bool any_port, struct endpoint *endpoint)
{
	struct address_text part;
	const char *host, *port;
	uint64_t number = 0;
	size_t length;

	if (host_port_split(text, &host, &length, &port))
		return -1;
	if (!take(&part, host, length) || ip_parse(part.s, &endpoint->address))
		return fail("'%s' is not an IP address%s", text, port ? " with a port" : "");
	if (port && !(any_port && !strcmp(port, "*")) && number_parse(port, 1, UINT16_MAX, &number))
		return fail_within("the port of '%s'", text);
	endpoint->port = number;
	return 0;
}

int endpoint_parse(const char *text, struct endpoint *endpoint)
{
	return endpoint_read(text, false, endpoint);
}

struct address_text endpoint_text(const struct endpoint *endpoint)
{
	struct address_text host = ip_text(&endpoint->address), text;
	bool v4 = ip_is_v4(&endpoint->address);

	if (!endpoint->port)
		return host;
	snprintf(text.s, sizeof(text.s), "%s%.*s%s:%u", v4 ? "" : "[", INET6_ADDRSTRLEN, host.s,
		 v4 ? "" : "]", endpoint->port);
	return text;
}

int listener_parse(const char *text, struct listener *listener)
{
	const char *slash = strchrnul(text, '/');
	struct address_text part;
	struct endpoint endpoint;
	uint8_t protocol;

	if (!strcasecmp(slash, "/tcp"))
		protocol = IPPROTO_TCP;
	else if (!strcasecmp(slash, "/udp"))
		protocol = IPPROTO_UDP;
	else
		return fail("'%s' must end in /tcp or /udp, as in 198.51.100.1:80/tcp", text);
	if (!take(&part, text, slash - text))
		return fail("'%s' is too long for an address", text);
	if (endpoint_read(part.s, true, &endpoint))
		return fail_within("'%s'", text);
	*listener = (struct listener){ endpoint.address, endpoint.port, protocol };
	return 0;
}

struct address_text listener_text(const struct listener *listener)
{
	struct endpoint endpoint = { listener->address, listener->port };
	struct address_text host = endpoint_text(&endpoint), text;
	bool bracket = !listener->port && !ip_is_v4(&listener->address);

	snprintf(text.s, sizeof(text.s), "%s%.54s%s/%s", bracket ? "[" : "", host.s,
		 bracket ? "]" : "", listener->protocol == IPPROTO_TCP ? "tcp" : "udp");
	return text;
}

int listener_compare(const struct listener *a, const struct listener *b)
{
	int order = ip_compare(&a->address, &b->address);

	if (order)
		return order;
	return a->port != b->port ? a->port - b->port : a->protocol - b->protocol;
}
