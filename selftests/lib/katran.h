/* SPDX-License-Identifier: GPL-2.0 */
/* The peer in the benchmarks. */
#ifndef SLOTLB_SELFTESTS_KATRAN_H
#define SLOTLB_SELFTESTS_KATRAN_H

#include "feeder.h"

/*
 * Loads a balancer object that was built elsewhere, gives it the services that @traffic goes to,
 * and returns its program. @stateless bypasses its flow table. Exits on any failure.
 */
int katran_load(const char *path, bool stateless, const struct traffic *traffic,
		unsigned int backends);

#endif
