// SPDX-License-Identifier: GPL-2.0
/*
 * Drains while the table of flow records is full, or about to be.
 *
 * suite: slow
 */
#include "lib/feeder.h"
#include "lib/harness.h"
#include "lib/test_service.h"

enum { OLD = FIRST_BACKEND, NEW };
/* `flow-records: 1000` allocates one block, of 4,096 cells. */
enum { SMALL_TABLE = 4096, FLOOD = 5 * SMALL_TABLE, FLOOD_CLIENT = 100000, CONNECTIONS = 300 };
enum { REUSE_DELAY_US = 3300000 };

#define CONTROLLER_LOG "/run/controller.log"

MODES_FIXTURE(full_table);

static struct test_service start_drain(const FIXTURE_VARIANT(full_table) * variant,
				       unsigned int number, const char *options)
{
	AUTOFREE char *all_options = xasprintf("--forward %s %s", variant->mode, options);
	struct test_service service =
		test_service_add(number, variant->ipv6, "80/tcp 80/udp", all_options);

	test_service_edit(&service, "add", OLD, "");
	send_flow_packet(test_service_get_flow(&service, 0, 1), TH_ACK, 1);
	test_service_edit(&service, "add", NEW, "");
	test_service_edit(&service, "drain", OLD, "");
	return service;
}

/* @flags is a sequence of TCP flags that ends at 0, or NULL for one UDP datagram. */
static uint32_t count_flows_to(unsigned int host, const struct test_service *service,
			       uint32_t first_client, uint32_t flow_count, const uint8_t *flags)
{
	struct flow flow = test_service_get_flow(service, 0, 40000);
	uint32_t count = 0, network = ntohl(flow.source.word[3]);

	flow.protocol = flags ? IPPROTO_TCP : IPPROTO_UDP;
	for (uint32_t client = first_client; client < first_client + flow_count; client++) {
		bool all_arrived;

		flow.source.word[3] = htonl(network + client);
		all_arrived = send_flow_packet(flow, flags ? flags[0] : 0, client) == host;
		for (int i = 1; flags && flags[i]; i++)
			all_arrived &= send_flow_packet(flow, flags[i], client + 1) == host;
		count += all_arrived;
	}
	return count;
}

static const uint8_t ack_only[] = { TH_ACK, 0 }, syn_only[] = { TH_SYN, 0 };
static const uint8_t handshake[] = { TH_SYN, TH_ACK, 0 };
static const uint8_t whole_connection[] = { TH_SYN, TH_ACK, TH_FIN | TH_ACK, 0 };

static bool has_pause_warning(void)
{
	AUTOFREE char *status = ctl_output("status");

	return strstr(status, "service s0: moves are paused");
}

static bool wait_for_log(const char *text)
{
	AUTOFREE char *found = shell("for i in $(seq 400); do grep -qs '%s' " CONTROLLER_LOG
				     " && echo found && break; sleep 0.05; done",
				     text);

	return *found;
}

/* Returns its process id. */
static pid_t start_controller(void)
{
	AUTOFREE char *pid =
		shell(BUILD_DIR "/slotctl -d eth0 run >" CONTROLLER_LOG " 2>&1 & echo $!");

	wait_for_log("running on");
	return strtol(pid, NULL, 10);
}

TEST_F(full_table, base_that_is_down_gets_no_new_connection)
{
	struct test_service service;

	ctl("set --flow-records 1000");
	service = start_drain(variant, 0, "");
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 0, CONNECTIONS, handshake));
	EXPECT_FALSE(has_pause_warning());
	EXPECT_LT(count_flows_to(NEW, &service, FLOOD_CLIENT, FLOOD, handshake), SMALL_TABLE);
	EXPECT_TRUE(has_pause_warning());

	test_service_set_reachable(&service, OLD, false);
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 1000, CONNECTIONS, handshake));
	EXPECT_GT(rig_counter("base_abandoned"), CONNECTIONS / 2);

	/* Those connections have no record, and stay when the backend returns. */
	test_service_set_reachable(&service, OLD, true);
	test_service_edit(&service, "undrain", OLD, "");
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 0, CONNECTIONS, ack_only));
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 1000, CONNECTIONS, ack_only));
}

