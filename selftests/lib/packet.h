/* SPDX-License-Identifier: GPL-2.0 */
/* Packets built from named fields, from the inside out. Numbers are in host order. */
#ifndef SLOTLB_SELFTESTS_PACKET_H
#define SLOTLB_SELFTESTS_PACKET_H

#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include "base/address.h"

enum { MAX_PACKET = 9600, MAX_TAGS = 2 };

struct packet {
	size_t length;
	uint8_t data[MAX_PACKET];
};

struct flow {
	struct slotlb_ip source, destination;
	uint16_t source_port, destination_port;
	uint8_t protocol;
};

struct ip_fields {
	struct slotlb_ip source, destination;
	uint8_t protocol, tos;
	uint16_t id, fragment; /* IPv4: IP_DF, IP_MF and the offset */
	uint8_t option_bytes;  /* IPv4 */
	uint32_t label;	       /* IPv6 */
};

struct mac {
	uint8_t byte[ETH_ALEN];
};

struct link_fields {
	struct mac source, destination;
	struct tag {
		uint16_t type, id;
	} tags[MAX_TAGS]; /* outermost first; type 0: none */
};

/* For literals: exits if @text is not an address. */
struct slotlb_ip ip_of(const char *text);

struct flow flow_reversed(const struct flow *flow);
/* The plain header of a flow's packets: DF is set. */
struct ip_fields flow_ip_fields(const struct flow *flow);
size_t ip_header_size(const struct slotlb_ip *ip);
uint8_t icmp_protocol(const struct slotlb_ip *ip);

/* Starts a packet with @length bytes that differ from their neighbours. */
void packet_fill(struct packet *packet, size_t length);
void packet_push(struct packet *packet, const void *header, size_t size);
void packet_pull(struct packet *packet, size_t size);
/* Appends Ethernet padding, which is not zero here so that it shows wherever it goes. */
void packet_pad(struct packet *packet, size_t length);

bool packet_equal(const struct packet *a, const struct packet *b);
/* Its start in hex, as a KTAP comment. */
void packet_print(const char *title, const struct packet *packet);
/* A big-endian number of up to 4 bytes. */
uint32_t read_number(const uint8_t *bytes, size_t size);

/* Each puts a header in front, with the right lengths and checksum. */
void push_transport(struct packet *packet, const struct flow *flow, uint8_t tcp_flags,
		    uint32_t sequence);
void push_icmp(struct packet *packet, const struct ip_fields *ip, uint8_t type, uint8_t code,
	       uint32_t rest);
void push_ip(struct packet *packet, const struct ip_fields *ip);
void push_link(struct packet *packet, const struct link_fields *link);

/* An IPv6 extension header, or AH, that precedes ip->protocol and takes its place there. */
void push_extension(struct packet *packet, struct ip_fields *ip, uint8_t type, size_t size);

/* Cuts a transport datagram down to one piece, and puts the IP headers of either family on it. */
void packet_fragment(struct packet *packet, struct ip_fields ip, uint32_t id, size_t offset,
		     size_t length);

/* A flow's IP packet with @payload bytes of data. */
void packet_plain(struct packet *packet, const struct flow *flow, uint8_t tcp_flags,
		  uint32_t sequence, size_t payload);

/* What @router sends when a reply of @flow is too big, quoting @quoted bytes past its IP header. */
void packet_too_big(struct packet *packet, const struct flow *flow, const struct slotlb_ip *router,
		    size_t quoted);

/* An echo request from the flow's source, or the reply to it. */
void packet_echo(struct packet *packet, const struct flow *flow, bool reply, size_t payload);

#endif
