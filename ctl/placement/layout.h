/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A layout cuts all possible keys into cells, and gives each cell an owner. In most schemes a cell
 * is a slot. For ketama it is an arc of the ring, and for ordered keys a range.
 */
#ifndef SLOTLB_PLACEMENT_LAYOUT_H
#define SLOTLB_PLACEMENT_LAYOUT_H

#include "placement/keys.h"
#include "placement/ring.h"

enum scheme {
	SCHEME_PLAIN,
	SCHEME_REDIS,
	SCHEME_KAFKA,
	SCHEME_SOLR,
	SCHEME_KETAMA,
	SCHEME_RANGE,
	SCHEME_TURNS,
};

struct range_start {
	char *key;
	size_t size;
};

struct layout {
	enum scheme scheme;
	uint32_t count;
	uint16_t *owners; /* of each cell, or RING_NOBODY */

	/* Solr and ketama: the last hash of each cell. They ascend, and end at UINT32_MAX. */
	uint32_t *ends;
	uint32_t *guide; /* the first cell to try for each value of hash >> guide_shift */
	unsigned int guide_shift;

	struct range_start *starts; /* ordered keys: they ascend from the empty key */
};

/* Nobody owns the cells yet. The caller fills in ends or starts, then calls layout_finish(). */
void layout_init(struct layout *layout, enum scheme scheme, uint32_t count);
void layout_finish(struct layout *layout);
void layout_free(struct layout *layout);

/* Whether a key is placed by its turn and not by its bytes. A null @key is no key. */
static inline bool layout_takes_turns(const struct layout *layout, const void *key)
{
	return layout->scheme == SCHEME_TURNS || (layout->scheme == SCHEME_KAFKA && !key);
}

struct spot {
	uint32_t cell;
	uint32_t slot; /* what users see: the cell, or ketama's point */
};

/* For a key that does not take turns. */
struct spot layout_find(const struct layout *layout, const void *key, size_t size);

/* For any key, in one thread. */
static inline struct spot layout_place(const struct layout *layout, const void *key, size_t size,
				       uint64_t *turn)
{
	uint32_t cell;

	if (!layout_takes_turns(layout, key))
		return layout_find(layout, key, size);
	cell = (*turn)++ % layout->count;
	return (struct spot){ cell, cell };
}

/* The cell of a slot as users see it, or layout->count if there is no such slot. */
uint32_t layout_cell(const struct layout *layout, uint32_t slot);
/* The last slot of a cell. */
uint32_t layout_slot(const struct layout *layout, uint32_t cell);
/* The fraction of all keys in a cell. Ranges count alike, since only real keys could tell. */
double layout_share(const struct layout *layout, uint32_t cell);

/*
 * Cuts two layouts at each other's boundaries, so that they have the same cells and each key keeps
 * its owners. Returns false, with both unchanged, if they hash keys in different ways.
 */
bool layout_align(struct layout *a, struct layout *b);

#endif
