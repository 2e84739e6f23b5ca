/* SPDX-License-Identifier: LGPL-2.1 */
/* Walks round a layout from a key's cell, to find the backends that come after its owner. */
#ifndef SLOTLB_PLACEMENT_WALK_H
#define SLOTLB_PLACEMENT_WALK_H

#include "placement/layout.h"

enum { WALK_MAX_OWNERS = 8192 };

struct walk {
	const uint16_t *owners;
	uint32_t *next;	       /* for each cell, the next one round that has another owner */
	const uint16_t *zones; /* of each owner, below WALK_MAX_OWNERS */
	size_t owner_count, zone_count; /* of those that hold a cell */
};

/* Either every cell has an owner or none has. @layout and @zones must outlive @walk. */
void walk_init(struct walk *walk, const struct layout *layout, const uint16_t *zones);
void walk_free(struct walk *walk);

/*
 * Fills @picks with up to @wanted distinct owners, that of @cell first, and returns how many. A
 * zone is used twice only when all have been used. Allocates nothing.
 */
size_t walk_replicas(const struct walk *walk, uint32_t cell, uint16_t *picks, size_t wanted);

#endif
