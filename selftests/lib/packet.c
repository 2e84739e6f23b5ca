// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <assert.h>
#include <err.h>
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <stdio.h>
#include "packet.h"

enum { TTL = 64 };

struct slotlb_ip ip_of(const char *text)
{
	struct slotlb_ip ip;

	if (ip_parse(text, &ip))
		errx(1, "%s", failure());
	return ip;
}

struct flow flow_reversed(const struct flow *flow)
{
	return (struct flow){ flow->destination, flow->source, flow->destination_port,
			      flow->source_port, flow->protocol };
}

struct ip_fields flow_ip_fields(const struct flow *flow)
{
	return (struct ip_fields){ .source = flow->source,
				   .destination = flow->destination,
				   .protocol = flow->protocol,
				   .fragment = IP_DF };
}

size_t ip_header_size(const struct slotlb_ip *ip)
{
	return ip_is_v4(ip) ? sizeof(struct iphdr) : sizeof(struct ip6_hdr);
}

uint8_t icmp_protocol(const struct slotlb_ip *ip)
{
	return ip_is_v4(ip) ? IPPROTO_ICMP : IPPROTO_ICMPV6;
}

void packet_fill(struct packet *packet, size_t length)
{
	assert(length <= MAX_PACKET);
	for (size_t i = 0; i < length; i++)
		packet->data[i] = i % 251 + 1;
	packet->length = length;
}

void packet_push(struct packet *packet, const void *header, size_t size)
{
	assert(packet->length + size <= MAX_PACKET);
	memmove(packet->data + size, packet->data, packet->length);
	memcpy(packet->data, header, size);
	packet->length += size;
}

void packet_pull(struct packet *packet, size_t size)
{
	assert(size <= packet->length);
	packet->length -= size;
	memmove(packet->data, packet->data + size, packet->length);
}

void packet_pad(struct packet *packet, size_t length)
{
	assert(length <= MAX_PACKET);
	while (packet->length < length)
		packet->data[packet->length++] = 0xee;
}

bool packet_equal(const struct packet *a, const struct packet *b)
{
	return a->length == b->length && !memcmp(a->data, b->data, a->length);
}

void packet_print(const char *title, const struct packet *packet)
{
	printf("# %-6s %4zu bytes:", title, packet->length);
	for (size_t i = 0; i < MIN(packet->length, 160); i++)
		printf("%s%02x", i % 4 == 2 ? " " : "", packet->data[i]);
	putchar('\n');
	fflush(stdout);
}

uint32_t read_number(const uint8_t *bytes, size_t size)
{
	uint32_t number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | bytes[i];
	return number;
}

static uint32_t sum(const void *data, size_t length)
{
	const uint8_t *byte = data;
	uint32_t total = 0;

	for (size_t i = 0; i < length; i++)
		total += i % 2 ? byte[i] : byte[i] << 8;
	return total;
}

static void store_checksum(uint8_t *field, uint32_t total)
{
	while (total >> 16)
		total = (total & 0xffff) + (total >> 16);
	field[0] = ~total >> 8;
	field[1] = ~total;
}

static uint32_t sum_with_pseudo_header(const struct packet *packet, const struct ip_fields *ip)
{
	size_t size = ip_size(&ip->source);

	return sum(ip_bytes(&ip->source), size) + sum(ip_bytes(&ip->destination), size) +
	       ip->protocol + packet->length + sum(packet->data, packet->length);
}

void push_transport(struct packet *packet, const struct flow *flow, uint8_t tcp_flags,
		    uint32_t sequence)
{
	struct ip_fields ip = flow_ip_fields(flow);
	struct tcphdr tcp = { .th_sport = htons(flow->source_port),
			      .th_dport = htons(flow->destination_port),
			      .th_seq = htonl(sequence),
			      .th_off = sizeof(tcp) / 4,
			      .th_flags = tcp_flags,
			      .th_win = htons(65535) };
	struct udphdr udp = { .source = tcp.th_sport,
			      .dest = tcp.th_dport,
			      .len = htons(sizeof(udp) + packet->length) };
	size_t field = offsetof(struct udphdr, check);

	if (flow->protocol == IPPROTO_TCP) {
		packet_push(packet, &tcp, sizeof(tcp));
		field = offsetof(struct tcphdr, check);
	} else {
		packet_push(packet, &udp, sizeof(udp));
	}
	store_checksum(packet->data + field, sum_with_pseudo_header(packet, &ip));
}

void push_icmp(struct packet *packet, const struct ip_fields *ip, uint8_t type, uint8_t code,
	       uint32_t rest)
{
	struct icmphdr icmp = { .type = type, .code = code, .un.gateway = htonl(rest) };

	packet_push(packet, &icmp, sizeof(icmp));
	store_checksum(packet->data + offsetof(struct icmphdr, checksum),
		       ip_is_v4(&ip->source) ? sum(packet->data, packet->length) :
					       sum_with_pseudo_header(packet, ip));
}

