// SPDX-License-Identifier: GPL-2.0
// suite: guest
/*
 * Which segments the module keeps. The test is the client, one segment at a time, against the
 * kernel's own TCP. Service ports from NAT_PORTS up are translated to a nested namespace.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <sched.h>
#include "base/file.h"
#include "lib/harness.h"
#include "lib/wire.h"

enum { NAT_PORTS = 32768, FIRST_SEQUENCE = 1000, ELSEWHERE = 0x40000000, NARROW_MTU = 1300 };
/* The window that push_transport() advertises, and the size of the server's response. */
enum { CLIENT_WINDOW = 65535, RESPONSE_SIZE = 100 };

struct client {
	struct envelope envelope;
	uint32_t sequence, ack;
	struct packet sent;
	int listener, connection;
};

static int home, container;
/* Two backends on one kernel. Each test starts with main_backend selected. */
static struct wire_backend main_backend, other_backend;

FIXTURE(claim)
{
	struct client client;
};

WIRE_VARIANTS(claim);

FIXTURE_SETUP(claim)
{
	self->client = (struct client){ envelope_new(variant->inner6, variant->outer6, IPPROTO_TCP),
					.sequence = FIRST_SEQUENCE };
	self->client.listener = wire_server(&self->client.envelope);
	wire_sysctl("ipv4/tcp_syncookies", "1");
	wire_sysctl("netfilter/nf_conntrack_tcp_be_liberal", "0");
}

FIXTURE_TEARDOWN(claim)
{
}

static void move_server_to_container(struct client *client)
{
	client->envelope.flow.destination_port += NAT_PORTS;
	if (setns(container, CLONE_NEWNET))
		err(1, "setns");
	client->listener = wire_server(&client->envelope);
	if (setns(home, CLONE_NEWNET))
		err(1, "setns");
}

/* Leaves a TCP segment without its IP header in client->sent. */
static void build(struct client *client, uint8_t flags, uint32_t ack, size_t payload)
{
	static const uint8_t mss[] = { TCPOPT_MAXSEG, TCPOLEN_MAXSEG, 1440 >> 8, 1440 & 0xff };
	const bool opening = flags == TH_SYN;
	struct tcphdr tcp;
	uint32_t sum;

	packet_fill(&client->sent, payload);
	packet_push(&client->sent, mss, opening ? sizeof(mss) : 0);
	push_transport(&client->sent, &client->envelope.flow, flags, client->sequence);
	memcpy(&tcp, client->sent.data, sizeof(tcp));
	tcp.th_ack = htonl(ack);
	tcp.th_off += opening;
	sum = (uint16_t)~ntohs(tcp.th_sum) + (ack >> 16) + (ack & 0xffff) + (opening << 12);
	tcp.th_sum = htons(~(sum % 0xffff));
	memcpy(client->sent.data, &tcp, sizeof(tcp));
}

static const char *send_built(struct client *client, struct ip_fields ip)
{
	push_ip(&client->sent, &ip);
	return wire_send(&client->envelope, &client->sent);
}

static const char *say(struct client *client, uint8_t flags, size_t payload)
{
	build(client, flags, flags & TH_ACK ? client->ack : 0, payload);
	client->sequence += payload + !!(flags & (TH_SYN | TH_FIN));
	return send_built(client, flow_ip_fields(&client->envelope.flow));
}

/* Does a segment go on, unchanged, if it is of a connection like this one on another backend? */
static bool passes_on(struct client *client)
{
	build(client, TH_ACK, client->ack + ELSEWHERE, 10);
	return !strcmp("redirected", send_built(client, flow_ip_fields(&client->envelope.flow))) &&
	       wire_redirected(&client->envelope, &client->sent);
}

/* Waits for a segment with these flags that acknowledges all so far. */
static bool hear(struct client *client, uint8_t flags)
{
	const struct slotlb_ip *self = &client->envelope.flow.source;
	struct packet packet;
	struct tcphdr tcp;

	while (wire_read(self, &packet, true)) {
		memcpy(&tcp, packet.data + ip_header_size(self), sizeof(tcp));
		if (tcp.th_flags != flags || ntohl(tcp.th_ack) != client->sequence)
			continue;
		client->ack = ntohl(tcp.th_seq) + !!(flags & (TH_SYN | TH_FIN));
		return true;
	}
	return false;
}

