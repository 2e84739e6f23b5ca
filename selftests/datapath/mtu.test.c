// SPDX-License-Identifier: GPL-2.0
/* Packets at and past the size that fits, in one buffer (by the second device) and in several. */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include "lib/harness.h"
#include "lib/scene.h"

SCENE_FIXTURE(mtu);

static const enum flavour flavours[] = { BY_FLOW, VIA_SECOND };
static struct probe probe;
static struct packet packet, frame, output;

static void make_packet(size_t length, uint16_t fragment)
{
	struct ip_fields ip = flow_ip_fields(&probe.flow);

	ip.fragment = fragment;
	packet_plain(&packet, &probe.flow, TH_ACK, 2, 0);
	packet_fill(&packet, length - packet.length);
	push_transport(&packet, &probe.flow, TH_ACK, 2);
	push_ip(&packet, &ip);
}

/* Waits out the rate limit, which earlier tests may have reached. */
static enum xdp_action run_until_answered(void)
{
	enum xdp_action verdict = rig_run(&frame, &output);

	for (int tries = 0; verdict == XDP_DROP && tries < 200; tries++) {
		usleep(10000);
		verdict = rig_run(&frame, &output);
	}
	return verdict;
}

static void make_error(size_t quoted, const struct link_fields *link)
{
	struct flow back = flow_reversed(&probe.flow);
	struct ip_fields ip = flow_ip_fields(&back);

	ip.protocol = icmp_protocol(&ip.source);
	packet.length = quoted;
	if (probe.scene.ipv6)
		push_icmp(&packet, &ip, ICMP6_PACKET_TOO_BIG, 0, probe_mtu(&probe));
	else
		push_icmp(&packet, &ip, ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, probe_mtu(&probe));
	push_ip(&packet, &ip);
	push_link(&packet, link);
}

TEST_F(mtu, an_exact_fit_is_forwarded)
{
	for (size_t i = 0; i < ARRAY_SIZE(flavours); i++) {
		for_each_probe(probe, flavours[i]) {
			make_packet(probe_mtu(&probe), n % 2 ? IP_DF : 0);
			ASSERT_TRUE(is_forwarded(&probe, &packet));
		}
	}
}

/* probe_mtu() does not depend on the hop list, which differs among these flows. */
TEST_F(mtu, a_byte_more_is_answered_with_the_mtu_and_a_true_quote)
{
	struct link_fields in = rig_link_in(), out = rig_link_to(NETWORK_OWN, ROUTER);

	for (unsigned int n = 0; n < 6; n++) {
		size_t header, quoted;

		probe = probe_open(&variant->scene, flavours[n / 3], n);
		in.tags[0] = out.tags[0] = (struct tag){ n % 2 ? ETH_P_8021Q : 0, 7 };
		make_packet(probe_mtu(&probe) + 1, IP_DF);
		frame = packet;
		push_link(&frame, &in);
		ASSERT_EQ(XDP_TX, run_until_answered());

		header = ip_header_size(&probe.flow.source);
		quoted = output.length - (frame.length - packet.length) - header - 8;
		ASSERT_GE(quoted, header + 8);
		ASSERT_LE(header + 8 + quoted, variant->scene.ipv6 ? 1280 : 576);
		make_error(quoted, &out);
		ASSERT_TRUE(packet_equal(&packet, &output))
		{
			packet_print("output", &output);
			packet_print("wanted", &packet);
		}
	}
}

TEST(errors_are_rate_limited_and_the_rest_counted)
{
	enum { PACKETS = 20000, MOST_A_SECOND = 1000 };
	uint64_t sent = rig_counter("too_big_sent"), dropped = rig_counter("too_big");
	int64_t start = monotonic_ms(), elapsed;
	unsigned int answers = 0;

	probe = probe_open(&(struct scene){ .mode = IPIP }, VIA_SECOND, 1);
	make_packet(ETH_DATA_LEN, IP_DF);
	frame = frame_from_router(&packet);
	for (int i = 0; i < PACKETS; i++)
		answers += rig_run(&frame, &output) == XDP_TX;
	elapsed = monotonic_ms() - start;
	EXPECT_LE(answers, sysconf(_SC_NPROCESSORS_ONLN) * MOST_A_SECOND * (elapsed + 200) / 1000);
	EXPECT_EQ(sent + answers, rig_counter("too_big_sent"));
	EXPECT_EQ(dropped + PACKETS - answers, rig_counter("too_big"));
}

TEST(no_error_answers_an_error_or_a_group)
{
	struct slotlb_ip router = ip_of("192.0.2.99");

	probe = probe_open(&(struct scene){ .mode = GUE, .outer_ipv6 = true }, VIA_SECOND, 1);
	probe.flow.source = ip_of("224.0.0.1");
	make_packet(ETH_DATA_LEN, IP_DF);
	frame = frame_from_router(&packet);
	EXPECT_EQ(XDP_DROP, run_until_answered());

	probe.flow.source = ip_of("10.0.0.1");
	packet_too_big(&packet, &probe.flow, &router, 1400);
	packet.data[6] = IP_DF >> 8;
	EXPECT_TRUE(is_dropped(&packet));
}

int main(int argc, char **argv)
{
	rig_up(9000);
	scenes_up(1 << BY_FLOW | 1 << VIA_SECOND);
	return test_harness_run(argc, argv);
}
