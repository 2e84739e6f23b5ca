// SPDX-License-Identifier: LGPL-2.1
#define XXH_INLINE_ALL
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>
#include "placement/continuum.h"
#include "placement/sort.h"

#define MEMCACHED_PORT 11211
#define KETAMA_POINTS 160 /* of a server of average weight */

/* A point and its owner in one number, which sorts by point and then by @rank. */
static uint64_t pack(uint64_t point, uint16_t rank)
{
	return point << 16 | rank;
}

void continuum_build(const struct ring_member *members, size_t count, uint32_t vnodes,
		     uint16_t *owners, uint32_t slots)
{
	AUTOFREE uint64_t *firsts = xcalloc(slots, sizeof(*firsts));
	uint16_t next = RING_NOBODY;

	/* A slot goes to the first point at or after its start, so no sort is needed. */
	for (uint32_t slot = 0; slot < slots; slot++)
		owners[slot] = RING_NOBODY;
	for (size_t i = 0; i < count; i++) {
		for (uint64_t node = 0; node < (uint64_t)members[i].weight * vnodes; node++) {
			uint64_t name = htole64(node);
			uint64_t point = XXH64(&name, sizeof(name), members[i].identity);
			uint32_t slot = (point >> 32) * slots >> 32;

			if (owners[slot] == RING_NOBODY || point < firsts[slot]) {
				firsts[slot] = point;
				owners[slot] = i;
			}
		}
	}

	for (uint32_t slot = 0; slot < slots && next == RING_NOBODY; slot++)
		next = owners[slot];
	for (uint32_t slot = slots; slot--;) {
		if (owners[slot] != RING_NOBODY)
			next = owners[slot];
		owners[slot] = next;
	}
}

/*
 * libmemcached counts in single precision, and its rounding shows: each of 25 equal servers gets 39
 * digests, not 40. The casts keep every step at that precision.
 */
static uint32_t ketama_digests(uint32_t weight, uint64_t total_weight, uint32_t servers)
{
	float share = (float)weight / (float)total_weight;
	float points = share * (float)KETAMA_POINTS;

	return (uint32_t)(float)(points / KETAMA_WORDS * (float)servers);
}

static uint64_t *add_points(const struct ketama_server *server, uint16_t index, uint32_t digests,
			    uint64_t *points)
{
	for (uint32_t digest = 0; digest < digests; digest++) {
		uint32_t words[KETAMA_WORDS];
		char name[512];
		int size;

		if (!server->port || server->port == MEMCACHED_PORT)
			size = snprintf(name, sizeof(name), "%.255s-%u", server->host, digest);
		else
			size = snprintf(name, sizeof(name), "%.255s:%u-%u", server->host,
					server->port, digest);
		key_ketama_words(name, size, words);
		for (unsigned int word = 0; word < KETAMA_WORDS; word++)
			*points++ = pack(words[word], index);
	}
	return points;
}

static void lay_out_arcs(const uint64_t *points, size_t count, struct layout *layout)
{
	uint32_t cell = 0;

	layout_init(layout, SCHEME_KETAMA, count + 1);
	for (size_t i = 0; i < count; i++) {
		if (cell && layout->ends[cell - 1] == points[i] >> 16)
			continue;
		layout->ends[cell] = points[i] >> 16;
		layout->owners[cell++] = (uint16_t)points[i];
	}
	/* Beyond the last point, the ring comes round to the first. */
	if (!cell || layout->ends[cell - 1] != UINT32_MAX) {
		layout->ends[cell] = UINT32_MAX;
		layout->owners[cell++] = layout->owners[0];
	}
	layout->count = cell;
	layout_finish(layout);
}

void continuum_build_ketama(const struct ketama_server *servers, size_t count,
			    struct layout *layout)
{
	/* Rounding up can give a server one digest more than its share. */
	AUTOFREE uint64_t *points =
		xcalloc(count, (KETAMA_POINTS + KETAMA_WORDS) * sizeof(*points));
	uint64_t total_weight = 0, *end = points;
	uint32_t weighted = 0;

	for (size_t i = 0; i < count; i++) {
		total_weight += servers[i].weight;
		weighted += servers[i].weight > 0;
	}
	for (size_t i = 0; i < count; i++)
		if (servers[i].weight)
			end = add_points(&servers[i], i,
					 ketama_digests(servers[i].weight, total_weight, weighted),
					 end);
	sort_numbers(points, end - points);
	lay_out_arcs(points, end - points, layout);
}
