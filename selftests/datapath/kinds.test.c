// SPDX-License-Identifier: GPL-2.0
/*
 * Packets that are not the plain case, each compared whole, in every scene.
 *
 * suite: host guest
 */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include "lib/harness.h"
#include "lib/scene.h"

SCENE_FIXTURE(kind);

static struct probe probe;
static struct packet packet, wanted;

static void start_segment(size_t payload)
{
	packet_fill(&packet, payload);
	push_transport(&packet, &probe.flow, TH_ACK, 2);
}

static struct slotlb_ip distant_router(const struct scene *scene)
{
	return ip_of(scene->ipv6 ? "2001:db8:f::1" : "192.0.2.99");
}

TEST_F(kind, plain)
{
	for_each_probe(probe, BY_FLOW) {
		packet_plain(&packet, &probe.flow, TH_ACK | TH_PUSH, 2, n * 101);
		ASSERT_TRUE(is_forwarded(&probe, &packet));
	}
}

/* Headers are listed from the inside out. */
static const struct chain {
	bool ipv6;
	uint8_t option_bytes;
	struct {
		uint8_t type;
		uint16_t size;
	} headers[8];
} chains[] = {
	{ .option_bytes = 4 },
	{ .option_bytes = 40 },
	{ .headers = { { IPPROTO_AH, 24 } } },
	{ .option_bytes = 12, .headers = { { IPPROTO_AH, 12 } } },
	{ true, .headers = { { IPPROTO_HOPOPTS, 8 } } },
	{ true, .headers = { { IPPROTO_DSTOPTS, 1024 } } },
	{ true, .headers = { { IPPROTO_ROUTING, 24 } } },
	{ true, .headers = { { IPPROTO_AH, 32 } } },
	{ true, .headers = { { IPPROTO_FRAGMENT, 8 } } }, /* atomic: the first and the last */
	{ true, .headers = { { IPPROTO_DSTOPTS, 8 },
			     { IPPROTO_AH, 24 },
			     { IPPROTO_FRAGMENT, 8 },
			     { IPPROTO_ROUTING, 8 },
			     { IPPROTO_DSTOPTS, 16 },
			     { IPPROTO_HOPOPTS, 8 } } },
};

static void push_chain(const struct chain *chain, struct ip_fields ip)
{
	for (size_t i = 0; i < ARRAY_SIZE(chain->headers) && chain->headers[i].size; i++)
		push_extension(&packet, &ip, chain->headers[i].type, chain->headers[i].size);
	ip.option_bytes = chain->option_bytes;
	push_ip(&packet, &ip);
}

#define for_each_chain(chain)                                                                  \
	for (const struct chain *chain = chains; chain < chains + ARRAY_SIZE(chains); chain++) \
		if (chain->ipv6 == variant->scene.ipv6)

TEST_F(kind, options_and_extension_headers)
{
	for_each_probe(probe, BY_FLOW) {
		for_each_chain(chain) {
			start_segment(30);
			push_chain(chain, flow_ip_fields(&probe.flow));
			ASSERT_TRUE(is_forwarded(&probe, &packet));
		}
	}
}

static void push_error(const struct scene *scene, uint8_t type, uint8_t code)
{
	struct ip_fields ip = { .source = distant_router(scene),
				.destination = probe.flow.destination,
				.protocol = icmp_protocol(&probe.flow.source) };

	push_icmp(&packet, &ip, type, code, 0);
	push_ip(&packet, &ip);
}

