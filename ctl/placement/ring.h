/* SPDX-License-Identifier: LGPL-2.1 */
/* The weighted virtual-node ring with bounded loads. */
#ifndef SLOTLB_PLACEMENT_RING_H
#define SLOTLB_PLACEMENT_RING_H

#include "base/address.h"

#define RING_NOBODY UINT16_MAX

struct ring_member {
	uint64_t identity; /* from ring_identity(); distinct among the members */
	uint32_t weight;   /* 0 gets no slot */
};

/* @port is 0 for the backends of a service that listens. */
uint64_t ring_identity(const struct slotlb_ip *address, uint16_t port);

/*
 * Sets each of the @slots entries of @owners to an index into @members, or all of them to
 * RING_NOBODY if no member has weight. Who owns a slot does not depend on the members' order.
 */
void ring_build(const struct ring_member *members, size_t count, uint16_t *owners, uint32_t slots);

/*
 * Turns for `hash: round-robin`: fills @owners with one smooth weighted cycle and returns its
 * length, which is at least 1. A cycle longer than @room is scaled down to fit.
 */
uint32_t ring_build_turns(const struct ring_member *members, size_t count, uint16_t *owners,
			  uint32_t room);

#endif
