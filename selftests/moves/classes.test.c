// SPDX-License-Identifier: GPL-2.0
/*
 * What a moving slot does for retransmitted SYNs, TCP, UDP and clients with affinity.
 *
 * suite: slow
 */
#include "lib/harness.h"
#include "lib/test_service.h"

enum { OLD = FIRST_BACKEND, NEW, FLOW_COUNT = 200, MINUTE_MS = 60000 };
/* A deadline is half a second after its timeout, and the program's clock rounds up. */
enum { DEADLINE_SLACK_MS = 800 };

MODES_FIXTURE(move);

static struct test_service service;

/* Every slot is on OLD, and NEW is drained, so that swap_backends() moves them all. */
static void create_service(const FIXTURE_VARIANT(move) * variant, const char *ports,
			   const char *options)
{
	AUTOFREE char *all_options = xasprintf("--forward %s %s", variant->mode, options);

	service = test_service_add(0, variant->ipv6, ports, all_options);
	test_service_edit(&service, "add", OLD, "");
}

static void swap_backends(void)
{
	test_service_edit(&service, "add", NEW, "");
	test_service_edit(&service, "drain", OLD, "");
}

/* Sends a packet from each of FLOW_COUNT clients. Returns how many of them went to @host. */
static int count_packets_to(unsigned int host, uint32_t first_client, uint16_t port,
			    uint8_t protocol, uint8_t tcp_flags)
{
	int count = 0;

	for (uint32_t client = first_client; client < first_client + FLOW_COUNT; client++) {
		struct flow flow = test_service_get_flow(&service, client, 40000);

		flow.destination_port = port;
		flow.protocol = protocol;
		count += send_flow_packet(flow, tcp_flags, client) == host;
	}
	return count;
}

#define EXPECT_TCP(host, first_client, port, flags) \
	EXPECT_EQ(FLOW_COUNT, count_packets_to(host, first_client, port, IPPROTO_TCP, flags))
#define EXPECT_UDP(host, first_client, port) \
	EXPECT_EQ(FLOW_COUNT, count_packets_to(host, first_client, port, IPPROTO_UDP, 0))

static int64_t get_drain_time_ms(void)
{
	return query_number("show s0", ".services[0].backends[0].drained_in_ms // 0");
}

TEST_F(move, syn_retransmitted_after_a_drain_reaches_the_first_backend)
{
	create_service(variant, "80/tcp", "");
	EXPECT_TCP(OLD, 0, 80, TH_SYN);
	swap_backends();
	EXPECT_TCP(OLD, 0, 80, TH_SYN);
	EXPECT_TCP(OLD, 0, 80, TH_SYN);
	EXPECT_TCP(OLD, 0, 80, TH_ACK);
	EXPECT_EQ(NEW, send_flow_packet(test_service_get_flow(&service, 1, 40000), TH_SYN, 12345));
}

TEST_F(move, syn_retransmitted_after_a_failure_reaches_the_owner)
{
	create_service(variant, "80/tcp", "");
	EXPECT_TCP(OLD, 0, 80, TH_SYN);
	swap_backends();
	EXPECT_TCP(NEW, 1000, 80, TH_SYN);
	test_service_edit(&service, "add", NEW + 1, "");
	test_service_set_reachable(&service, OLD, false);
	test_service_set_reachable(&service, NEW, false);
	EXPECT_TCP(NEW + 1, 0, 80, TH_SYN);
	EXPECT_TCP(NEW + 1, 1000, 80, TH_SYN);
}

TEST_F(move, silent_and_half_closed_connections_last_past_the_keep_alive_time)
{
	create_service(variant, "80/tcp", "");
	EXPECT_TCP(OLD, 0, 80, TH_ACK);
	swap_backends();
	EXPECT_GE(get_drain_time_ms(), 134 * MINUTE_MS);
	EXPECT_LE(get_drain_time_ms(), 136 * MINUTE_MS);
	EXPECT_TCP(NEW, 1000, 80, TH_SYN);
	EXPECT_TCP(NEW, 1000, 80, TH_FIN | TH_ACK);
	EXPECT_TCP(OLD, 0, 80, TH_ACK);
	EXPECT_EQ(FLOW_COUNT, query_number("flows", "map(select(.state == \"closed\")) | length"));
	EXPECT_GE(query_number("flows", "map(.expires_in_ms) | min"), 134 * MINUTE_MS);
}

TEST_F(move, udp_reaches_the_owner_at_its_own_deadline)
{
	create_service(variant, "80/tcp 80/udp", "--udp-idle-timeout 2s");
	EXPECT_UDP(OLD, 0, 80);
	swap_backends();
	EXPECT_UDP(OLD, 0, 80);
	usleep(1000 * (2000 + DEADLINE_SLACK_MS));
	EXPECT_UDP(NEW, 1000, 80);
	EXPECT_TCP(OLD, 1000, 80, TH_ACK);
}

