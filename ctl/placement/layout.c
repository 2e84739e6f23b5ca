// SPDX-License-Identifier: LGPL-2.1
#include <stdlib.h>
#include <string.h>
#include "placement/layout.h"

static bool has_ends(enum scheme scheme)
{
	return scheme == SCHEME_SOLR || scheme == SCHEME_KETAMA;
}

void layout_init(struct layout *layout, enum scheme scheme, uint32_t count)
{
	*layout = (struct layout){ .scheme = scheme, .count = count };
	layout->owners = xcalloc(count, sizeof(*layout->owners));
	for (uint32_t cell = 0; cell < count; cell++)
		layout->owners[cell] = RING_NOBODY;
	if (has_ends(scheme))
		layout->ends = xcalloc(count, sizeof(*layout->ends));
	if (scheme == SCHEME_RANGE)
		layout->starts = xcalloc(count, sizeof(*layout->starts));
}

/*
 * A binary search of a ring mispredicts at every other step. With more entries in the guide than
 * there are cells, the first cell tried is nearly always the one.
 */
void layout_finish(struct layout *layout)
{
	unsigned int bits = 8;
	uint32_t cell = 0;

	if (!layout->ends)
		return;
	while (1U << bits < 2 * layout->count)
		bits++;
	layout->guide_shift = 32 - bits;
	layout->guide = xcalloc(1U << bits, sizeof(*layout->guide));
	for (uint32_t entry = 0; entry < 1U << bits; entry++) {
		while (layout->ends[cell] < entry << layout->guide_shift)
			cell++;
		layout->guide[entry] = cell;
	}
}

void layout_free(struct layout *layout)
{
	for (uint32_t cell = 0; layout->starts && cell < layout->count; cell++)
		free(layout->starts[cell].key);
	free(layout->starts);
	free(layout->guide);
	free(layout->ends);
	free(layout->owners);
	*layout = (struct layout){};
}

static uint32_t cell_of_hash(const struct layout *layout, uint32_t hash)
{
	uint32_t cell = layout->guide[hash >> layout->guide_shift];

	/* The first step is a common one, so it is not a branch. */
	cell += layout->ends[cell] < hash;
	while (layout->ends[cell] < hash)
		cell++;
	return cell;
}

static int compare_key(const struct range_start *start, const void *key, size_t size)
{
	int order = memcmp(start->key, key, MIN(start->size, size));

	return order ? order : (start->size > size) - (start->size < size);
}

static int range_start_compare(const struct range_start *a, const struct range_start *b)
{
	return compare_key(a, b->key, b->size);
}

static uint32_t cell_of_ordered_key(const struct layout *layout, const void *key, size_t size)
{
	uint32_t cell = 0;

	for (uint32_t left = layout->count; left > 1; left -= left / 2)
		if (compare_key(&layout->starts[cell + left / 2], key, size) <= 0)
			cell += left / 2;
	return cell;
}

struct spot layout_find(const struct layout *layout, const void *key, size_t size)
{
	uint32_t words[KETAMA_WORDS], cell;

	if (!key) {
		key = "";
		size = 0;
	}
	switch (layout->scheme) {
	case SCHEME_KETAMA:
		key_ketama_words(key, size, words);
		return (struct spot){ cell_of_hash(layout, words[0]), words[0] };
	case SCHEME_REDIS:
		cell = key_redis_slot(key, size);
		break;
	case SCHEME_KAFKA:
		cell = key_kafka_partition(key, size, layout->count);
		break;
	case SCHEME_SOLR:
		cell = cell_of_hash(layout, key_solr_hash(key, size) ^ SOLR_SIGN);
		break;
	case SCHEME_RANGE:
		cell = cell_of_ordered_key(layout, key, size);
		break;
	default:
		cell = key_plain_slot(key, size, layout->count);
	}
	return (struct spot){ cell, cell };
}

uint32_t layout_cell(const struct layout *layout, uint32_t slot)
{
	if (layout->scheme == SCHEME_KETAMA)
		return cell_of_hash(layout, slot);
	return MIN(slot, layout->count);
}

uint32_t layout_slot(const struct layout *layout, uint32_t cell)
{
	return layout->scheme == SCHEME_KETAMA ? layout->ends[cell] : cell;
}

double layout_share(const struct layout *layout, uint32_t cell)
{
	if (!layout->ends)
		return 1.0 / layout->count;
	return (layout->ends[cell] - (cell ? layout->ends[cell - 1] : -1.0)) / 0x1p32;
}

/* Which of two cells ends first: negative for @a's, 0 if they end together. */
static int compare_cell_ends(const struct layout *a, uint32_t i, const struct layout *b, uint32_t j)
{
	bool a_is_last = i + 1 == a->count, b_is_last = j + 1 == b->count;

	if (a_is_last || b_is_last)
		return a_is_last - b_is_last;
	if (a->scheme != SCHEME_RANGE)
		return (a->ends[i] > b->ends[j]) - (a->ends[i] < b->ends[j]);
	return range_start_compare(&a->starts[i + 1], &b->starts[j + 1]);
}

/* Fills @cut with @layout, cut at the boundaries of @other as well. */
static void cut_layout(struct layout *cut, const struct layout *layout, const struct layout *other)
{
	uint32_t i = 0, j = 0, cell;

	layout_init(cut, layout->scheme, layout->count + other->count);
	for (cell = 0; i < layout->count; cell++) {
		int order = compare_cell_ends(layout, i, other, j);

		cut->owners[cell] = layout->owners[i];
		if (layout->scheme != SCHEME_RANGE) {
			cut->ends[cell] = MIN(layout->ends[i], other->ends[j]);
		} else {
			const struct range_start *start = &layout->starts[i];

			if (range_start_compare(start, &other->starts[j]) < 0)
				start = &other->starts[j];
			cut->starts[cell] =
				(struct range_start){ xstrdup(start->key), start->size };
		}
		i += order <= 0;
		j += order >= 0;
	}
	cut->count = cell;
	layout_finish(cut);
}

bool layout_align(struct layout *a, struct layout *b)
{
	struct layout cut_a, cut_b;

	if (a->scheme != b->scheme)
		return false;
	if (a->scheme != SCHEME_RANGE && !has_ends(a->scheme))
		return a->count == b->count;

	cut_layout(&cut_a, a, b);
	cut_layout(&cut_b, b, a);
	layout_free(a);
	layout_free(b);
	*a = cut_a;
	*b = cut_b;
	return true;
}
