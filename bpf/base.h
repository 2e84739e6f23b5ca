/* SPDX-License-Identifier: GPL-2.0 */
/* What both programs use: the device's settings, its counters, the clock and checksums. */
#ifndef SLOTLB_BPF_BASE_H
#define SLOTLB_BPF_BASE_H

#include <stddef.h>
#include <linux/bpf.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include "device.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/*
 * A global function is verified once, not at every call, which keeps the rare paths from
 * multiplying the verifier's work. In return it has to check its pointer arguments for NULL.
 */
#define GLOBAL __attribute__((noinline))

/* Without this, clang works the address of an array's element out afresh for each field. */
#define KEEP(pointer) asm("" : "+r"(pointer))

#define IP_DF 0x4000
#define IP_MF 0x2000
#define IP_OFFSET 0x1fff
#define IP6_MF 0x0001
#define IP6_OFFSET 0xfff8
#define IP6_MIN_MTU 1280
#define DEFAULT_TTL 64

struct frag_hdr {
	__u8 nexthdr;
	__u8 reserved;
	__be16 frag_off;
	__be32 identification;
};

/* The only variable, so that .bss is just this and the programs can share it like any map. */
struct slotlb_device device;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct slotlb_stats);
} slotlb_stats SEC(".maps");

static __always_inline void *lookup(void *map, __u32 key)
{
	return bpf_map_lookup_elem(map, &key);
}

static __always_inline void count(enum slotlb_outcome outcome)
{
	struct slotlb_stats *stats = lookup(&slotlb_stats, 0);
	__u64 index = outcome;

	/* Or clang bounds one copy of the index and uses another. */
	barrier_var(index);
	if (stats && index < SLOTLB_OUTCOME_COUNT)
		stats->outcomes[index]++;
}

static __always_inline __u32 clock_now(void)
{
	return bpf_jiffies64() * device.jiffy_ns >> SLOTLB_TICK_SHIFT;
}

static __always_inline bool budget_take(struct slotlb_budget *budget, __u32 per_tick, __u32 now)
{
	if (budget->tick != now)
		*budget = (struct slotlb_budget){ .tick = now };
	if (budget->spent >= per_tick)
		return false;
	budget->spent++;
	return true;
}

/* @size is a constant multiple of four. */
static __always_inline __u64 csum_words(const void *data, const int size)
{
	__u64 sum = 0;

#pragma unroll
	for (int i = 0; i < size / 4; i++)
		sum += ((const __u32 *)data)[i];
	return sum;
}

/*
 * For a sum from 1 to 2^47, which any packet's is. The factor is (2^64 - 1) / 0xffff, so the top 16
 * bits of the product are the sum modulo 0xffff, and negating it complements them.
 */
static __always_inline __sum16 csum_fold(__u64 sum)
{
	return sum * -0x0001000100010001ULL >> 48;
}

/* The checksum after the 16-bit word @from has become @to (RFC 1624). */
static __always_inline __sum16 csum_replace(__sum16 check, __u16 from, __u16 to)
{
	return csum_fold((__u16)~check + (__u16)~from + to);
}

#endif
