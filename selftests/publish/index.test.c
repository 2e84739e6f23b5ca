// SPDX-License-Identifier: GPL-2.0
/* From a destination to its service, for many sets of listeners and while the set changes. */
#include <pthread.h>
#include <stdatomic.h>
#include "lib/harness.h"
#include "lib/rig.h"

enum { HOSTS = LAST_BACKEND - FIRST_BACKEND + 1, ADDRESSES = 24, PORTS = 12 };

/* The listeners are few bits apart, which is what is hard on a hash. */
static const uint16_t ports[PORTS] = { 0, 1, 53, 80, 81, 256, 443, 0x5000, 8080, 32768, 65535, 22 };

/* The host that serves each listener, or 0. The last port never has one of its own. */
static unsigned int hosts[ADDRESSES][2][PORTS];

static struct flow flow_to(int address, int udp, int port)
{
	struct flow flow = {
		.source = ip_of(address % 2 ? "2001:db8:c::1" : "203.0.113.1"),
		.destination = ip_of(address % 2 ? "2001:db8:100::1" : "198.51.100.1"),
		.source_port = 40000,
		.destination_port = ports[port],
		.protocol = udp ? IPPROTO_UDP : IPPROTO_TCP,
	};

	flow.destination.byte[15 - address / 2 % 3] ^= 16 << address / 6;
	return flow;
}

static unsigned int send_to(const struct flow *flow)
{
	struct packet packet;

	packet_plain(&packet, flow, TH_ACK, 1, 0);
	return rig_send(&packet);
}

static json_t *describe(const char *name, json_t *listeners, unsigned int host)
{
	struct slotlb_ip backend = rig_address(NETWORK_OWN, host, false);

	return json_pack("{ss so si s[{ss}]}", "name", name, "listen", listeners, "slots", 16,
			 "backends", "address", ip_text(&backend).s);
}

static void apply_random_listeners(unsigned int count)
{
	json_t *listeners[HOSTS] = {}, *services = json_array();

	memset(hosts, 0, sizeof(hosts));
	while (count--) {
		int address = random_below(MIN(ADDRESSES, count / 2 + 1)), udp = random_below(2);
		int port = random_below(PORTS - 1), host = random_below(HOSTS);
		struct flow flow = flow_to(address, udp, port);
		struct listener listener = { flow.destination, ports[port], flow.protocol };

		if (hosts[address][udp][port])
			continue;
		hosts[address][udp][port] = FIRST_BACKEND + host;
		listeners[host] = listeners[host] ?: json_array();
		json_array_append_new(listeners[host], json_string(listener_text(&listener).s));
	}
	for (int host = 0; host < HOSTS; host++) {
		AUTOFREE char *name = xasprintf("s%d", host);

		if (listeners[host])
			json_array_append_new(
				services, describe(name, listeners[host], FIRST_BACKEND + host));
	}
	ctl_apply(services, "--prune");
}

TEST_SLOW(each_listener_reaches_its_own_service, 200)
{
	random_start(1);
	rig_up(ETH_DATA_LEN);
	for (unsigned int round = 1; round <= 30; round++) {
		apply_random_listeners(round * round / 2 + 1);
		for (int i = 0; i < ADDRESSES * 2 * PORTS; i++) {
			int address = i % ADDRESSES, udp = i / ADDRESSES % 2,
			    port = i / ADDRESSES / 2;
			struct flow flow = flow_to(address, udp, port);

			ASSERT_EQ(hosts[address][udp][port] ?: hosts[address][udp][0],
				  send_to(&flow));
		}
	}
}

static atomic_bool done;

/* Port 80 stays on host 11. Ports 81 and 443 come and go, on hosts 12 and 13. */
static void *count_strays(void *count)
{
	const struct flow flows[] = { flow_to(0, 0, 3), flow_to(0, 0, 4), flow_to(0, 0, 6) };

	for (unsigned int i = 0; !done; i = (i + 1) % ARRAY_SIZE(flows)) {
		unsigned int host = send_to(&flows[i]);

		*(unsigned int *)count += host != FIRST_BACKEND + i && (host || !i);
	}
	return NULL;
}

static void apply_steady_and(int other)
{
	static const char *const listeners[] = { "198.51.100.17:81/tcp", "198.51.100.17:443/tcp" };

	ctl_apply(json_pack("[oo]",
			    describe("steady", json_string("198.51.100.17:80/tcp"), FIRST_BACKEND),
			    describe(other ? "b" : "a", json_string(listeners[other]),
				     FIRST_BACKEND + 1 + other)),
		  "--prune");
}

TEST_SLOW(a_service_never_gets_the_packets_of_one_that_it_replaces, 200)
{
	unsigned int strays = 0;
	pthread_t sender;

	rig_up(ETH_DATA_LEN);
	apply_steady_and(0);
	ASSERT_EQ(0, pthread_create(&sender, NULL, count_strays, &strays));
	for (int i = 1; i <= 100; i++)
		apply_steady_and(i % 2);
	done = true;
	pthread_join(sender, NULL);
	EXPECT_EQ(0, strays);
}

TEST_HARNESS_MAIN
