// SPDX-License-Identifier: GPL-2.0
/* What is not forwarded: the host's own packets pass untouched, and bad ones drop by reason. */
#include "lib/harness.h"
#include "lib/scene.h"

enum { IPV4 = 1, IPV6 = 2, BOTH = IPV4 | IPV6, TCP = 1, UDP = 3, PAYLOAD = 40 };

static struct packet packet;

static uint8_t *transport(const struct flow *flow)
{
	return packet.data + ip_header_size(&flow->source);
}

static void set_length(const struct flow *flow, uint8_t length_after_header)
{
	if (ip_is_v4(&flow->source))
		packet.data[3] = sizeof(struct iphdr) + length_after_header;
	else
		packet.data[5] = length_after_header;
}

static void cut_in_the_payload(const struct flow *flow)
{
	packet.length--;
}

static void cut_in_the_transport_header(const struct flow *flow)
{
	packet.length = ip_header_size(&flow->source) + 6;
}

static void cut_in_the_ports(const struct flow *flow)
{
	packet.length = ip_header_size(&flow->source) + 3;
}

static void wrong_version(const struct flow *flow)
{
	packet.data[0] ^= 0x10;
}

static void short_ip_header(const struct flow *flow)
{
	packet.data[0] = 0x44;
}

static void length_below_the_ip_header(const struct flow *flow)
{
	packet.data[3] = 19;
}

static void length_below_the_transport_header(const struct flow *flow)
{
	set_length(flow, 7);
}

static void short_tcp_header(const struct flow *flow)
{
	transport(flow)[12] = 4 << 4;
}

static void tcp_header_past_the_packet(const struct flow *flow)
{
	transport(flow)[12] = 15 << 4;
	set_length(flow, 56);
}

static void short_udp_length(const struct flow *flow)
{
	transport(flow)[5] = 7;
}

static void long_udp_length(const struct flow *flow)
{
	transport(flow)[5]++;
}

static void endless_extensions(const struct flow *flow)
{
	struct ip_fields ip = flow_ip_fields(flow);

	packet_pull(&packet, ip_header_size(&flow->source));
	for (int i = 0; i < 9; i++)
		push_extension(&packet, &ip, IPPROTO_DSTOPTS, 8);
	push_ip(&packet, &ip);
}

static void extension_past_the_frame(const struct flow *flow)
{
	endless_extensions(flow);
	transport(flow)[1] = 200;
}

static void error_about_the_flow(const struct flow *flow)
{
	packet_too_big(&packet, flow, &flow->source, 8);
}

static void quote_without_ports(const struct flow *flow)
{
	packet_too_big(&packet, flow, &flow->source, 2);
}

static void piece(const struct flow *flow, uint32_t id, size_t offset)
{
	packet_pull(&packet, ip_header_size(&flow->source));
	packet_fragment(&packet, flow_ip_fields(flow), id, offset, 24);
}

static void first_fragment(const struct flow *flow)
{
	piece(flow, 1, 0);
}

static void fragment_before_its_first(const struct flow *flow)
{
	piece(flow, 2, 24);
}

static void ping(const struct flow *flow)
{
	packet_echo(&packet, flow, false, PAYLOAD);
}

static void unchanged(const struct flow *flow)
{
}

#define ROW(change, ...) { #change, change, __VA_ARGS__ }

static const struct row {
	const char *name;
	void (*change)(const struct flow *flow);
	unsigned int families, flow_number;
	const char *reason; /* NULL: nothing is wrong with it */
} rows[] = {
	ROW(cut_in_the_payload, BOTH, TCP, "truncated"),
	ROW(cut_in_the_payload, BOTH, UDP, "truncated"),
	ROW(cut_in_the_transport_header, BOTH, TCP, "truncated"),
	ROW(cut_in_the_transport_header, BOTH, UDP, "truncated"),
	ROW(cut_in_the_ports, BOTH, TCP, "truncated"),
	ROW(extension_past_the_frame, IPV6, TCP, "truncated"),
	ROW(wrong_version, BOTH, TCP, "bad_ip_header"),
	ROW(short_ip_header, IPV4, TCP, "bad_ip_header"),
	ROW(length_below_the_ip_header, IPV4, TCP, "bad_length"),
	ROW(length_below_the_transport_header, BOTH, TCP, "bad_length"),
	ROW(length_below_the_transport_header, BOTH, UDP, "bad_length"),
	ROW(short_tcp_header, BOTH, TCP, "bad_transport_header"),
	ROW(tcp_header_past_the_packet, BOTH, TCP, "bad_transport_header"),
	ROW(short_udp_length, BOTH, UDP, "bad_transport_header"),
	ROW(long_udp_length, BOTH, UDP, "bad_transport_header"),
	ROW(endless_extensions, IPV6, UDP, "too_many_headers"),
	ROW(quote_without_ports, BOTH, TCP, "bad_icmp"),
	ROW(fragment_before_its_first, BOTH, UDP, "fragment_unplaced"),
	ROW(unchanged, BOTH, TCP, NULL),
	ROW(unchanged, BOTH, UDP, NULL),
	ROW(first_fragment, BOTH, UDP, NULL),
	ROW(error_about_the_flow, BOTH, TCP, NULL),
	ROW(ping, BOTH, TCP, NULL),
};

/* Returns false if the row does not apply to the flow's family. */
static bool build(const struct row *row, const struct flow *flow)
{
	if (!(row->families & (ip_is_v4(&flow->source) ? IPV4 : IPV6)))
		return false;
	packet_plain(&packet, flow, TH_ACK, 1, PAYLOAD);
	row->change(flow);
	return true;
}

