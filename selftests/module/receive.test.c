// SPDX-License-Identifier: GPL-2.0
// suite: guest
/* What the module accepts, refuses and passes on, judged by the headers alone. */
#include <netinet/icmp6.h>
#include <netinet/udp.h>
#include "lib/harness.h"
#include "lib/wire.h"

enum { PAYLOAD = 100, NOT_ECT = 0, ECT_1 = 1, ECT_0 = 2, CE = 3 };

FIXTURE(receive)
{
	struct envelope udp, tcp;
	struct packet datagram, segment; /* nothing here holds the segment's connection */
	int server;
};

WIRE_VARIANTS(receive);

FIXTURE_SETUP(receive)
{
	self->udp = envelope_new(variant->inner6, variant->outer6, IPPROTO_UDP);
	self->tcp = envelope_new(variant->inner6, variant->outer6, IPPROTO_TCP);
	self->udp.hop_count = 0;
	self->server = wire_server(&self->udp);
	packet_plain(&self->datagram, &self->udp.flow, 0, 0, PAYLOAD);
	packet_plain(&self->segment, &self->tcp.flow, TH_ACK, 1, PAYLOAD);
}

/* Nothing may be left over, so a test that expects a drop also shows that it was one. */
FIXTURE_TEARDOWN(receive)
{
	struct packet stray;

	EXPECT_EQ(-1, recv(self->server, stray.data, 1, MSG_DONTWAIT));
	EXPECT_FALSE(wire_read(&self->tcp.hops[0], &stray, false));
}

static bool arrives(int server, size_t length)
{
	struct packet expected, actual;

	packet_fill(&expected, length);
	return recv(server, actual.data, sizeof(actual.data), 0) == (ssize_t)length &&
	       !memcmp(actual.data, expected.data, length);
}

static const char *send_gue(const struct envelope *envelope, struct packet packet)
{
	wire_push_outer(envelope, &packet);
	return wire_inject(&packet);
}

TEST_F(receive, delivers)
{
	EXPECT_STREQ("kept_last", wire_send(&self->udp, &self->datagram));
	EXPECT_TRUE(arrives(self->server, PAYLOAD));
	self->udp.hop_count = 2;
	EXPECT_STREQ("kept_other", wire_send(&self->udp, &self->datagram));
	EXPECT_TRUE(arrives(self->server, PAYLOAD));

	/* The outer checksum of 0 must not vouch for the inner one. */
	self->datagram.data[self->datagram.length - 1] ^= 1;
	EXPECT_STREQ("kept_other", wire_send(&self->udp, &self->datagram));
	packet_plain(&self->datagram, &self->udp.flow, 0, 0, 1);
	EXPECT_STREQ("kept_other", wire_send(&self->udp, &self->datagram));
	EXPECT_TRUE(arrives(self->server, 1));
}

TEST_F(receive, walks_the_list_and_keeps_at_its_end)
{
	struct envelope *envelope = &self->tcp;
	struct packet reset;

	envelope->hops[1] = wire_host(envelope, 20);
	envelope->hop_count = SLOTLB_GUE_MAX_HOPS;
	envelope->outer.tos = 0xb8 | CE;
	envelope->outer.label = 0x12345;
	for (; envelope->next_hop < envelope->hop_count; envelope->next_hop++) {
		EXPECT_STREQ("redirected", wire_send(envelope, &self->segment));
		EXPECT_TRUE(wire_redirected(envelope, &self->segment));
	}
	envelope->outer.tos = 0;
	EXPECT_STREQ("kept_last", wire_send(envelope, &self->segment));
	ASSERT_TRUE(wire_read(&envelope->flow.source, &reset, true));
	EXPECT_EQ(TH_RST, reset.data[ip_header_size(&envelope->flow.source) + 13]);
}

TEST_F(receive, refuses_strangers)
{
	struct envelope envelope = self->tcp;
	struct packet foreign;

	envelope.outer.source = ip_of(variant->outer6 ? "2001:db8:0:1::" : "192.0.3.0");
	EXPECT_STREQ("drop_unknown_peer", wire_send(&envelope, &self->segment));

	envelope = self->udp;
	envelope.flow.destination = ip_of(variant->inner6 ? "2001:db8::11" : "192.0.2.11");
	packet_plain(&foreign, &envelope.flow, 0, 0, PAYLOAD);
	EXPECT_STREQ("drop_unknown_service", wire_send(&envelope, &foreign));

	envelope = self->tcp;
	envelope.hops[0] = ip_of(variant->outer6 ? "2001:db8:0:1::" : "192.0.1.255");
	EXPECT_STREQ("drop_unknown_hop", wire_send(&envelope, &self->segment));
	EXPECT_FALSE(wire_read(&envelope.hops[0], &foreign, false));
	envelope.hops[0] = ip_of(variant->outer6 ? "ff02::1" : "192.0.2.255");
	EXPECT_STREQ("drop_no_route", wire_send(&envelope, &self->segment));
	envelope.hops[0] = wire_host(&envelope, 99);
	EXPECT_STREQ("drop_no_route", wire_send(&envelope, &self->segment));
}

