/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A director for C tests, which drive it through slotctl and BPF_PROG_TEST_RUN. The process moves
 * into namespaces of its own, with veth pairs that lead nowhere. Everything here exits on failure.
 *
 * Network N is 198.18.N.0/24 and 2001:db8:N::/64. The director is host 1 in each, and hosts 11
 * and up are permanent neighbours.
 */
#ifndef SLOTLB_SELFTESTS_RIG_H
#define SLOTLB_SELFTESTS_RIG_H

#include <jansson.h>
#include <linux/bpf.h>
#include "packet.h"

enum network {
	NETWORK_OWN,	/* eth0, which runs the program */
	NETWORK_SECOND, /* eth1, with an MTU of 1500 */
	NETWORK_VLAN,	/* 802.1Q tag 30 on eth0; only after rig_add_vlans() */
	NETWORK_QINQ,	/* 802.1ad tag 40, then 802.1Q tag 50 */
};

enum { DIRECTOR = 1, ROUTER = 2, FIRST_BACKEND = 11, LAST_BACKEND = 40 };

/* @mtu is eth0's. */
void rig_up(unsigned int mtu);
void rig_add_vlans(void);
unsigned int rig_mtu(enum network network);

struct slotlb_ip rig_address(enum network network, unsigned int host, bool ipv6);
/* The Ethernet header of a frame from the director to @host. */
struct link_fields rig_link_to(enum network network, unsigned int host);
/* That of a frame from the clients' router to the director. */
struct link_fields rig_link_in(void);
/* The host that a frame is addressed to. */
unsigned int rig_host_of(const struct packet *frame);

/* These run a command line, to which ctl() adds `slotctl -d eth0`. The caller frees the output. */
char *shell(const char *format, ...) PRINTF(1, 2);
#define ctl_output(...) shell(BUILD_DIR "/slotctl -d eth0 " __VA_ARGS__)
#define ctl(...) free(ctl_output(__VA_ARGS__))
/* Applies a list of services, and releases it. */
void ctl_apply(json_t *services, const char *options);
/* `show --json`, of one service or of "". */
json_t *ctl_show(const char *service);
/* A counter of the device, from the result of ctl_show(). */
uint64_t shown_counter(const json_t *shown, const char *name);
uint64_t rig_counter(const char *name);

int rig_program(void);
enum xdp_action rig_run(const struct packet *frame, struct packet *output);
/* Sends an IP packet from the router, and returns the host that it went to, or 0. */
unsigned int rig_send(const struct packet *packet);

#endif
