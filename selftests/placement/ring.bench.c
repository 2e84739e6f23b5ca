// SPDX-License-Identifier: GPL-2.0
/* What the bounded ring achieves on 65,536 slots, and how long it takes. */
#include <stdio.h>
#include "placement/sample.h"

static void measure(size_t count, uint32_t heaviest)
{
	static struct ring_member members[MOST_MEMBERS];
	static uint16_t owners[SLOTS];
	struct ring_quality quality;
	double best = 1e18;

	sample_members(members, count, 0, heaviest);
	for (int run = 0; run < 20; run++) {
		double start = cpu_ns();

		ring_build(members, count, owners, SLOTS);
		start = cpu_ns() - start;
		best = MIN(best, start);
	}
	quality = measure_ring(members, count, 99);
	printf("%8zu %4s%-5u %10.3f %10.3f %12.2f %9.2f\n", count, "1..", heaviest, quality.peak,
	       quality.trough, quality.movement, best / 1e6);
}

int main(void)
{
	puts("backends  weights  most/share least/share moved/least  build ms");
	measure(3, 3);
	measure(10, 1);
	measure(100, 1);
	measure(100, 3);
	measure(1000, 1);
	measure(MOST_MEMBERS, 1);
	measure(MOST_MEMBERS, MOST_MEMBERS);
	return 0;
}
