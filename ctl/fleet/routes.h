/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Service addresses as host routes in a table that no rule consults, for BIRD to learn. They name
 * the director's device, so the kernel itself withdraws them if it goes down.
 */
#ifndef SLOTLB_FLEET_ROUTES_H
#define SLOTLB_FLEET_ROUTES_H

#include "base/address.h"

enum { DEFAULT_ROUTE_TABLE = 7568 };

struct route_wish {
	struct slotlb_ip address; /* first, so that a wish compares as its address */
	bool keep_only;		  /* not to be added yet, but no reason to withdraw it */
};

/* Makes @wishes, which it sorts, the device's routes in @table. Returns how many there are. */
int routes_set(int ifindex, uint32_t table, struct route_wish *wishes, size_t count);
/* Removes the device's routes from every table. */
int routes_withdraw(int ifindex);

#endif
