// SPDX-License-Identifier: GPL-2.0
/* Which backend a plain packet goes to, and what slotctl and the GUE header say about it. */
#include "lib/harness.h"
#include "lib/scene.h"

SCENE_FIXTURE(choice);

static struct probe probe;
static struct packet packet, output;

/* The backends that `locate` names for @count consecutive source ports. The caller frees them. */
static struct slotlb_ip *locate(const char *service, const struct flow *flow, int count)
{
	AUTOFREE char *lines = shell("seq -f '%s%s%s:%%g' %u %u | " BUILD_DIR
				     "/slotctl -d eth0 locate %s - | cut -f3",
				     ip_is_v4(&flow->source) ? "" : "[", ip_text(&flow->source).s,
				     ip_is_v4(&flow->source) ? "" : "]", flow->source_port,
				     flow->source_port + count - 1, service);
	struct slotlb_ip *backends = xcalloc(count, sizeof(*backends));
	char *rest = lines;

	for (int i = 0; i < count; i++)
		backends[i] = ip_of(strsep(&rest, "\n") ?: "");
	return backends;
}

static unsigned int send_segment(const struct flow *flow, uint8_t flags, uint32_t sequence)
{
	packet_plain(&packet, flow, flags, sequence, 0);
	return rig_send(&packet);
}

TEST_F(choice, locate_agrees_with_the_program)
{
	for (enum flavour flavour = BY_FLOW; flavour <= BY_SOURCE; flavour++) {
		struct flow first = scene_flow(&variant->scene, flavour, 1000), flow = first;
		AUTOFREE char *service = scene_service(&variant->scene, flavour);
		AUTOFREE struct slotlb_ip *backends = NULL;
		unsigned int hosts[40];

		for (size_t i = 0; i < ARRAY_SIZE(hosts); i++, flow.source_port++)
			hosts[i] = send_segment(&flow, i % 2 ? TH_SYN : TH_ACK, 1);
		backends = locate(service, &first, ARRAY_SIZE(hosts));
		for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
			ASSERT_EQ(hosts[i], backends[i].byte[15]);
	}
}

TEST_F(choice, tcp_fragments_by_source_come_in_any_order)
{
	for (unsigned int n = 1; n < 3 * FLOWS; n += 3) {
		probe = probe_open(&variant->scene, BY_SOURCE, n);
		packet_fill(&packet, 100);
		push_transport(&packet, &probe.flow, TH_ACK, 2);
		packet_fragment(&packet, flow_ip_fields(&probe.flow), n, 64, 64);
		ASSERT_TRUE(is_forwarded(&probe, &packet));
	}
}

static unsigned int hop_host(int hop)
{
	return probe.hops[(hop + 1) * ip_size(&probe.outer_source) - 1];
}

TEST(gue_lists_the_other_candidate_and_then_the_first)
{
	for (unsigned int n = 100; n < 160; n++) {
		struct scene scene = { GUE, n & 1, n & 2, .watched = true };

		probe = probe_open(&scene, BY_FLOW, n);
		if (probe.flow.protocol == IPPROTO_UDP)
			continue;
		ASSERT_EQ(2, probe.hop_count);
		EXPECT_EQ(probe.host, hop_host(1));
		if (probe.host >= FIRST_BACKEND + SCENE_BACKENDS) {
			EXPECT_GE(hop_host(0), FIRST_BACKEND);
			EXPECT_LT(hop_host(0), FIRST_BACKEND + SCENE_BACKENDS);
		} else {
			EXPECT_EQ(send_segment(&probe.flow, TH_SYN, 9), hop_host(0));
		}
	}
}

static struct flow flow_to(const char *address)
{
	return (struct flow){ ip_of("203.0.113.7"), ip_of(address), 1024, 80, IPPROTO_TCP };
}

TEST(a_repeated_syn_follows_its_record_through_a_second_move)
{
	struct flow flow = flow_to("198.51.100.201");

	ctl("service add again 198.51.100.201:80/tcp --slots 1");
	ctl("add again 198.18.0.11");
	EXPECT_EQ(11, send_segment(&flow, TH_SYN, 1));
	ctl("add again 198.18.0.12");
	ctl("drain again 198.18.0.11");
	EXPECT_EQ(11, send_segment(&flow, TH_ACK, 2));
	EXPECT_EQ(12, send_segment(&flow, TH_SYN, 100));
	ctl("add again 198.18.0.13");
	ctl("drain again 198.18.0.12");
	EXPECT_EQ(12, send_segment(&flow, TH_SYN, 100));
	EXPECT_EQ(12, send_segment(&flow, TH_FIN | TH_ACK, 101));
	EXPECT_EQ(13, send_segment(&flow, TH_SYN, 200));
}

/* The table changes its layout as the service grows, and its flows must not notice. */
TEST(growing_to_a_thousand_backends_keeps_flows_and_reaches_all)
{
	enum { OLD = 500, NEW = 20000 };
	struct flow flow = flow_to("198.51.100.202"), first;
	AUTOFREE struct slotlb_ip *backends = NULL;
	unsigned int hosts[OLD], reached = 0;
	bool seen[1024] = {};

	free(shell("ip route add 10.9.0.0/16 via 198.18.0.40"));
	ctl("service add big 198.51.100.202:80/tcp --forward ipip");
	ctl("add big 198.18.0.11 198.18.0.12 198.18.0.13");
	for (int i = 0; i < OLD; i++, flow.source_port++)
		hosts[i] = send_segment(&flow, TH_SYN, 1);
	ctl("add big $(for n in 0 1 2 3; do seq -f 10.9.$n.%%g 250; done)");
	first = flow;
	for (int i = 0; i < NEW; i++, flow.source_port++)
		send_segment(&flow, TH_SYN, 1);
	backends = locate("big", &first, NEW);

	flow.source_port = 1024;
	for (int i = 0; i < OLD; i++, flow.source_port++)
		ASSERT_EQ(hosts[i], send_segment(&flow, TH_ACK, 2));
	for (int i = 0; i < NEW; i++, flow.source_port++) {
		uint32_t address = ntohl(backends[i].word[3]);

		packet_plain(&packet, &flow, TH_ACK, 2, 0);
		packet = frame_from_router(&packet);
		ASSERT_EQ(XDP_TX, rig_run(&packet, &output));
		ASSERT_EQ(address, read_number(output.data + ETH_HLEN + 16, 4));
		if (address >> 24 == 10) {
			ASSERT_EQ(40, rig_host_of(&output));
			reached += !seen[address % 1024];
			seen[address % 1024] = true;
		}
	}
	EXPECT_EQ(1000, reached);
}

int main(int argc, char **argv)
{
	rig_up(ETH_DATA_LEN);
	scenes_up(1 << BY_FLOW | 1 << BY_SOURCE);
	return test_harness_run(argc, argv);
}
