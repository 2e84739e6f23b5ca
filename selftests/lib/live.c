// SPDX-License-Identifier: GPL-2.0
#include <bpf/libbpf.h>
#include <err.h>
#include <linux/if_packet.h>
#include "feed.h"
#include "live.h"

enum { FRAMES = 1000 };

struct batch {
	uint8_t frames[FRAMES][FEED_SHORT];
	struct iovec vectors[FRAMES];
	struct mmsghdr messages[FRAMES];
};

static void sample(struct feeder *source, struct batch *batch)
{
	for (int i = 0; i < FRAMES; i++) {
		feeder_run(source, 1);
		memcpy(batch->frames[i], feeder_output(source)->data, FEED_SHORT);
		batch->vectors[i] = (struct iovec){ batch->frames[i], FEED_SHORT };
		batch->messages[i].msg_hdr.msg_iov = &batch->vectors[i];
		batch->messages[i].msg_hdr.msg_iovlen = 1;
	}
}

static void attach(int ifindex, int program)
{
	if (bpf_xdp_attach(ifindex, program, 0, NULL))
		err(1, "attach a program to device %d", ifindex);
}

double live_run(struct feeder *source, int program, int near_ifindex, int far_ifindex,
		uint32_t packets)
{
	struct sockaddr_ll device = { .sll_family = AF_PACKET, .sll_ifindex = near_ifindex };
	CLEANUP(close_indirect) int fd = socket(AF_PACKET, SOCK_RAW, 0);
	AUTOFREE struct batch *batch = xcalloc(1, sizeof(*batch));
	uint64_t before = feeder_sunk(source);
	int64_t start;

	if (fd < 0 || bind(fd, (struct sockaddr *)&device, sizeof(device)))
		err(1, "open a packet socket");
	attach(far_ifindex, program < 0 ? feeder_bounce(source) : program);
	attach(near_ifindex, feeder_sink(source));
	sample(source, batch);

	start = monotonic_ms();
	for (uint32_t sent = 0; sent < packets; sent += FRAMES)
		sendmmsg(fd, batch->messages, FRAMES, 0);
	if (feeder_sunk(source) == before)
		errx(1, "no frame came back");
	return (monotonic_ms() - start) * 1e6 / (feeder_sunk(source) - before);
}
