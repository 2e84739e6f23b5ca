/* SPDX-License-Identifier: GPL-2.0 */
/* Who owns each slot of a service that listens. */
#ifndef SLOTLB_CONTROLLER_OWNERS_H
#define SLOTLB_CONTROLLER_OWNERS_H

#include "controller/roster.h"

struct owners {
	uint16_t *ids; /* by slot; the caller frees them */
	uint32_t count;
};

/* The ring of the roster's members, with the slots of those that cannot take them handed on. */
struct owners owners_now(const struct roster *roster);
/* The ring of an earlier membership. A member that has no seat leaves its slots to nobody. */
struct owners owners_then(const struct roster *roster, const struct membership *membership);

/* Each slot has @subslots entries in @owners, which the digest does not depend on. */
uint64_t owners_digest(const struct roster *roster, struct owners owners, uint32_t subslots);
/* How the data path gets from a flow to a slot. */
enum slotlb_key service_key(const struct service *service);

#endif
