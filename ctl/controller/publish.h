/* SPDX-License-Identifier: GPL-2.0 */
/* Replacing and deleting one service's table. Different services may be done at the same time. */
#ifndef SLOTLB_CONTROLLER_PUBLISH_H
#define SLOTLB_CONTROLLER_PUBLISH_H

#include "controller/roster.h"

/* What the services of one reconciliation share. */
struct round {
	struct director *director;
	const struct reconcile *how;
	const struct hop_list *hops;
	struct census *census;
	uint32_t flow_records;
	bool shared_store, has_controller, restoring;
};

/* Returns 1 if it swapped a table in, 0 if the live one was right, or fails. */
int publish(const struct round *round, const struct service *service, uint32_t number);
/* The index must no longer name it. */
void unpublish(const struct director *director, uint32_t number);

/*
 * False only in the first minute of a service on this director, until a packet reaches a backend.
 */
bool may_have_flows(const struct live *live);

#endif