TEST_F(move, udp_deadline_defaults_to_30_seconds_and_follows_idle_timeout)
{
	const char *client = variant->ipv6 ? "[2001:db8:c::1]:1,[2001:db8:100::1]:80/udp" :
					     "100.64.0.1:1,198.51.100.1:80/udp";
	AUTOFREE char *line =
		xasprintf("locate --explain s0 '%s' | sed -n 's/.*for another //p'", client);
	AUTOFREE char *by_default = NULL, *explicit = NULL;

	create_service(variant, "80/tcp 80/udp", "");
	EXPECT_UDP(OLD, 0, 80);
	swap_backends();
	by_default = ctl_output("%s", line);
	EXPECT_GE(strtol(by_default, NULL, 10), 20);
	EXPECT_LE(strtol(by_default, NULL, 10), 31);
	EXPECT_STREQ("s\n", by_default + 2);

	ctl("service set s0 --idle-timeout 3h");
	test_service_edit(&service, "undrain", OLD, "");
	test_service_edit(&service, "drain", NEW, "");
	test_service_edit(&service, "undrain", NEW, "");
	test_service_edit(&service, "drain", OLD, "");
	explicit = ctl_output("%s", line);
	EXPECT_TRUE(!strncmp(explicit, "3h", 2) || !strncmp(explicit, "2h59m", 5));
}

TEST_F(move, dns_and_ntp_move_at_once_while_other_ports_stay)
{
	create_service(variant, "53/tcp 53/udp 123/udp 443/udp", "");
	EXPECT_UDP(OLD, 0, 53);
	swap_backends();
	EXPECT_UDP(NEW, 0, 53);
	EXPECT_UDP(NEW, 0, 123);
	EXPECT_EQ(0, query_number("flows", "length"));
	EXPECT_UDP(OLD, 0, 443);
	EXPECT_TCP(OLD, 0, 53, TH_ACK);
}

TEST_F(move, dns_drain_ends_at_once_under_load)
{
	create_service(variant, "53/udp", "--hash source");
	EXPECT_UDP(OLD, 0, 53);
	swap_backends();
	EXPECT_UDP(NEW, 0, 53);
	test_service_edit(&service, "drain", OLD, "--wait --timeout 0");
}

TEST_F(move, dns_is_tracked_with_an_explicit_timeout)
{
	create_service(variant, "53/udp", "--udp-idle-timeout 30s");
	EXPECT_UDP(OLD, 0, 53);
	swap_backends();
	EXPECT_UDP(OLD, 0, 53);
}

TEST_F(move, client_keeps_its_backend_for_new_flows_by_default)
{
	create_service(variant, "80/tcp 443/tcp 443/udp", "--hash source");
	EXPECT_TCP(OLD, 0, 80, TH_SYN);
	swap_backends();
	EXPECT_TCP(OLD, 0, 443, TH_SYN);
	EXPECT_UDP(OLD, 0, 443);
	EXPECT_EQ(FLOW_COUNT, query_number("flows", "map(select(.state == \"affinity\" and "
						    ".expires_in_ms > 280000 and "
						    ".expires_in_ms < 310000)) | length"));
}

TEST_F(move, client_moves_after_its_affinity_timeout_and_its_connections_stay)
{
	create_service(variant, "80/tcp 443/tcp 443/udp", "--hash source --affinity-timeout 2s");
	EXPECT_TCP(OLD, 0, 80, TH_SYN);
	EXPECT_TCP(OLD, 1000, 80, TH_SYN);
	swap_backends();
	for (int64_t end_ms = monotonic_ms() + 2000 + DEADLINE_SLACK_MS; monotonic_ms() < end_ms;) {
		EXPECT_TCP(OLD, 1000, 80, TH_ACK);
		usleep(100000);
	}
	EXPECT_TCP(OLD, 1000, 443, TH_SYN);

	EXPECT_TCP(NEW, 0, 443, TH_SYN);
	EXPECT_TCP(OLD, 0, 80, TH_ACK);
	EXPECT_UDP(NEW, 0, 443);

	/* A new client's TCP follows its UDP, which cannot be told from an old flow. */
	EXPECT_UDP(OLD, 2000, 443);
	EXPECT_TCP(OLD, 2000, 80, TH_SYN);
}

TEST_F(move, client_leaves_a_backend_that_is_down_and_does_not_return)
{
	create_service(variant, "80/tcp 443/tcp 443/udp", "--hash source");
	EXPECT_TCP(OLD, 0, 80, TH_SYN);
	swap_backends();
	EXPECT_TCP(OLD, 0, 80, TH_ACK);
	test_service_set_reachable(&service, OLD, false);
	EXPECT_TCP(OLD, 0, 80, TH_ACK);
	EXPECT_TCP(NEW, 0, 443, TH_SYN);
	test_service_set_reachable(&service, OLD, true);
	EXPECT_UDP(NEW, 0, 443);
}

TEST_F(move, affinity_timeout_of_zero_sends_new_connections_to_the_owner)
{
	create_service(variant, "80/tcp 443/tcp", "--hash source --affinity-timeout 0");
	EXPECT_TCP(OLD, 0, 80, TH_SYN);
	swap_backends();
	EXPECT_TCP(NEW, 0, 443, TH_SYN);
	EXPECT_TCP(OLD, 0, 80, TH_ACK);
}

TEST_HARNESS_MAIN
