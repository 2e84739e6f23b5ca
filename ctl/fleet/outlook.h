/* SPDX-License-Identifier: GPL-2.0 */
/* What the fleet needs to know of a director's live tables, re-read only where one was swapped. */
#ifndef SLOTLB_FLEET_OUTLOOK_H
#define SLOTLB_FLEET_OUTLOOK_H

#include <jansson.h>
#include "kernel/director.h"
#include "state/service.h"

struct table_outlook {
	uint32_t map_id; /* 0: there is no such table */
	char name[NAME_SIZE];
	uint64_t digest;
	struct listener *listeners;
	size_t listener_count;
	bool cut_off;  /* it has no backend that can be reached from here */
	bool draining; /* a drained or removed backend may still hold flows */
	bool asking;   /* a neighbour has yet to answer, or to be given up */
	uint32_t
		unsure_until; /* it attracts no traffic before its first checks, or with no slots */
	uint32_t down, unreachable;
	json_t *unwell; /* address: state, for the first few of those */
};

struct outlook {
	struct table_outlook tables[SLOTLB_SERVICES]; /* by service number */
};

/* Returns whether anything changed, or fails. */
int outlook_refresh(struct outlook *outlook, const struct director *director);
void outlook_free(struct outlook *outlook);

/* A list of the backends that are still draining or being removed, with their progress. */
json_t *outlook_drains(struct outlook *outlook, const struct director *director);

#endif