static bool knock(struct client *client)
{
	return !strcmp("kept_syn", say(client, TH_SYN, 0)) && hear(client, TH_SYN | TH_ACK);
}

static bool enter(struct client *client, const char *outcome)
{
	if (strcmp(outcome, say(client, TH_ACK, 0)) != 0)
		return false;
	client->connection = accept(client->listener, NULL, NULL);
	return client->connection >= 0;
}

static bool server_reads(const struct client *client, size_t length)
{
	struct packet expected, actual;

	packet_fill(&expected, length);
	return recv(client->connection, actual.data, length, MSG_WAITALL) == (ssize_t)length &&
	       !memcmp(actual.data, expected.data, length);
}

/* From a router, about the server's next segment, of which it quotes 8 bytes. */
static const char *say_too_big(struct client *client)
{
	const struct flow reply = flow_reversed(&client->envelope.flow);
	const bool v4 = ip_is_v4(&reply.source);
	const struct ip_fields ip = { ip_of(v4 ? "203.0.113.1" : "2001:db8:f::1"), reply.source,
				      .protocol = icmp_protocol(&reply.source) };

	packet_plain(&client->sent, &reply, TH_ACK, client->ack, 1400);
	client->sent.length = ip_header_size(&reply.source) + 8;
	push_icmp(&client->sent, &ip, v4 ? ICMP_DEST_UNREACH : ICMP6_PACKET_TOO_BIG,
		  v4 ? ICMP_FRAG_NEEDED : 0, NARROW_MTU);
	return send_built(client, ip);
}

static bool mtu_narrows(const struct client *client)
{
	const int64_t deadline = monotonic_ms() + WIRE_PATIENCE_MS;
	struct tcp_info info;
	socklen_t size = sizeof(info);

	while (!getsockopt(client->connection, SOL_TCP, TCP_INFO, &info, &size) &&
	       info.tcpi_pmtu != NARROW_MTU && monotonic_ms() < deadline)
		usleep(10000);
	return info.tcpi_pmtu == NARROW_MTU;
}

static bool is_tracked(const struct client *client)
{
	AUTOFREE char *ports = xasprintf("sport=%u dport=%u ", client->envelope.flow.source_port,
					 client->envelope.flow.destination_port);
	CLEANUP(buffer_free) struct buffer table = {};

	if (file_read("/proc/net/nf_conntrack", 1 << 20, &table))
		errx(1, "%s", failure());
	return table.size && strstr(table.data, ports);
}

TEST_F(claim, a_listener_alone_claims_nothing)
{
	struct client *client = &self->client;
	static const uint8_t flags[] = { TH_RST, TH_FIN | TH_ACK, TH_SYN | TH_ACK };

	EXPECT_TRUE(passes_on(client));
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		EXPECT_STREQ("redirected", say(client, flags[i], 0));
		EXPECT_TRUE(wire_redirected(&client->envelope, &client->sent));
	}
	EXPECT_FALSE(is_tracked(client));
	EXPECT_TRUE(knock(client));
	EXPECT_TRUE(is_tracked(client));
}

TEST_F(claim, a_request_socket_claims_only_its_own_ack)
{
	struct client *client = &self->client;

	ASSERT_TRUE(knock(client));
	EXPECT_TRUE(passes_on(client));
	ASSERT_TRUE(enter(client, "kept_request"));
	EXPECT_STREQ("kept_socket", say(client, TH_ACK, 100));
	EXPECT_TRUE(server_reads(client, 100));
}

TEST_F(claim, only_our_own_cookie_is_claimed)
{
	struct client *client = &self->client;

	wire_sysctl("ipv4/tcp_syncookies", "2");
	ASSERT_TRUE(knock(client));
	EXPECT_TRUE(passes_on(client));
	ASSERT_TRUE(enter(client, "kept_cookie"));
	EXPECT_STREQ("kept_socket", say(client, TH_ACK, 100));
	EXPECT_TRUE(server_reads(client, 100));
}

/* Connects a copy of @client to other_backend through a SYN cookie, and returns the copy. */
static struct client connect_to_other_backend(struct __test_metadata *_metadata,
					      struct client client)
{
	wire_select_backend(other_backend);
	wire_sysctl("ipv4/tcp_syncookies", "2");
	client.listener = wire_server(&client.envelope);
	ASSERT_TRUE(knock(&client) && enter(&client, "kept_cookie"));
	wire_select_backend(main_backend);
	return client;
}