static void push_ipv4(struct packet *packet, const struct ip_fields *ip)
{
	size_t size = sizeof(struct iphdr) + ip->option_bytes;
	struct iphdr header = { .version = 4,
				.ihl = size / 4,
				.tos = ip->tos,
				.tot_len = htons(size + packet->length),
				.id = htons(ip->id),
				.frag_off = htons(ip->fragment),
				.ttl = TTL,
				.protocol = ip->protocol,
				.saddr = ip->source.word[3],
				.daddr = ip->destination.word[3] };
	uint8_t options[MAX_IPOPTLEN];

	memset(options, IPOPT_NOP, sizeof(options));
	packet_push(packet, options, ip->option_bytes);
	packet_push(packet, &header, sizeof(header));
	store_checksum(packet->data + offsetof(struct iphdr, check), sum(packet->data, size));
}

static void push_ipv6(struct packet *packet, const struct ip_fields *ip)
{
	struct ip6_hdr header = { .ip6_flow = htonl(6 << 28 | ip->tos << 20 | ip->label),
				  .ip6_plen = htons(packet->length),
				  .ip6_nxt = ip->protocol,
				  .ip6_hlim = TTL };

	memcpy(&header.ip6_src, &ip->source, sizeof(header.ip6_src));
	memcpy(&header.ip6_dst, &ip->destination, sizeof(header.ip6_dst));
	packet_push(packet, &header, sizeof(header));
}

void push_ip(struct packet *packet, const struct ip_fields *ip)
{
	if (ip_is_v4(&ip->source))
		push_ipv4(packet, ip);
	else
		push_ipv6(packet, ip);
}

static void push_short(struct packet *packet, uint16_t value)
{
	packet_push(packet, &(uint16_t){ htons(value) }, sizeof(value));
}

void push_link(struct packet *packet, const struct link_fields *link)
{
	push_short(packet, packet->data[0] >> 4 >= 6 ? ETH_P_IPV6 : ETH_P_IP);
	for (int i = MAX_TAGS - 1; i >= 0; i--) {
		if (link->tags[i].type) {
			push_short(packet, link->tags[i].id);
			push_short(packet, link->tags[i].type);
		}
	}
	packet_push(packet, &link->source, ETH_ALEN);
	packet_push(packet, &link->destination, ETH_ALEN);
}

void push_extension(struct packet *packet, struct ip_fields *ip, uint8_t type, size_t size)
{
	/* AH alone counts its length in 4-byte units. Zeros are Pad1 options. */
	uint8_t header[2048] = { ip->protocol, type == IPPROTO_AH ? size / 4 - 2 : size / 8 - 1 };

	assert(size <= sizeof(header));
	packet_push(packet, header, size);
	ip->protocol = type;
}

void packet_fragment(struct packet *packet, struct ip_fields ip, uint32_t id, size_t offset,
		     size_t length)
{
	bool more = offset + length < packet->length;
	struct ip6_frag header = { .ip6f_nxt = ip.protocol,
				   .ip6f_offlg = htons(offset | more),
				   .ip6f_ident = htonl(id) };

	packet_pull(packet, offset);
	packet->length = MIN(packet->length, length);
	if (ip_is_v4(&ip.source)) {
		ip.id = id;
		ip.fragment = offset / 8 | (more ? IP_MF : 0);
	} else {
		packet_push(packet, &header, sizeof(header));
		ip.protocol = IPPROTO_FRAGMENT;
	}
	push_ip(packet, &ip);
}

void packet_plain(struct packet *packet, const struct flow *flow, uint8_t tcp_flags,
		  uint32_t sequence, size_t payload)
{
	struct ip_fields ip = flow_ip_fields(flow);

	packet_fill(packet, payload);
	push_transport(packet, flow, tcp_flags, sequence);
	push_ip(packet, &ip);
}

void packet_too_big(struct packet *packet, const struct flow *flow, const struct slotlb_ip *router,
		    size_t quoted)
{
	struct flow reply = flow_reversed(flow);
	struct ip_fields ip = { .source = *router,
				.destination = flow->destination,
				.protocol = icmp_protocol(router) };

	packet_plain(packet, &reply, TH_ACK, 1, 1400);
	packet->length = ip_header_size(router) + quoted;
	if (ip_is_v4(router))
		push_icmp(packet, &ip, ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, 1280);
	else
		push_icmp(packet, &ip, ICMP6_PACKET_TOO_BIG, 0, 1280);
	push_ip(packet, &ip);
}

void packet_echo(struct packet *packet, const struct flow *flow, bool reply, size_t payload)
{
	static const uint8_t types[2][2] = { { ICMP6_ECHO_REQUEST, ICMP6_ECHO_REPLY },
					     { ICMP_ECHO, ICMP_ECHOREPLY } };
	struct flow directed = reply ? flow_reversed(flow) : *flow;
	struct ip_fields ip = flow_ip_fields(&directed);

	ip.protocol = icmp_protocol(&ip.source);
	packet_fill(packet, payload);
	push_icmp(packet, &ip, types[ip_is_v4(&ip.source)][reply], 0, 0x12340001);
	push_ip(packet, &ip);
}