TEST_F(kind, errors_follow_the_quoted_flow)
{
	static const uint8_t types[2][3] = {
		{ ICMP_DEST_UNREACH, ICMP_TIME_EXCEEDED, ICMP_PARAMETERPROB },
		{ ICMP6_DST_UNREACH, ICMP6_TIME_EXCEEDED, ICMP6_PARAM_PROB },
	};
	struct slotlb_ip router = distant_router(&variant->scene);

	for_each_probe(probe, BY_FLOW) {
		struct flow reply = flow_reversed(&probe.flow);

		packet_too_big(&packet, &probe.flow, &router, 8);
		ASSERT_TRUE(is_forwarded(&probe, &packet));
		packet_too_big(&packet, &probe.flow, &router, 500);
		ASSERT_TRUE(is_forwarded(&probe, &packet));
		for_each_chain(chain) {
			packet_fill(&packet, 0);
			push_transport(&packet, &reply, TH_ACK, 1);
			push_chain(chain, flow_ip_fields(&reply));
			push_error(&variant->scene, types[chain->ipv6][(chain - chains) % 3], 1);
			ASSERT_TRUE(is_forwarded(&probe, &packet));
		}
	}
}

TEST_F(kind, ping_is_answered)
{
	static const size_t sizes[] = { 0, 1, 56, 1400, 8000 };
	struct flow flow = scene_flow(&variant->scene, BY_FLOW, 1);
	struct link_fields in = rig_link_in(), out = rig_link_to(NETWORK_OWN, ROUTER);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		in.tags[0] = out.tags[0] = (struct tag){ i % 2 ? ETH_P_8021Q : 0, 7 };
		packet_echo(&packet, &flow, false, sizes[i]);
		packet_echo(&wanted, &flow, true, sizes[i]);
		push_link(&packet, &in);
		push_link(&wanted, &out);
		ASSERT_TRUE(frame_gives(&packet, XDP_TX, &wanted));
	}
}

enum { PIECE = 1000, PIECES = 3 };

static void make_piece(uint32_t id, int number)
{
	start_segment(PIECES * PIECE - 100);
	packet_fragment(&packet, flow_ip_fields(&probe.flow), id, number * PIECE, PIECE);
}

TEST_F(kind, fragments_follow_the_first)
{
	for_each_probe(probe, BY_FLOW) {
		for (int i = 0; i < PIECES; i++) {
			make_piece(100 + n, n % 2 && i ? PIECES - i : i);
			ASSERT_TRUE(is_forwarded(&probe, &packet));
		}
	}
}

/* One client, so that only the id tells the datagrams apart. */
TEST_F(kind, interleaved_datagrams_keep_apart)
{
	unsigned int hosts[FLOWS];

	probe.flow = scene_flow(&variant->scene, BY_FLOW, 300);
	for (int i = 0; i < PIECES * FLOWS; i++) {
		probe.flow.source_port = 50000 + i % FLOWS;
		if (i < FLOWS) {
			packet_plain(&packet, &probe.flow, 0, 0, 10);
			hosts[i] = rig_send(&packet);
			ASSERT_NE(0, hosts[i]);
		}
		make_piece(200 + i % FLOWS, i / FLOWS);
		ASSERT_EQ(hosts[i % FLOWS], rig_send(&packet));
	}
}

TEST_F(kind, udp_fragments_by_source_come_in_any_order)
{
	for (unsigned int n = 0; n < 3 * FLOWS; n += 3) {
		probe = probe_open(&variant->scene, BY_SOURCE, n);
		for (int i = PIECES - 1; i >= 0; i--) {
			make_piece(300 + n, i);
			ASSERT_TRUE(is_forwarded(&probe, &packet));
		}
	}
}

TEST_F(kind, dscp_and_ecn_are_copied)
{
	for_each_probe(probe, BY_FLOW) {
		struct ip_fields ip = flow_ip_fields(&probe.flow);

		ip.tos = 255 - n * 21;
		ip.label = 0xabcde;
		start_segment(10);
		push_ip(&packet, &ip);
		ASSERT_TRUE(is_forwarded(&probe, &packet));
	}
}

TEST_F(kind, tags_that_came_in_do_not_go_out)
{
	static const struct tag stacks[][MAX_TAGS] = {
		{ { ETH_P_8021Q, 10 } },
		{ { ETH_P_8021Q, 0xa000 } }, /* a priority alone */
		{ { ETH_P_8021AD, 10 } },
		{ { ETH_P_8021AD, 10 }, { ETH_P_8021Q, 20 } },
		{ { ETH_P_8021Q, 10 }, { ETH_P_8021Q, 20 } },
	};
	struct link_fields link = rig_link_in();

	for_each_probe(probe, BY_FLOW) {
		memcpy(link.tags, stacks[n % ARRAY_SIZE(stacks)], sizeof(link.tags));
		packet_plain(&wanted, &probe.flow, TH_ACK, 2, 40);
		packet = wanted;
		push_link(&packet, &link);
		ASSERT_TRUE(frame_carries(&probe, &packet, &wanted));
	}
}

