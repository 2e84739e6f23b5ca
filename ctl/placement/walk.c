// SPDX-License-Identifier: LGPL-2.1
#include <stdlib.h>
#include "placement/walk.h"

struct seen {
	uint64_t bits[WALK_MAX_OWNERS / 64];
};

/* Returns whether @number is new. */
static bool see(struct seen *seen, uint16_t number)
{
	uint64_t bit = UINT64_C(1) << number % 64, before = seen->bits[number / 64];

	seen->bits[number / 64] |= bit;
	return !(before & bit);
}

void walk_init(struct walk *walk, const struct layout *layout, const uint16_t *zones)
{
	const uint16_t *owners = layout->owners;
	struct seen seen_owners = {}, seen_zones = {};
	uint32_t next = 0;

	*walk = (struct walk){ .owners = owners, .zones = zones };
	walk->next = xcalloc(layout->count, sizeof(*walk->next));
	if (owners[0] == RING_NOBODY)
		return;

	while (next + 1 < layout->count && owners[next] == owners[layout->count - 1])
		next++;
	for (uint32_t cell = layout->count; cell--;) {
		if (cell + 1 < layout->count && owners[cell + 1] != owners[cell])
			next = cell + 1;
		walk->next[cell] = next;
		if (see(&seen_owners, owners[cell])) {
			walk->owner_count++;
			walk->zone_count += see(&seen_zones, zones[owners[cell]]);
		}
	}
}

void walk_free(struct walk *walk)
{
	free(walk->next);
}

size_t walk_replicas(const struct walk *walk, uint32_t cell, uint16_t *picks, size_t wanted)
{
	struct seen owners = {}, zones = {};
	size_t count = 0;

	wanted = MIN(wanted, walk->owner_count);
	for (uint32_t at = cell; count < MIN(wanted, walk->zone_count); at = walk->next[at]) {
		uint16_t owner = walk->owners[at];

		if (see(&zones, walk->zones[owner])) {
			see(&owners, owner);
			picks[count++] = owner;
		}
	}
	for (uint32_t at = cell; count < wanted; at = walk->next[at])
		if (see(&owners, walk->owners[at]))
			picks[count++] = walk->owners[at];
	return count;
}
