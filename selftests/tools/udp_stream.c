// SPDX-License-Identifier: GPL-2.0
/*
 * udp_stream FLOWS ADDRESS...: sends datagrams to `serve` on FLOWS flows for each address, without
 * waiting for replies. It prints "ready" once every flow has a backend, and after SIGTERM
 * "SENT LOST BROKEN". LOST counts datagrams without a reply. BROKEN counts flows that got a reply
 * from a second backend, or none to their last datagram.
 */
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/address.h"

enum { MAX_FLOWS = 256, MAX_DATAGRAMS = 1000000, INTERVAL_US = 250 };
enum { REPLY_TIMEOUT_MS = 20000, REORDER_TIMEOUT_MS = 500 };
/* A reply states its request's length, which distinguishes a flow's first and last datagram. */
enum { STREAM_LENGTH = 1, BARRIER_LENGTH = 2, REPLY_SIZE = 128 };

struct flow {
	int fd;
	bool is_broken;
	size_t pending_count;
	char backend[REPLY_SIZE];
};

static struct flow flows[MAX_FLOWS];
static size_t flow_count, sent_count;
static volatile sig_atomic_t is_stopping;

static void on_terminate(UNUSED int signal_number)
{
	is_stopping = true;
}

/* A send() that only reports an earlier ICMP error counts as a lost datagram. */
static void send_datagram(struct flow *flow, size_t length)
{
	send(flow->fd, "xx", length, 0);
	flow->pending_count++;
	sent_count++;
}

/* Returns the length of the request that was answered, or 0 if no reply came in @timeout_ms. */
static size_t receive_reply(struct flow *flow, int timeout_ms)
{
	char reply[REPLY_SIZE] = "", *length = reply;

	do {
		if (poll(&(struct pollfd){ flow->fd, POLLIN, 0 }, 1, timeout_ms) <= 0)
			return 0;
	} while (recv(flow->fd, reply, sizeof(reply) - 1, MSG_DONTWAIT) <= 0);
	strsep(&length, " ");
	if (!flow->backend[0])
		memcpy(flow->backend, reply, sizeof(reply));
	flow->is_broken |= strcmp(flow->backend, reply) != 0;
	flow->pending_count--;
	return length ? strtoul(length, NULL, 10) : 0;
}

/* Sends a datagram, and reads replies up to that datagram's. Returns false on a timeout. */
static bool exchange_barrier(struct flow *flow)
{
	size_t length;

	send_datagram(flow, BARRIER_LENGTH);
	do
		length = receive_reply(flow, REPLY_TIMEOUT_MS);
	while (length == STREAM_LENGTH);
	return length == BARRIER_LENGTH;
}

static void open_flow(const char *address_text)
{
	struct sockaddr_in6 to = { .sin6_family = AF_INET6, .sin6_port = htons(80) };
	struct slotlb_ip address;
	struct flow *flow;

	if (flow_count == MAX_FLOWS)
		errx(2, "the number of flows exceeds the maximum of %d", MAX_FLOWS);
	if (ip_parse(address_text, &address))
		errx(2, "%s", failure());
	memcpy(&to.sin6_addr, &address, sizeof(address));
	flow = &flows[flow_count++];
	flow->fd = socket(AF_INET6, SOCK_DGRAM, 0);
	if (flow->fd < 0 || connect(flow->fd, (struct sockaddr *)&to, sizeof(to)))
		err(1, "open a flow to %s", address_text);
	if (!exchange_barrier(flow))
		errx(1, "no reply from %s within %d ms", address_text, REPLY_TIMEOUT_MS);
}

static void send_stream(void)
{
	while (!is_stopping) {
		struct flow *flow = &flows[sent_count % flow_count];

		if (sent_count >= MAX_DATAGRAMS)
			errx(1, "no SIGTERM came within %d datagrams", MAX_DATAGRAMS);
		while (receive_reply(flow, 0))
			continue;
		send_datagram(flow, STREAM_LENGTH);
		usleep(INTERVAL_US);
	}
}

static void print_totals(void)
{
	size_t lost_count = 0, broken_count = 0;
	int64_t deadline_ms;

	for (struct flow *flow = flows; flow < flows + flow_count; flow++)
		if (!exchange_barrier(flow))
			flow->is_broken = true;
	/* A barrier can overtake a datagram that is queued on another CPU. */
	deadline_ms = monotonic_ms() + REORDER_TIMEOUT_MS;
	for (struct flow *flow = flows; flow < flows + flow_count; flow++) {
		while (flow->pending_count &&
		       receive_reply(flow, (int)MAX(deadline_ms - monotonic_ms(), 0)))
			continue;
		lost_count += flow->pending_count;
		broken_count += flow->is_broken;
	}
	printf("%zu %zu %zu\n", sent_count, lost_count, broken_count);
}

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++)
		for (unsigned long left = strtoul(argv[1], NULL, 10); left; left--)
			open_flow(argv[i]);
	if (!flow_count)
		errx(2, "usage: udp_stream FLOWS ADDRESS...");
	signal(SIGTERM, on_terminate);
	puts("ready");
	fflush(stdout);
	send_stream();
	print_totals();
	return 0;
}
