// SPDX-License-Identifier: GPL-2.0
/*
 * Records of half-open and reset connections expire after a minute of silence, and no others do.
 *
 * suite: slow
 */
#include "lib/harness.h"
#include "lib/rig.h"

enum { OLD = FIRST_BACKEND, NEW };
enum { ESTABLISHED = 1000, HALF_OPEN, CLOSED, DOWNLOADING, RESET, FORGED_RESET, CONNECTIONS_END };

static unsigned int send_segment(uint16_t port, uint8_t flags)
{
	struct flow flow = { ip_of("203.0.113.7"), ip_of("198.51.100.1"), port, 80, IPPROTO_TCP };
	struct packet packet;

	packet_plain(&packet, &flow, flags, 1, 0);
	return rig_send(&packet);
}

TEST_SLOW(only_half_open_and_reset_records_expire_early, 200)
{
	rig_up(ETH_DATA_LEN);
	ctl("service add web 198.51.100.1:80/tcp --slots 1");
	ctl("add web 198.18.0.%d", OLD);
	ASSERT_EQ(OLD, send_segment(1, TH_SYN));
	ctl("add web 198.18.0.%d", NEW);
	ctl("drain web 198.18.0.%d", OLD);
	for (int port = ESTABLISHED; port < CONNECTIONS_END; port++) {
		ASSERT_EQ(NEW, send_segment(port, TH_SYN));
		if (port != HALF_OPEN)
			send_segment(port, TH_ACK);
	}
	send_segment(CLOSED, TH_FIN | TH_ACK);
	send_segment(DOWNLOADING, TH_FIN | TH_ACK);
	send_segment(RESET, TH_RST);
	send_segment(FORGED_RESET, TH_RST);
	send_segment(FORGED_RESET, TH_ACK);

	sleep(32);
	EXPECT_EQ(NEW, send_segment(DOWNLOADING, TH_ACK));
	sleep(32);

	/* A packet that finds no record goes to the base. */
	EXPECT_EQ(NEW, send_segment(ESTABLISHED, TH_ACK));
	EXPECT_EQ(NEW, send_segment(DOWNLOADING, TH_ACK));
	EXPECT_EQ(NEW, send_segment(FORGED_RESET, TH_ACK));
	EXPECT_EQ(NEW, send_segment(CLOSED, TH_ACK));
	EXPECT_EQ(OLD, send_segment(HALF_OPEN, TH_ACK));
	EXPECT_EQ(OLD, send_segment(RESET, TH_ACK));
}

TEST_HARNESS_MAIN