TEST_F(claim, cookie_of_connection_in_other_namespace_is_not_claimed)
{
	static const char response[RESPONSE_SIZE];
	struct client *client = &self->client;
	struct client other = connect_to_other_backend(_metadata, *client);

	/* A listener accepts cookies only after it has sent one, here to another port. */
	wire_sysctl("ipv4/tcp_syncookies", "2");
	client->envelope.flow.source_port++;
	ASSERT_TRUE(knock(client));

	/* The first data segment, and then one after a response of the same size. */
	for (int i = 0; i < 2; i++) {
		ASSERT_STREQ("redirected", say(&other, TH_ACK, RESPONSE_SIZE));
		EXPECT_TRUE(wire_redirected(&other.envelope, &other.sent));
		wire_select_backend(other_backend);
		ASSERT_STREQ("kept_socket", wire_send(&other.envelope, &other.sent));
		ASSERT_TRUE(server_reads(&other, RESPONSE_SIZE));
		ASSERT_EQ(RESPONSE_SIZE, send(other.connection, response, sizeof(response), 0));
		other.ack += RESPONSE_SIZE;
		wire_select_backend(main_backend);
	}
	EXPECT_TRUE(enter(client, "kept_cookie"));
}

TEST_F(claim, cookie_is_claimed_despite_stale_socket_in_other_namespace)
{
	struct client *client = &self->client;

	connect_to_other_backend(_metadata, *client);
	wire_sysctl("ipv4/tcp_syncookies", "2");
	client->sequence += ELSEWHERE;
	EXPECT_TRUE(knock(client) && enter(client, "kept_cookie"));
}

TEST_F(claim, fin_wait_claims_and_time_wait_does_not)
{
	struct client *client = &self->client;

	ASSERT_TRUE(knock(client) && enter(client, "kept_request"));
	close(client->connection);
	ASSERT_TRUE(hear(client, TH_FIN | TH_ACK));
	EXPECT_STREQ("kept_socket", say(client, TH_ACK, 0));
	EXPECT_STREQ("kept_socket", say(client, TH_FIN | TH_ACK, 0));
	ASSERT_TRUE(hear(client, TH_ACK));

	EXPECT_TRUE(passes_on(client));
	EXPECT_STREQ("redirected", say(client, TH_ACK, 0));
	EXPECT_TRUE(wire_redirected(&client->envelope, &client->sent));
	client->sequence += 100000;
	EXPECT_TRUE(knock(client) && enter(client, "kept_request"));
}

TEST_F(claim, a_server_behind_dnat_is_found)
{
	struct client *client = &self->client;

	move_server_to_container(client);
	EXPECT_TRUE(passes_on(client));
	ASSERT_TRUE(knock(client));
	EXPECT_TRUE(passes_on(client));
	ASSERT_TRUE(enter(client, "kept_nat"));
	EXPECT_STREQ("kept_nat", say(client, TH_ACK, 100));
	EXPECT_TRUE(server_reads(client, 100));
	EXPECT_STREQ("kept_nat", say_too_big(client));
	EXPECT_TRUE(mtu_narrows(client));

	close(client->connection);
	ASSERT_TRUE(hear(client, TH_FIN | TH_ACK));
	EXPECT_STREQ("kept_nat", say(client, TH_FIN | TH_ACK, 0));
	ASSERT_TRUE(hear(client, TH_ACK));
	EXPECT_TRUE(is_tracked(client));
	EXPECT_TRUE(passes_on(client));
}

TEST_F(claim, an_error_follows_the_flow_that_it_quotes)
{
	struct client *client = &self->client;

	EXPECT_STREQ("redirected", say_too_big(client));
	EXPECT_TRUE(wire_redirected(&client->envelope, &client->sent));
	ASSERT_TRUE(knock(client) && enter(client, "kept_request"));
	EXPECT_STREQ("kept_socket", say_too_big(client));
	EXPECT_TRUE(mtu_narrows(client));

	packet_echo(&client->sent, &client->envelope.flow, false, 8);
	EXPECT_STREQ("kept_other", wire_send(&client->envelope, &client->sent));
}

/* Sends a segment without data, at offsets from @client's numbers. Returns the counter's name. */
static const char *send_at_offset(const struct client *client, uint8_t flags,
				  int32_t sequence_offset, int32_t ack_offset)
{
	struct client copy = *client;

	copy.sequence += sequence_offset;
	copy.ack += ack_offset;
	return say(&copy, flags, 0);
}