TEST(bad_packets_to_a_service_are_dropped_and_counted)
{
	for (const struct row *row = rows; row->reason; row++) {
		uint64_t count = rig_counter(row->reason);

		for (unsigned int i = 0; i < SCENES; i++) {
			struct scene scene = scene_number(i);
			struct flow flow = scene_flow(&scene, BY_FLOW, row->flow_number);

			if (!build(row, &flow))
				continue;
			ASSERT_TRUE(is_dropped(&packet)) TH_LOG("%s", row->name);
			count++;
		}
		EXPECT_EQ(count, rig_counter(row->reason)) TH_LOG("%s", row->name);
	}
}

static bool all_pass(const char *ipv4, const char *ipv6, uint16_t port)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		const struct row *row = &rows[i / 2];
		struct flow flow =
			scene_flow(&(struct scene){ .ipv6 = i % 2 }, 0, row->flow_number);

		flow.destination = ip_of(i % 2 ? ipv6 : ipv4);
		flow.destination_port = port;
		if (build(row, &flow) && !is_passed(&packet))
			return false;
	}
	return true;
}

TEST(anything_for_the_director_passes)
{
	EXPECT_TRUE(all_pass("198.18.1.1", "2001:db8:1::1", 80));
}

TEST(anything_for_a_stranger_passes)
{
	EXPECT_TRUE(all_pass("198.51.100.200", "2001:db8:100::200", 80));
}

TEST(a_service_on_the_own_address_leaves_the_host_the_rest)
{
	ctl("service add own4 198.18.0.1:80/udp && " BUILD_DIR "/slotctl add own4 198.18.0.11");
	ctl("service add own6 [2001:db8::1]:80/udp && " BUILD_DIR "/slotctl add own6 198.18.0.11");
	EXPECT_TRUE(all_pass("198.18.0.1", "2001:db8::1", 22));
}

enum { UNSERVED_KINDS = 7 };

/* Gives @packet one of the kinds that no listener of the address of @flow takes. */
static void build_unserved_packet(struct flow flow, int kind)
{
	static const uint8_t protocols[] = { IPPROTO_SCTP, IPPROTO_GRE, IPPROTO_ESP, IPPROTO_NONE };
	struct ip_fields ip = flow_ip_fields(&flow);

	flow.destination_port = 22;
	if (kind < (int)ARRAY_SIZE(protocols)) {
		ip.protocol = protocols[kind];
		packet_fill(&packet, PAYLOAD);
		push_ip(&packet, &ip);
	} else if (kind == 4) {
		packet_plain(&packet, &flow, TH_SYN, 1, 0);
	} else if (kind == 5) {
		packet_too_big(&packet, &flow, &flow.source, 8);
	} else {
		flow = flow_reversed(&flow);
		packet_echo(&packet, &flow, true, PAYLOAD);
	}
}

static bool are_unserved_packets_handled_by(bool (*check)(const struct packet *), bool ipv6)
{
	for (int i = 0; i < 2 * UNSERVED_KINDS; i++) {
		build_unserved_packet(scene_flow(&(struct scene){ .ipv6 = ipv6 }, BY_FLOW, i),
				      i / 2);
		if (!check(&packet))
			return false;
	}
	return true;
}

static void set_ip_forwarding(bool is_on)
{
	free(shell("sysctl -qw net.ipv4.ip_forward=%1$d net.ipv6.conf.all.forwarding=%1$d", is_on));
	ctl("set --flow-records 1000000");
}

TEST_SLOW(unserved_packets_are_dropped_only_if_the_host_would_forward_them, 120)
{
	static const struct {
		const char *object, *type, *device;
	} entries[] = { { "address", "", "lo" },
			{ "address", "", "eth1" },
			{ "route", "local", "lo" } };

	EXPECT_TRUE(are_unserved_packets_handled_by(is_passed, false));
	EXPECT_TRUE(are_unserved_packets_handled_by(is_passed, true));
	set_ip_forwarding(true);
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		struct flow flow = scene_flow(&(struct scene){ .ipv6 = ipv6 }, BY_FLOW, TCP);
		uint64_t drop_count = rig_counter("no_listener");

		EXPECT_TRUE(are_unserved_packets_handled_by(is_dropped, ipv6));
		EXPECT_EQ(drop_count + 2 * UNSERVED_KINDS, rig_counter("no_listener"));
		for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
			const char *object = entries[i].object;
			AUTOFREE char *arguments =
				xasprintf("%s %s dev %s", entries[i].type,
					  ip_text(&flow.destination).s, entries[i].device);

			free(shell("ip %s add %s", object, arguments));
			ctl("set --flow-records 1000000");
			EXPECT_TRUE(are_unserved_packets_handled_by(is_passed, ipv6));
			free(shell("ip %s delete %s 2>/dev/null", object, arguments));
			ctl("set --flow-records 1000000");
			EXPECT_TRUE(are_unserved_packets_handled_by(is_dropped, ipv6));
		}
	}
	set_ip_forwarding(false);
}

TEST(frames_that_are_not_ip_pass)
{
	static const uint16_t types[] = { ETH_P_ARP, ETH_P_LLDP, ETH_P_SLOW, ETH_P_MPLS_UC, 46 };
	struct flow flow = scene_flow(&(struct scene){}, BY_FLOW, TCP);

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		packet_plain(&packet, &flow, TH_ACK, 1, PAYLOAD);
		packet = frame_from_router(&packet);
		packet.data[12] = types[i] >> 8;
		packet.data[13] = types[i];
		EXPECT_TRUE(frame_gives(&packet, XDP_PASS, &packet));
	}
}

int main(int argc, char **argv)
{
	rig_up(ETH_DATA_LEN);
	scenes_up(1 << BY_FLOW);
	return test_harness_run(argc, argv);
}
