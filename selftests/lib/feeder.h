/* SPDX-License-Identifier: GPL-2.0 */
/* Runs millions of packets through a loaded XDP program without leaving the kernel. */
#ifndef SLOTLB_SELFTESTS_FEEDER_H
#define SLOTLB_SELFTESTS_FEEDER_H

#include "packet.h"

/* From clients in 10.0.0.0/8 to 198.51.100.1 or 2001:db8:100::1, on ports 80 and up. */
struct traffic {
	const char *kind; /* see kinds[] in feeder.c */
	uint32_t flows, services;
	bool ipv6, udp;
};

struct feeder;

/* These exit on any failure. A @program below 0 is one that returns XDP_TX at once. */
struct feeder *feeder_open(int program, const struct traffic *traffic);
void feeder_close(struct feeder *feeder);

/* Returns nanoseconds per packet. The last verdict must be the one that suits the kind. */
double feeder_run(struct feeder *feeder, uint32_t packets);
/* The same, with any verdict. */
double feeder_flood(struct feeder *feeder, uint32_t packets);
/* The last frame of the last run, as the program left it. */
const struct packet *feeder_output(const struct feeder *feeder);

/* Programs for real frames: one that sends them back, and one that counts and drops them. */
int feeder_bounce(const struct feeder *feeder);
int feeder_sink(const struct feeder *feeder);
uint64_t feeder_sunk(const struct feeder *feeder);

#endif
