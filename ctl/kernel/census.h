/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SLOTLB_KERNEL_CENSUS_H
#define SLOTLB_KERNEL_CENSUS_H

#include "kernel/director.h"

/* The sum of some records that agree in backend, class and generation. */
struct claim {
	uint16_t backend, generation;
	enum slotlb_class class;
	uint32_t flow_count; /* without closed ones whose stamp has expired: most have ended */
	uint32_t last_expiry;
};

struct claims {
	struct claim *all;
	size_t count;
};

/* One pass over the flow records, made on first use and shared by surveys, also across threads. */
struct census *census_new(const struct director *director);
void census_free(struct census *census);
void census_free_indirect(struct census **census);
#define AUTO_CENSUS CLEANUP(census_free_indirect)
/* The records of all services whose stamps have not expired. */
int census_total(struct census *census, uint64_t *total);
/* Those of one service, and the tick at which the pass began. NULL on failure. */
const struct claims *census_claims(struct census *census, uint32_t number, uint32_t *now);

#endif
