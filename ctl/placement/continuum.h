/* SPDX-License-Identifier: LGPL-2.1 */
/* Classic rings: a key belongs to the next point clockwise, so it moves only when it must. */
#ifndef SLOTLB_PLACEMENT_CONTINUUM_H
#define SLOTLB_PLACEMENT_CONTINUUM_H

#include "placement/layout.h"

/* As ring_build(), with @vnodes points for each unit of weight and no bound on loads. */
void continuum_build(const struct ring_member *members, size_t count, uint32_t vnodes,
		     uint16_t *owners, uint32_t slots);

struct ketama_server {
	const char *host; /* as clients are given it: the text is hashed */
	uint16_t port;	  /* 0: memcached's own */
	uint32_t weight;  /* 0: left out */
};

/* libmemcached's weighted ring. Initialises and finishes @layout. */
void continuum_build_ketama(const struct ketama_server *servers, size_t count,
			    struct layout *layout);

#endif
