// SPDX-License-Identifier: GPL-2.0
/*
 * BPF_PROG_TEST_RUN repeats on the buffer that the last round left behind, so from round two a
 * balancer would see its own output. The feeder writes a fresh packet of a random flow, then
 * tail-calls the program under test.
 */
#include <linux/bpf.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include "feed.h"

struct feed feed;
__u64 sunk;

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} target SEC(".maps");

static __always_inline __u8 *bytes_at(const struct xdp_md *ctx, __u32 offset, __u32 size)
{
	__u8 *bytes = (__u8 *)(long)ctx->data + offset;

	return bytes + size > (__u8 *)(long)ctx->data_end ? NULL : bytes;
}

static __always_inline __u32 linear_length(const struct xdp_md *ctx)
{
	return (long)ctx->data_end - (long)ctx->data;
}

static __always_inline int restore_bounds(struct xdp_md *ctx)
{
	/* By way of memory the pointer becomes a number, which the verifier lets us subtract. */
	volatile __u64 *data = &feed.data;

	*data = ctx->data;
	if (feed.sent == 1) {
		feed.start = *data;
		feed.length = linear_length(ctx);
	}
	if (bpf_xdp_adjust_head(ctx, feed.start - *data))
		return -1;
	if (linear_length(ctx) == feed.length)
		return 0;
	return bpf_xdp_adjust_tail(ctx, feed.length - linear_length(ctx));
}

static __always_inline void restore_bytes(const struct xdp_md *ctx, int from, int to)
{
	__u64 *words = (__u64 *)bytes_at(ctx, 0, to);

	if (!words)
		return;
#pragma unroll
	for (int i = from / 8; i < to / 8; i++)
		words[i] = feed.frame[i];
}

static __always_inline void store(const struct xdp_md *ctx, __u8 offset, __u32 value)
{
	__u32 *field = (__u32 *)bytes_at(ctx, offset, sizeof(*field));

	if (offset && field)
		*field = bpf_htonl(value);
}

static __always_inline void pick_flow(const struct xdp_md *ctx)
{
	__u32 mixed, client_port, service_port;

	feed.state = feed.state * 6364136223846793005ULL + 1442695040888963407ULL;
	mixed = ((feed.state >> 32) * feed.flows >> 32) * 2654435761U;
	client_port = 32768 + (mixed & 0xff);
	service_port = 80 + ((__u64)mixed * feed.services >> 32);
	store(ctx, feed.client_offset, 0x0a000000 | mixed >> 8);
	store(ctx, feed.ports_offset,
	      feed.ports_reversed ? service_port << 16 | client_port :
				    client_port << 16 | service_port);
}

SEC("xdp")
int feeder(struct xdp_md *ctx)
{
	if (!feed.sent++)
		feed.first_ns = bpf_ktime_get_ns();
	if (feed.sent == feed.packets)
		feed.last_ns = bpf_ktime_get_ns();
	if (restore_bounds(ctx))
		return XDP_ABORTED;
	restore_bytes(ctx, 0, FEED_SHORT);
	restore_bytes(ctx, FEED_SHORT, FEED_LONG);
	pick_flow(ctx);
	bpf_tail_call(ctx, &target, 0);
	return XDP_ABORTED;
}

/* The subject that costs nothing, to find the cost of the feeder. */
SEC("xdp")
int bounce(struct xdp_md *ctx __attribute__((unused)))
{
	return XDP_TX;
}

/* Counts the frames that come back. */
SEC("xdp")
int sink(struct xdp_md *ctx __attribute__((unused)))
{
	sunk++;
	return XDP_DROP;
}

char LICENSE[] SEC("license") = "GPL";
