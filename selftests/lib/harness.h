/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's test harness, with what slow and seeded tests need besides. */
#ifndef SLOTLB_SELFTESTS_HARNESS_H
#define SLOTLB_SELFTESTS_HARNESS_H

/* First, since the harness defines ARRAY_SIZE only if it is missing. */
#include "base/util.h"
#include "kselftest_harness.h"

/* Only a test with a fixture can have more than the harness's 30 seconds. */
#define TEST_SLOW(name, seconds) \
	FIXTURE(name){};         \
	FIXTURE_SETUP(name)      \
	{                        \
	}                        \
	FIXTURE_TEARDOWN(name)   \
	{                        \
	}                        \
	TEST_F_TIMEOUT(name, test, seconds)

/* The variable SEED replaces @seed. */
static inline void random_start(unsigned int seed)
{
	const char *text = getenv("SEED");

	if (text)
		seed = strtoul(text, NULL, 10);
	printf("# seed %u\n", seed);
	fflush(stdout);
	srandom(seed);
}

static inline unsigned int random_below(unsigned int limit)
{
	return random() % limit;
}

#endif