TEST_F(kind, another_device_is_reached_by_redirect)
{
	for_each_probe(probe, VIA_SECOND) {
		packet_plain(&packet, &probe.flow, TH_ACK, 2, 40);
		ASSERT_TRUE(is_forwarded(&probe, &packet));
	}
}

TEST_F(kind, jumbo_frames_span_buffers)
{
	for_each_probe(probe, BY_FLOW) {
		packet_plain(&packet, &probe.flow, TH_ACK, 2, 3300 + n * 499);
		ASSERT_TRUE(is_forwarded(&probe, &packet));
	}
}

TEST_F(kind, padding_is_in_no_length)
{
	for_each_probe(probe, BY_FLOW) {
		packet_plain(&wanted, &probe.flow, TH_ACK, 2, n % 2);
		packet = frame_from_router(&wanted);
		packet_pad(&packet, MAX(packet.length + 2, ETH_ZLEN));
		ASSERT_TRUE(frame_carries(&probe, &packet, &wanted));
	}
}

TEST_F(kind, own_share_goes_to_the_own_stack)
{
	for (unsigned int n = 0; n < FLOWS; n++) {
		struct flow flow = scene_flow(&variant->scene, SELF, n);

		packet_plain(&packet, &flow, TH_ACK, 2, n * 700);
		ASSERT_TRUE(is_passed(&packet));
	}
}

TEST_F(kind, source_prefix_varies_by_flow)
{
	bool seen[256] = {};
	int sources = 0;

	for_each_probe(probe, SPREAD) {
		packet_plain(&packet, &probe.flow, TH_ACK, 2, 40);
		ASSERT_TRUE(is_forwarded(&probe, &packet));
		sources += !seen[probe.outer_source.byte[15]];
		seen[probe.outer_source.byte[15]] = true;
	}
	EXPECT_GE(sources, variant->scene.mode == L2 ? 1 : FLOWS * 3 / 4);
}

/* The output of a tunnel is addressed to a backend, and so is no service's. */
TEST_F(kind, output_that_comes_back_does_not_loop)
{
	enum xdp_action verdict = variant->scene.mode == L2 ? XDP_DROP : XDP_PASS;
	struct mac backend_mac, director_mac = rig_link_in().destination;

	for_each_probe(probe, BY_FLOW) {
		packet_plain(&packet, &probe.flow, TH_ACK, 2, 40);
		probe_wrap(&probe, &packet, 0);
		backend_mac = *(struct mac *)packet.data;

		/* As a switch floods it, here or to another director. */
		ASSERT_TRUE(frame_gives(&packet, XDP_PASS, &packet));
		memcpy(packet.data + ETH_ALEN, rig_link_in().source.byte, ETH_ALEN);
		ASSERT_TRUE(frame_gives(&packet, XDP_PASS, &packet));

		/* As from the director to itself. */
		memcpy(packet.data, director_mac.byte, ETH_ALEN);
		memcpy(packet.data + ETH_ALEN, director_mac.byte, ETH_ALEN);
		ASSERT_TRUE(frame_gives(&packet, verdict, &packet));

		/* As from a backend that lacks the service address and routes it. */
		memcpy(packet.data + ETH_ALEN, backend_mac.byte, ETH_ALEN);
		ASSERT_TRUE(frame_gives(&packet, verdict, &packet));
	}
}

int main(int argc, char **argv)
{
	rig_up(9000);
	scenes_up(1 << BY_FLOW | 1 << BY_SOURCE | 1 << SPREAD | 1 << SELF | 1 << VIA_SECOND);
	return test_harness_run(argc, argv);
}