TEST_F(full_table, stray_acks_leave_the_whole_table_to_new_flows)
{
	struct test_service service;

	ctl("set --flow-records 1000");
	service = start_drain(variant, 0, "");
	EXPECT_EQ(FLOOD, count_flows_to(OLD, &service, FLOOD_CLIENT, FLOOD, ack_only));
	EXPECT_EQ(CONNECTIONS, count_flows_to(OLD, &service, 0, CONNECTIONS, NULL));
	EXPECT_EQ(2000, count_flows_to(NEW, &service, 0, 2000, handshake));
	EXPECT_EQ(0, rig_counter("move_paused"));
	EXPECT_FALSE(has_pause_warning());
	EXPECT_EQ(FLOOD, count_flows_to(OLD, &service, FLOOD_CLIENT, FLOOD, ack_only));
	EXPECT_EQ(2000, count_flows_to(NEW, &service, 0, 2000, ack_only));
}

/* The old connections are seen 3.5 s after the drain, and again just past the first deadline. */
TEST_F(full_table, connection_that_lost_its_record_outlives_the_first_deadline)
{
	struct test_service service;
	int64_t start_ms;

	ctl("set --flow-records 1000");
	service = start_drain(variant, 0, "--idle-timeout 8s");
	start_ms = monotonic_ms();
	usleep(3500000);
	EXPECT_EQ(3000, count_flows_to(OLD, &service, FLOOD_CLIENT, 3000, ack_only));
	count_flows_to(NEW, &service, 0, 3000, handshake);
	EXPECT_GT(rig_counter("move_extended"), 1000);
	usleep(1000 * MAX(0, start_ms + 8800 - monotonic_ms()));
	EXPECT_EQ(3000, count_flows_to(OLD, &service, FLOOD_CLIENT, 3000, ack_only));
}

TEST_F(full_table, udp_flows_of_another_service_do_not_pause_a_drain)
{
	struct test_service service, other;

	ctl("set --flow-records 1000");
	other = start_drain(variant, 1, "");
	count_flows_to(OLD, &other, FLOOD_CLIENT, FLOOD, NULL);
	service = start_drain(variant, 0, "");
	EXPECT_EQ(1500, count_flows_to(NEW, &service, 0, 1500, handshake));
	EXPECT_FALSE(has_pause_warning());
}

/* None of the other service's records can be evicted. */
TEST_F(full_table, connections_of_another_service_leave_a_share)
{
	struct test_service service, other;

	ctl("set --flow-records 1000");
	other = start_drain(variant, 1, "");
	service = start_drain(variant, 0, "");
	EXPECT_EQ(SMALL_TABLE * 3 / 4, count_flows_to(NEW, &other, FLOOD_CLIENT, FLOOD, handshake));
	EXPECT_EQ(200, count_flows_to(NEW, &service, 0, 200, handshake));
	EXPECT_FALSE(has_pause_warning());
}

TEST_F(full_table, connections_of_the_only_service_leave_a_share_for_the_next)
{
	struct test_service service, other;

	ctl("set --flow-records 1000");
	other = start_drain(variant, 1, "");
	EXPECT_EQ(SMALL_TABLE * 7 / 8, count_flows_to(NEW, &other, FLOOD_CLIENT, FLOOD, handshake));
	service = start_drain(variant, 0, "");
	EXPECT_EQ(SMALL_TABLE / 8, count_flows_to(NEW, &service, 0, FLOOD, handshake));
}