/*
 * @client is connected. To the module, its state is indistinguishable from the stale state of a
 * client that has since reused the port for a connection to another backend.
 */
static void expect_other_connection_redirected(struct __test_metadata *_metadata,
					       struct client *client, const char *kept_counter)
{
	static const uint8_t flags[] = { TH_ACK, TH_FIN | TH_ACK, TH_RST | TH_ACK, TH_RST };

	for (int sign = -1; sign <= 1; sign += 2) {
		struct client other = *client;

		other.sequence += sign * ELSEWHERE;
		other.ack += sign * ELSEWHERE;
		for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
			ASSERT_STREQ("redirected", say(&other, flags[i], 0));
			EXPECT_TRUE(wire_redirected(&other.envelope, &other.sent));
		}
		ASSERT_STREQ("redirected", say_too_big(&other));
		EXPECT_TRUE(wire_redirected(&other.envelope, &other.sent));
	}
	/* Only the server's numbers differ: the client may choose any initial sequence number. */
	EXPECT_TRUE(passes_on(client));
	EXPECT_STREQ(kept_counter, say(client, TH_ACK, 100));
	EXPECT_TRUE(server_reads(client, 100));
}

TEST_F(claim, stale_socket_does_not_claim_reused_port)
{
	struct client *client = &self->client;

	ASSERT_TRUE(knock(client) && enter(client, "kept_request"));
	expect_other_connection_redirected(_metadata, client, "kept_socket");
}

TEST_F(claim, stale_nat_entry_does_not_claim_reused_port)
{
	struct client *client = &self->client;

	move_server_to_container(client);
	ASSERT_TRUE(knock(client) && enter(client, "kept_nat"));
	expect_other_connection_redirected(_metadata, client, "kept_nat");
}

/* @client is connected. Each of these segments can occur in its connection. */
static void expect_own_segments_kept(struct __test_metadata *_metadata, struct client *client,
				     const char *kept_counter)
{
	static const char response[RESPONSE_SIZE];

	ASSERT_EQ(RESPONSE_SIZE, send(client->connection, response, sizeof(response), 0));
	ASSERT_TRUE(hear(client, TH_PUSH | TH_ACK));

	/* A reordered ACK, a keepalive probe, a delayed duplicate, and a segment after a loss. */
	EXPECT_STREQ(kept_counter, send_at_offset(client, TH_ACK, 0, -CLIENT_WINDOW));
	EXPECT_STREQ(kept_counter, send_at_offset(client, TH_ACK, -1, 0));
	EXPECT_STREQ(kept_counter, send_at_offset(client, TH_ACK, -ELSEWHERE, 0));
	EXPECT_STREQ(kept_counter, send_at_offset(client, TH_ACK, 1000, 0));
	/* An ACK of all data, and an ICMP error that quotes the server's next pure ACK. */
	client->ack += RESPONSE_SIZE;
	EXPECT_STREQ(kept_counter, say(client, TH_ACK, 0));
	EXPECT_STREQ(kept_counter, say_too_big(client));
	/* An RST without the ACK flag, after a loss. */
	EXPECT_STREQ(kept_counter, send_at_offset(client, TH_RST, 1000, 0));
}

TEST_F(claim, socket_claims_reordered_segments_and_reset)
{
	struct client *client = &self->client;

	ASSERT_TRUE(knock(client) && enter(client, "kept_request"));
	expect_own_segments_kept(_metadata, client, "kept_socket");
}

TEST_F(claim, nat_entry_claims_reordered_segments_and_reset)
{
	struct client *client = &self->client;

	move_server_to_container(client);
	ASSERT_TRUE(knock(client) && enter(client, "kept_nat"));
	expect_own_segments_kept(_metadata, client, "kept_nat");
}

TEST_F(claim, liberal_nat_entry_claims_any_sequence_number)
{
	struct client *client = &self->client;

	wire_sysctl("netfilter/nf_conntrack_tcp_be_liberal", "1");
	move_server_to_container(client);
	ASSERT_TRUE(knock(client) && enter(client, "kept_nat"));
	EXPECT_STREQ("kept_nat", send_at_offset(client, TH_ACK, ELSEWHERE, ELSEWHERE));
}

