/* SPDX-License-Identifier: GPL-2.0 */
/* From a flow to its slot. Every director of a fleet must agree on this, so it never changes. */
#ifndef SLOTLB_FLOW_H
#define SLOTLB_FLOW_H

#include "ip.h"

#define SLOTLB_INLINE static inline __attribute__((always_inline))

#define SLOTLB_GOLDEN 0x9e3779b97f4a7c15ULL

/* As a packet from the client has it. */
struct slotlb_flow {
	struct slotlb_ip client;
	struct slotlb_ip service;
	union {
		struct {
			__be16 client_port;
			__be16 service_port;
		};
		__be32 ports;
	};
	__u8 protocol;
	bool ipv6;
	__u16 unused;
};

/* Bytes as a little-endian number, so that hosts of either byte order hash alike. */
SLOTLB_INLINE __u64 slotlb_word(const __be32 *word)
{
	__u32 value = SLOTLB_CAST(__u32, *word);

	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? value : __builtin_bswap32(value);
}

SLOTLB_INLINE __u64 slotlb_half(const struct slotlb_ip *ip, int half)
{
	__u64 value = ip->half[half];

	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? value : __builtin_bswap64(value);
}

/*
 * A product carries differences only upwards; the shift brings them back down. BPF has no rotate,
 * no wide multiply and no CRC instruction, which rules out the usual fast hashes.
 */
SLOTLB_INLINE __u64 slotlb_mix(__u64 value)
{
	value *= SLOTLB_GOLDEN;
	return value ^ value >> 32;
}

SLOTLB_INLINE __u64 slotlb_absorb(__u64 state, const struct slotlb_ip *ip)
{
	return slotlb_mix(state + slotlb_half(ip, 0)) + slotlb_half(ip, 1);
}

/* The service's address is the operator's choice and not a client's, so it needs less mixing. */
SLOTLB_INLINE __u64 slotlb_hash_flow(const struct slotlb_flow *flow, __u64 seed)
{
	__u64 state = seed ^ slotlb_word(&flow->ports) << 32;

	if (flow->ipv6)
		return slotlb_mix(slotlb_mix(slotlb_absorb(state, &flow->client)) +
				  slotlb_half(&flow->service, 0) * SLOTLB_GOLDEN +
				  slotlb_half(&flow->service, 1));
	state = slotlb_mix(state ^ slotlb_word(&flow->client.word[3]));
	return slotlb_mix(state + slotlb_word(&flow->service.word[3]));
}

SLOTLB_INLINE __u64 slotlb_hash_source(const struct slotlb_flow *flow, __u64 seed)
{
	if (flow->ipv6)
		return slotlb_mix(slotlb_mix(slotlb_absorb(seed, &flow->client)));
	return slotlb_mix(slotlb_mix(seed ^ slotlb_word(&flow->client.word[3])));
}

/* Picks one of @count by the upper half of a hash. The lower half is free for other uses. */
SLOTLB_INLINE __u32 slotlb_scale(__u64 hash, __u32 count)
{
	return (hash >> 32) * count >> 32;
}

#endif