TEST_F(full_table, silent_transient_records_are_reused_and_open_ones_are_not)
{
	struct test_service service;

	ctl("set --flow-records 1000");
	service = start_drain(variant, 0, "");
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 0, CONNECTIONS, handshake));
	count_flows_to(NEW, &service, FLOOD_CLIENT, SMALL_TABLE / 2, syn_only);
	count_flows_to(NEW, &service, 2 * FLOOD_CLIENT, FLOOD, whole_connection);
	EXPECT_GT(rig_counter("move_paused"), 0);
	usleep(REUSE_DELAY_US);
	EXPECT_EQ(2000, count_flows_to(NEW, &service, 1000, 2000, handshake));
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 0, CONNECTIONS, ack_only));
}

TEST_F(full_table, stray_acks_do_not_evict_a_half_closed_connection)
{
	struct test_service service;

	ctl("set --flow-records 1000");
	service = start_drain(variant, 0, "");
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 0, CONNECTIONS, whole_connection));
	usleep(REUSE_DELAY_US);
	count_flows_to(OLD, &service, FLOOD_CLIENT, FLOOD, ack_only);
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 0, CONNECTIONS, ack_only));
}

TEST_F(full_table, controller_logs_a_pause_and_keeps_an_explicit_size)
{
	struct test_service service;
	pid_t controller;

	ctl("set --flow-records 1000");
	service = start_drain(variant, 0, "");
	controller = start_controller();
	count_flows_to(NEW, &service, FLOOD_CLIENT, FLOOD, handshake);
	EXPECT_TRUE(wait_for_log("warning: s0: moves are paused"));
	EXPECT_EQ(3088, query_number("show", ".records.allocated"));
	kill(controller, SIGTERM);
}

/* Each connection is a SYN and a FIN, in batches of a tenth of a second, and never faster. */
static void send_short_connections(uint32_t rate, int seconds)
{
	struct traffic traffic = { .kind = "syn", .flows = UINT32_MAX, .services = 1 };
	struct feeder *syns = feeder_open(rig_program(), &traffic), *fins;
	int64_t start_ms = monotonic_ms();

	traffic.kind = "fin";
	fins = feeder_open(rig_program(), &traffic);
	for (int batch = 0; batch < 10 * seconds; batch++) {
		usleep(1000 * MAX(0, start_ms + 100 * batch - monotonic_ms()));
		start_ms = MAX(start_ms, monotonic_ms() - 100 * batch);
		feeder_flood(syns, rate / 10);
		feeder_flood(fins, rate / 10);
	}
	feeder_close(syns);
	feeder_close(fins);
}

static const FIXTURE_VARIANT(full_table) default_variant = { "l2", false };

TEST_SLOW(two_hundred_thousand_connections_a_second_do_not_pause_a_drain, 300)
{
	rig_up(ETH_DATA_LEN);
	start_drain(&default_variant, 0, "");
	start_drain(&default_variant, 1, "");
	send_short_connections(200000, 15);
	EXPECT_EQ(0, rig_counter("move_paused"));
	EXPECT_EQ(1, query_number("show", ".services[0].backends[0].packets"));
	EXPECT_EQ(2 * 200000 * 15, query_number("show", ".services[0].backends[1].packets"));
}

TEST_SLOW(controller_grows_the_table_unless_its_size_is_set, 300)
{
	struct test_service service;
	pid_t controller;

	rig_up(ETH_DATA_LEN);
	ctl("set --flow-records 1000000");
	service = start_drain(&default_variant, 0, "");
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 0, CONNECTIONS, handshake));
	controller = start_controller();
	send_short_connections(200000, 6);
	EXPECT_LT(query_number("show", ".records.allocated"), 1010000);

	ctl("set --flow-records ''");
	EXPECT_TRUE(wait_for_log("flow records has grown"));
	EXPECT_GE(query_number("show", ".records.allocated"), 4000000);
	EXPECT_GE(query_number("show", ".records.limit"), 4000000);
	EXPECT_EQ(CONNECTIONS, count_flows_to(NEW, &service, 0, CONNECTIONS, ack_only));
	send_short_connections(1000000, 1);
	EXPECT_EQ(0, rig_counter("move_paused"));
	kill(controller, SIGTERM);
}

TEST_HARNESS_MAIN
