// SPDX-License-Identifier: LGPL-2.1
/*
 * Solr's compositeId router. An id has up to three parts, "app!user!doc", and each supplies some
 * bits of the hash, from the top down. Malformed ids go where Solr sends them, however odd.
 */
#include <murmurhash.h>
#include <string.h>
#include "placement/keys.h"

#define MAX_PARTS 3
#define BAD_WIDTH (-1)
/* The hashes that share a 16-bit prefix, which Solr tries to keep in one shard. */
#define PREFIX_SPAN INT64_C(0x10000)

struct part {
	const char *text;
	size_t size;
};

static uint32_t murmur3(struct part part)
{
	uint32_t hash;

	lmmh_x86_32(part.text, part.size, 0, &hash);
	return hash;
}

static unsigned int split_id(const char *id, size_t size, struct part parts[MAX_PARTS])
{
	unsigned int count = 0;
	const char *bang;

	while (count < MAX_PARTS - 1 && (bang = memchr(id, '!', size))) {
		parts[count++] = (struct part){ id, bang - id };
		size -= bang + 1 - id;
		id = bang + 1;
	}
	parts[count++] = (struct part){ id, size };

	/* "a!!" counts as "a!". */
	if (count == MAX_PARTS && !parts[1].size && !parts[2].size)
		count--;
	return count;
}

/* Cuts "/BITS" off @part and returns the number, or @usual if there is none. */
static int take_width(struct part *part, int usual)
{
	const char *slash = memchr(part->text, '/', part->size), *end = part->text + part->size;
	uint32_t width = 0;

	if (!slash || slash == part->text)
		return usual;
	part->size = slash - part->text;
	for (const char *digit = slash + 1; digit < end; digit++) {
		if (*digit < '0' || *digit > '9')
			return BAD_WIDTH;
		width = width * 10 + (*digit - '0');
	}
	return (int32_t)width > 32 ? BAD_WIDTH : (int32_t)width;
}

/* Java takes a shift count modulo 32, which decides what a bad width does. */
static uint32_t top_bits(uint32_t width)
{
	return width ? UINT32_MAX << (-width & 31) : 0;
}

uint32_t key_solr_hash(const void *key, size_t size)
{
	struct part parts[MAX_PARTS];
	unsigned int count = split_id(key, size, parts);
	uint32_t first, both, high, middle, low;

	if (count == 1)
		return murmur3(parts[0]);

	first = take_width(&parts[0], count == 2 ? 16 : 8);
	high = top_bits(first);
	if (count == 2) {
		low = first == 32 ? 0 : UINT32_MAX >> (first & 31);
		return (murmur3(parts[0]) & high) | (murmur3(parts[1]) & low);
	}

	both = first + take_width(&parts[1], 8);
	middle = high ^ top_bits(both);
	low = both == 32 ? 0 : ~(high | middle);
	return (murmur3(parts[0]) & high) | (murmur3(parts[1]) & middle) |
	       (murmur3(parts[2]) & low);
}

/*
 * Solr means to round each end to the nearest prefix boundary. The two candidates that it compares
 * lie a whole span below and above the next boundary, so the lower always wins, unless the end is
 * on a boundary already.
 */
void key_solr_ends(uint32_t *ends, uint32_t shards)
{
	int64_t step = UINT32_MAX / shards;

	for (uint32_t shard = 0; shard < shards; shard++) {
		int64_t beyond = (shard + 1) * (step + 1);

		if (step >= 16 * PREFIX_SPAN)
			beyond -= beyond % PREFIX_SPAN;
		ends[shard] = MIN(beyond - 1, UINT32_MAX);
	}
	ends[shards - 1] = UINT32_MAX;
}
