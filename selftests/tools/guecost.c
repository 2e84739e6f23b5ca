// SPDX-License-Identifier: GPL-2.0
/*
 * guecost: in a guest, the time that one ACK of an established connection takes from a write() on
 * a TUN device to the end of TCP's work on it, through stock fou and through the module.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include "lib/wire.h"

enum { ROUNDS = 9, PACKETS = 2000, FOU_PORT = 19524, OUTER_PORT_OFFSET = 22 };

struct subject {
	const char *name, *outcome;
	struct packet packet;
	double ns[ROUNDS];
};

static void set(int fd, int option, int value)
{
	if (setsockopt(fd, SOL_TCP, option, &value, sizeof(value)))
		err(1, "TCP option %d", option);
}

/*
 * Repair mode makes a connection without a handshake. The test's segments have 0 as their sequence
 * and acknowledgment numbers. TCP_QUEUE_SEQ takes 0 to mean a random number, so the send queue
 * starts at -1 and holds one byte.
 */
static void establish(const struct flow *flow)
{
	struct sockaddr_in local = { AF_INET, htons(flow->destination_port),
				     .sin_addr = { flow->destination.word[3] } };
	struct sockaddr_in remote = { AF_INET, htons(flow->source_port),
				      .sin_addr = { flow->source.word[3] } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0)
		err(1, "socket");
	set(fd, TCP_REPAIR, TCP_REPAIR_ON);
	set(fd, TCP_REPAIR_QUEUE, TCP_SEND_QUEUE);
	set(fd, TCP_QUEUE_SEQ, -1);
	if (bind(fd, (struct sockaddr *)&local, sizeof(local)) ||
	    connect(fd, (struct sockaddr *)&remote, sizeof(remote)) || write(fd, "", 1) != 1)
		err(1, "cannot make the connection");
	set(fd, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP);
}

static struct packet wrapped(struct envelope envelope, uint8_t hops, uint16_t port)
{
	struct packet packet;

	envelope.hop_count = hops;
	packet_plain(&packet, &envelope.flow, TH_ACK, 0, 0);
	wire_push_gue(&envelope, &packet);
	wire_push_outer(&envelope, &packet);
	memcpy(packet.data + OUTER_PORT_OFFSET, &(uint16_t){ htons(port) }, sizeof(port));
	return packet;
}

static double time_round(const struct packet *packet)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < PACKETS; i++)
		wire_write(packet);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / PACKETS;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(void)
{
	struct envelope held = envelope_new(false, false, IPPROTO_TCP);
	struct subject subjects[] = {
		{ "no tunnel", .outcome = "" },
		{ "stock fou and ipip", "", .packet = wrapped(held, 2, FOU_PORT) },
		{ "module, no candidates", "kept_last",
		  .packet = wrapped(held, 0, SLOTLB_GUE_PORT) },
		{ "module, socket looked up", "kept_socket",
		  .packet = wrapped(held, 2, SLOTLB_GUE_PORT) },
	};
	AUTOFREE char *check = xasprintf("ss -Hti | grep -q ' segs_in:%zu '",
					 ARRAY_SIZE(subjects) * (1 + ROUNDS * PACKETS));

	packet_plain(&subjects[0].packet, &held.flow, TH_ACK, 0, 0);
	wire_open();
	wire_shell(
		"modprobe -a ipip fou; ip fou add port 19524 gue; ip link set tunl0 up;"
		"ip address add 198.51.100.1 dev tunl0; sysctl -q net.ipv4.conf.tunl0.rp_filter=2");
	establish(&held.flow);
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		if (strcmp(wire_inject(&subjects[i].packet), subjects[i].outcome) != 0)
			errx(1, "'%s' takes another path", subjects[i].name);
	for (int round = 0; round < ROUNDS; round++)
		for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
			subjects[i].ns[round] = time_round(&subjects[i].packet);
	/* Every packet must have reached the connection. */
	wire_shell(check);

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		qsort(subjects[i].ns, ROUNDS, sizeof(double), compare);
		printf("%-26s %7.0f\n", subjects[i].name, subjects[i].ns[ROUNDS / 2]);
	}
	return 0;
}