/* A client of a UDP service on all ports can reach the module's port, from any source. */
TEST_F(receive, refuses_a_tunnel_within_the_tunnel)
{
	struct envelope nested = self->udp;

	nested.outer.source = ip_of(variant->inner6 ? "2001:db8::1" : "192.0.2.1");
	nested.outer.destination = nested.flow.destination;
	wire_push_gue(&nested, &self->datagram);
	wire_push_outer(&nested, &self->datagram);
	EXPECT_STREQ("kept_last+drop_unknown_peer", wire_send(&self->udp, &self->datagram));
}

TEST_F(receive, refuses_loops)
{
	struct envelope envelope = self->tcp;

	envelope.hops[1] = envelope.hops[0];
	EXPECT_STREQ("drop_loop", wire_send(&envelope, &self->segment));

	envelope = self->tcp;
	envelope.hop_count = 4;
	envelope.hops[3] = envelope.hops[0];
	EXPECT_STREQ("drop_loop", wire_send(&envelope, &self->segment));

	envelope = self->tcp;
	envelope.next_hop = 1;
	EXPECT_STREQ("drop_loop", wire_send(&envelope, &self->segment));
}

TEST_F(receive, refuses_malformed_headers)
{
	const size_t inner = SLOTLB_GUE_SIZE(2, ip_size(&self->tcp.outer.source));
	const size_t tcp = inner + ip_header_size(&self->tcp.flow.source);
	const struct {
		const char *name;
		size_t offset;
		uint8_t flip;
	} changes[] = {
		{ "variant 1", 0, 0x40 },
		{ "variant 2", 0, 0x80 },
		{ "a control message", 0, 0x20 },
		{ "a longer header", 0, 0x10 },
		{ "a shorter header", 0, 0x01 },
		{ "an unknown protocol", 1, 0x80 },
		{ "the other family", 1, IPPROTO_IPIP ^ IPPROTO_IPV6 },
		{ "the first flag", 2, 0x80 },
		{ "the last flag", 3, 0x01 },
		{ "unknown private data", 4, 0x01 },
		{ "hops of the other family", 5, 0x01 },
		{ "an index past the list", 6, 0x03 },
		{ "more hops than fit", 7, 0x01 },
		{ "fewer hops than there are", 7, 0x03 },
		{ "an unknown IP version", inner, 0x10 },
		{ "a TCP header of 16 bytes", tcp + 12, 0x10 },
		{ "an IPv4 header of 16 bytes", inner, 0x01 },
		{ "an IPv4 packet of 12 bytes", inner + 3, (40 + PAYLOAD) ^ 12 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes) - (variant->inner6 ? 2 : 0); i++) {
		struct packet packet = self->segment;

		wire_push_gue(&self->tcp, &packet);
		packet.data[changes[i].offset] ^= changes[i].flip;
		EXPECT_STREQ("drop_malformed", send_gue(&self->tcp, packet))
		TH_LOG("with %s", changes[i].name);
	}
	self->tcp.hop_count = SLOTLB_GUE_MAX_HOPS + 1;
	EXPECT_STREQ("drop_malformed", wire_send(&self->tcp, &self->segment));
}

TEST_F(receive, refuses_every_truncation)
{
	struct ip_fields ip = flow_ip_fields(&self->tcp.flow);
	struct packet packet;

	packet_plain(&packet, &self->tcp.flow, TH_ACK, 1, 1);
	wire_push_gue(&self->tcp, &packet);
	while (packet.length--)
		EXPECT_STREQ("drop_truncated", send_gue(&self->tcp, packet))
	TH_LOG("at %zu bytes", packet.length);

	/* Whole as IP, and short as TCP, even where padding follows. */
	packet_fill(&packet, sizeof(struct tcphdr) - 1);
	push_ip(&packet, &ip);
	packet_pad(&packet, 100);
	EXPECT_STREQ("drop_truncated", wire_send(&self->tcp, &packet));
}

static int received_tos(int server)
{
	char data[PAYLOAD];
	alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(int))] = {};
	int tos = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ data, sizeof(data) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };

	if (recvmsg(server, &message, 0) != PAYLOAD || !message.msg_controllen)
		return -1;
	/* IPv4 gives a byte, and IPv6 an int. */
	for (size_t i = CMSG_LEN(0); i < CMSG_LEN(sizeof(int)); i++)
		tos |= control[i];
	return tos;
}

