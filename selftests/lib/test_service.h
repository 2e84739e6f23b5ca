/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A service on the director of rig.h, and the packets of its clients. All of it exits on failure.
 */
#ifndef SLOTLB_SELFTESTS_TEST_SERVICE_H
#define SLOTLB_SELFTESTS_TEST_SERVICE_H

#include "rig.h"

struct test_service {
	char name[16];
	struct slotlb_ip address;
	bool ipv6;
};

/*
 * Adds service @number with no backends, on 198.51.100.1 or 2001:db8:100::1 plus @number. @ports is
 * a list such as "80/tcp 53/udp", and @options go to `service add`.
 */
struct test_service test_service_add(unsigned int number, bool ipv6, const char *ports,
				     const char *options);
/* Runs `slotctl COMMAND SERVICE BACKEND OPTIONS` for backend @host. */
void test_service_edit(const struct test_service *service, const char *command, unsigned int host,
		       const char *options);
/* Removes or restores the route to backend @host, and has the service's table follow. */
void test_service_set_reachable(const struct test_service *service, unsigned int host,
				bool is_reachable);

/* A TCP flow to port 80, from port @port of client number @client. */
struct flow test_service_get_flow(const struct test_service *service, uint32_t client,
				  uint16_t port);
/* Returns the host that a packet of @flow went to, or 0. @tcp_flags are ignored for UDP. */
unsigned int send_flow_packet(struct flow flow, uint8_t tcp_flags, uint32_t sequence);

/* Returns the number that the jq @filter extracts from `slotctl --json COMMAND`. */
int64_t query_number(const char *command, const char *filter);

/* Declares a fixture whose tests run in each forwarding mode and family, on a new director. */
#define MODES_FIXTURE(fixture)                               \
	FIXTURE(fixture){};                                  \
	FIXTURE_VARIANT(fixture)                             \
	{                                                    \
		const char *mode;                            \
		bool ipv6;                                   \
	};                                                   \
	FIXTURE_SETUP(fixture)                               \
	{                                                    \
		rig_up(ETH_DATA_LEN);                        \
	}                                                    \
	FIXTURE_TEARDOWN(fixture)                            \
	{                                                    \
	}                                                    \
	FIXTURE_VARIANT_ADD(fixture, l2_4){ "l2", false };   \
	FIXTURE_VARIANT_ADD(fixture, ipip6){ "ipip", true }; \
	FIXTURE_VARIANT_ADD(fixture, gue4){ "gue", false };  \
	FIXTURE_VARIANT_ADD(fixture, l2_6)                   \
	{                                                    \
		"l2", true                                   \
	}

#endif