static const char *say_with_options(struct client *client, bool authenticated)
{
	struct ip_fields ip = flow_ip_fields(&client->envelope.flow);

	build(client, TH_ACK, client->ack, 100);
	if (authenticated)
		push_extension(&client->sent, &ip, IPPROTO_AH, 24);
	if (ip_is_v4(&ip.source)) {
		ip.option_bytes = MAX_IPOPTLEN;
	} else {
		push_extension(&client->sent, &ip, IPPROTO_DSTOPTS, 8);
		push_extension(&client->sent, &ip, IPPROTO_HOPOPTS, 8);
	}
	return send_built(client, ip);
}

TEST_F(claim, options_and_extensions_are_skipped)
{
	struct client *client = &self->client;

	for (int authenticated = 0; authenticated < 2; authenticated++) {
		EXPECT_STREQ("redirected", say_with_options(client, authenticated));
		EXPECT_TRUE(wire_redirected(&client->envelope, &client->sent));
	}
	ASSERT_TRUE(knock(client) && enter(client, "kept_request"));
	EXPECT_STREQ("kept_socket", say_with_options(client, true));
	EXPECT_STREQ("kept_socket", say_with_options(client, false));
	EXPECT_TRUE(server_reads(client, 100));
}

static const char *say_piece(struct client *client, uint32_t id, size_t offset)
{
	build(client, TH_ACK, client->ack, 2000);
	packet_fragment(&client->sent, flow_ip_fields(&client->envelope.flow), id, offset, 1280);
	return wire_send(&client->envelope, &client->sent);
}

TEST_F(claim, every_fragment_reaches_the_holder)
{
	struct client *client = &self->client;
	struct envelope *envelope = &client->envelope;

	EXPECT_STREQ("redirected", say_piece(client, 1, 0));
	EXPECT_TRUE(wire_redirected(envelope, &client->sent));
	EXPECT_STREQ("kept_fragment+redirected", say_piece(client, 1, 1280));
	EXPECT_TRUE(wire_redirected(envelope, &client->sent));

	/* As the second candidate, with only the way back to the first left. */
	envelope->hops[1] = envelope->hops[0];
	envelope->hops[0] = envelope->outer.destination;
	envelope->next_hop = 1;
	ASSERT_TRUE(knock(client) && enter(client, "kept_request"));
	EXPECT_STREQ("kept_fragment", say_piece(client, 2, 1280));
	EXPECT_STREQ("kept_socket", say_piece(client, 2, 0));
	EXPECT_TRUE(server_reads(client, 2000));
}

static void open_container(void)
{
	AUTOFREE char *script = NULL;

	home = open("/proc/self/ns/net", O_RDONLY);
	if (home < 0 || unshare(CLONE_NEWNET))
		err(1, "cannot make a namespace");
	container = open("/proc/self/ns/net", O_RDONLY);
	wire_sysctl("ipv6/conf/default/accept_dad", "0");
	script = xasprintf("ip -batch - <<EOF\n"
			   "link add eth0 up type veth peer name nested netns /proc/self/fd/%d\n"
			   "address add 172.16.0.2/24 dev eth0\n"
			   "address add fd00::2/64 dev eth0\n"
			   "route add default via 172.16.0.1\n"
			   "route add default via fd00::1\n"
			   "EOF",
			   home);
	wire_shell(script);
	if (container < 0 || setns(home, CLONE_NEWNET))
		err(1, "cannot return from the namespace");
	wire_sysctl("ipv4/ip_forward", "1");
	wire_sysctl("ipv6/conf/all/forwarding", "1");
	wire_shell("ip -batch - <<EOF\n"
		   "link set nested up\n"
		   "address add 172.16.0.1/24 dev nested\n"
		   "address add fd00::1/64 dev nested\n"
		   "EOF\n"
		   "nft -f - <<EOF\n"
		   "table inet container { chain in {\n"
		   "	type nat hook prerouting priority dstnat\n"
		   "	iif slotlb0 tcp dport >= 32768 dnat ip to 172.16.0.2\n"
		   "	iif slotlb0 tcp dport >= 32768 dnat ip6 to fd00::2\n"
		   "}; }\n"
		   "EOF");
}

int main(int argc, char **argv)
{
	other_backend = wire_open();
	main_backend = wire_open();
	open_container();
	return test_harness_run(argc, argv);
}