/* RFC 6040, figure 4. The inner DSCP stays, whatever the network did to the outer one. */
TEST_F(receive, folds_congestion_marks)
{
	enum { DROP = -1, DSCP = 0x28 };
	static const int result[4][4] = {
		[NOT_ECT] = { NOT_ECT, NOT_ECT, NOT_ECT, DROP },
		[ECT_1] = { ECT_1, ECT_1, ECT_1, CE },
		[ECT_0] = { ECT_0, ECT_1, ECT_0, CE },
		[CE] = { CE, CE, CE, CE },
	};
	const int on = 1;

	ASSERT_EQ(0, setsockopt(self->server, SOL_IP, IP_RECVTOS, &on, sizeof(on)));
	ASSERT_EQ(0, setsockopt(self->server, SOL_IPV6, IPV6_RECVTCLASS, &on, sizeof(on)));
	for (int i = 0; i < 16; i++) {
		const int inner = i / 4, outer = i % 4, expected = result[inner][outer];
		struct ip_fields ip = flow_ip_fields(&self->udp.flow);
		struct packet packet = self->datagram;

		packet_pull(&packet, ip_header_size(&ip.source));
		ip.tos = DSCP | inner;
		push_ip(&packet, &ip);
		self->udp.outer.tos = 0xb8 | outer;
		EXPECT_STREQ(expected == DROP ? "drop_congestion" : "kept_last",
			     wire_send(&self->udp, &packet));
		if (expected != DROP)
			EXPECT_EQ(DSCP | expected, received_tos(self->server))
		TH_LOG("inner %d, outer %d", inner, outer);
	}
}

static const char *send_in_pieces(const struct envelope *envelope, struct packet whole)
{
	const char *outcome = NULL;

	wire_push_gue(envelope, &whole);
	wire_push_udp(envelope, &whole);
	for (size_t offset = 0; offset < whole.length; offset += 1400) {
		struct packet piece = whole;

		packet_fragment(&piece, envelope->outer, envelope->flow.source_port, offset, 1400);
		outcome = wire_inject(&piece);
	}
	return outcome;
}

TEST_F(receive, takes_and_makes_outer_fragments)
{
	const size_t headers = variant->outer6 ? 40 + 8 : 20;
	struct packet piece;
	size_t total = 0;

	packet_plain(&self->datagram, &self->udp.flow, 0, 0, 4000);
	EXPECT_STREQ("kept_last", send_in_pieces(&self->udp, self->datagram));
	EXPECT_TRUE(arrives(self->server, 4000));

	packet_plain(&self->segment, &self->tcp.flow, TH_ACK, 1, 4000);
	EXPECT_STREQ("redirected", send_in_pieces(&self->tcp, self->segment));
	for (int i = 0; i < 3; i++) {
		ASSERT_TRUE(wire_read(&self->tcp.hops[0], &piece, true));
		EXPECT_GE(1500U, piece.length);
		total += piece.length - headers;
	}
	wire_push_gue(&self->tcp, &self->segment);
	EXPECT_EQ(sizeof(struct udphdr) + self->segment.length, total);
}

/* No router fragments IPv6, so the backend has to hear of a narrow link beyond its own. */
TEST(learns_the_path_mtu_to_the_next_hop)
{
	enum { NARROW_MTU = 1280, QUOTED = 200 };
	struct envelope envelope = envelope_new(false, true, IPPROTO_TCP);
	const struct ip_fields error = { wire_host(&envelope, 254), envelope.outer.destination,
					 .protocol = IPPROTO_ICMPV6 };
	struct packet segment, sent;

	envelope.hops[0] = wire_host(&envelope, 30);
	packet_plain(&segment, &envelope.flow, TH_ACK, 1, NARROW_MTU);
	EXPECT_STREQ("redirected", wire_send(&envelope, &segment));
	ASSERT_TRUE(wire_read(&envelope.hops[0], &sent, true));
	ASSERT_LT((size_t)NARROW_MTU, sent.length);

	sent.length = QUOTED;
	push_icmp(&sent, &error, ICMP6_PACKET_TOO_BIG, 0, NARROW_MTU);
	push_ip(&sent, &error);
	wire_write(&sent);
	EXPECT_STREQ("redirected", wire_send(&envelope, &segment));
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(wire_read(&envelope.hops[0], &sent, true));
		ASSERT_GE((size_t)NARROW_MTU, sent.length);
	}
}

int main(int argc, char **argv)
{
	wire_open();
	return test_harness_run(argc, argv);
}
