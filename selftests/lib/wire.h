/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A backend with the module, in a namespace whose only link is a TUN device. The test plays the
 * rest of the network: it writes what directors would send, and reads all that the backend sends.
 *
 *	director 192.0.2.1, next candidate 192.0.2.12  <->  wire  <->  backend 192.0.2.11
 *	and the same in 2001:db8::/64; services 198.51.100.1 and 2001:db8:100::1
 */
#ifndef SLOTLB_SELFTESTS_WIRE_H
#define SLOTLB_SELFTESTS_WIRE_H

#include "gue.h"
#include "packet.h"

enum { WIRE_PATIENCE_MS = 20000 };

/* One flow and its outer headers, which a test may alter. No other process has its ports. */
struct envelope {
	struct flow flow;
	struct ip_fields outer;
	struct slotlb_ip hops[SLOTLB_GUE_MAX_HOPS + 1]; /* the next candidate, then the backend */
	uint8_t hop_count, next_hop;
};

struct wire_backend {
	int netns_fd, tun_fd;
};

#define WIRE_VARIANTS(fixture)                                  \
	FIXTURE_VARIANT(fixture)                                \
	{                                                       \
		bool inner6, outer6;                            \
	};                                                      \
	FIXTURE_VARIANT_ADD(fixture, v4_in_v4){ false, false }; \
	FIXTURE_VARIANT_ADD(fixture, v6_in_v4){ true, false };  \
	FIXTURE_VARIANT_ADD(fixture, v4_in_v6){ false, true };  \
	FIXTURE_VARIANT_ADD(fixture, v6_in_v6)                  \
	{                                                       \
		true, true                                      \
	}

/* All of these exit if their own means fail. */
void wire_shell(const char *script);
void wire_sysctl(const char *path, const char *value);

/* Creates a backend in a new namespace, and selects it. Call it before the tests fork. */
struct wire_backend wire_open(void);
/* Moves the process to @backend's namespace. The other functions then use @backend. */
void wire_select_backend(struct wire_backend backend);
struct envelope envelope_new(bool inner6, bool outer6, uint8_t protocol);
/* Host number @n of the backend's link, in the outer family. */
struct slotlb_ip wire_host(const struct envelope *envelope, unsigned int n);
/* A socket on the flow's service port, listening if it is TCP. */
int wire_server(const struct envelope *envelope);

/* The GUE header, and then the UDP and outer IP headers, around a packet. */
void wire_push_gue(const struct envelope *envelope, struct packet *packet);
void wire_push_udp(const struct envelope *envelope, struct packet *packet);
void wire_push_outer(const struct envelope *envelope, struct packet *packet);

void wire_write(const struct packet *packet);
/* The same. Returns the names of the module's counters that the packet raised, joined by "+". */
const char *wire_inject(const struct packet *packet);
/* Likewise for a client's packet, in its envelope. */
const char *wire_send(const struct envelope *envelope, const struct packet *packet);

/* Reads what the backend has sent to @destination; waits if @wait is set. */
bool wire_read(const struct slotlb_ip *destination, struct packet *packet, bool wait);
/* Is there a redirect of @inner on the wire, right in every byte? */
bool wire_redirected(const struct envelope *envelope, const struct packet *inner);

#endif
