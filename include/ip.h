/* SPDX-License-Identifier: LGPL-2.1 */
#ifndef SLOTLB_IP_H
#define SLOTLB_IP_H

#include <linux/types.h>

/* An address of either family, in network order. IPv4 is mapped: ::ffff:a.b.c.d. */
struct slotlb_ip {
	union {
		__u8 byte[16];
		__be32 word[4];
		__u64 half[2];
	};
};

/* libc's htons() and its kin take plain integers, which hides byte-order mistakes from sparse. */
#ifdef __CHECKER__
#define SLOTLB_CAST(type, value) ((__attribute__((force)) type)(value))
#else
#define SLOTLB_CAST(type, value) ((type)(value))
#endif
#define to_be16(value) SLOTLB_CAST(__be16, htons(value))
#define to_be32(value) SLOTLB_CAST(__be32, htonl(value))
#define from_be16(value) ntohs(SLOTLB_CAST(__u16, value))

#endif
