// SPDX-License-Identifier: GPL-2.0
/* Hash and displace: the fullest buckets go first, each at the first displacement that fits. */
#include "kernel/directory.h"

#include <stdlib.h>
#include "kernel/inner.h"

enum { MAX_ATTEMPTS = 1000 };

struct key {
	const struct slotlb_entry *entry;
	uint64_t hash;
	uint32_t bucket, bucket_size;
};

void directory_add(struct directory *directory, const struct listener *listener, uint32_t number,
		   uint32_t cookie, bool by_source)
{
	enum slotlb_match match = listener->port ? SLOTLB_MATCH_PORT : SLOTLB_MATCH_ALL_PORTS;
	bool ipv6 = !ip_is_v4(&listener->address);
	const uint32_t selectors[] = {
		slotlb_selector(match, ipv6, listener->protocol, to_be16(listener->port)),
		slotlb_selector(SLOTLB_MATCH_ADDRESS, ipv6, listener->protocol, 0),
		slotlb_selector(SLOTLB_MATCH_ADDRESS, ipv6, 0, 0),
	};
	bool own = directory->own_count &&
		   bsearch(&listener->address, directory->own, directory->own_count,
			   sizeof(*directory->own), ip_order);

	directory->has_all_ports |= !listener->port;
	for (size_t i = 0; i < ARRAY_SIZE(selectors); i++)
		*APPEND(directory->entries, directory->count) = (struct slotlb_entry){
			.address = listener->address,
			.selector = selectors[i],
			.service = number,
			.cookie = cookie,
			.by_source = by_source,
			.own = own,
		};
}

static int by_key(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct slotlb_entry, service));
}

/* Listeners on one address share its entry, which names a service only if there is just one. */
static void merge_equal_keys(struct directory *directory)
{
	struct slotlb_entry *entries = directory->entries;
	size_t last = 0;

	if (!directory->count)
		return;
	qsort(entries, directory->count, sizeof(*entries), by_key);
	for (size_t i = 1; i < directory->count; i++) {
		if (by_key(&entries[last], &entries[i]))
			entries[++last] = entries[i];
		else if (entries[last].service != entries[i].service)
			entries[last].by_source = false;
	}
	directory->count = last + 1;
}

static int fullest_first(const void *a, const void *b)
{
	const struct key *x = a, *y = b;

	return (int)(y->bucket_size - x->bucket_size) ?: (int)(x->bucket - y->bucket);
}

static struct slotlb_entry *entry_at(struct slotlb_index *index, const struct key *key,
				     uint16_t displacement)
{
	return &index->entries[slotlb_index_position(key->hash, displacement)];
}

/* As low as it goes, from @first_free on, which keeps a small index in few cache lines. */
static bool place_bucket(struct slotlb_index *index, const struct key *keys, uint32_t first_free)
{
	for (uint32_t position = first_free; position < SLOTLB_INDEX_ENTRIES; position++) {
		uint16_t displacement = slotlb_index_position(keys->hash, position);
		uint32_t fitting = 0;

		while (fitting < keys->bucket_size &&
		       !entry_at(index, &keys[fitting], displacement)->selector)
			fitting++;
		if (fitting < keys->bucket_size)
			continue;
		index->displacements[keys->bucket] = displacement;
		for (uint32_t i = 0; i < keys->bucket_size; i++) {
			struct slotlb_entry *entry = entry_at(index, &keys[i], displacement);

			/* Two keys of the bucket collide, and would at any displacement. */
			if (entry->selector)
				return false;
			*entry = *keys[i].entry;
		}
		return true;
	}
	return false;
}

static bool place_all(struct slotlb_index *index, const struct directory *directory)
{
	AUTOFREE uint32_t *sizes = xcalloc(SLOTLB_INDEX_BUCKETS, sizeof(*sizes));
	AUTOFREE struct key *keys = xcalloc(directory->count, sizeof(*keys));
	uint32_t first_free = 0;

	for (size_t i = 0; i < directory->count; i++) {
		const struct slotlb_entry *entry = &directory->entries[i];

		keys[i].entry = entry;
		keys[i].hash = slotlb_index_hash(index->multiplier, &entry->address,
						 !ip_is_v4(&entry->address), entry->selector);
		keys[i].bucket = slotlb_index_bucket(keys[i].hash);
		sizes[keys[i].bucket]++;
	}
	for (size_t i = 0; i < directory->count; i++)
		keys[i].bucket_size = sizes[keys[i].bucket];
	qsort(keys, directory->count, sizeof(*keys), fullest_first);
	for (size_t i = 0; i < directory->count; i += keys[i].bucket_size) {
		while (index->entries[first_free].selector)
			first_free++;
		if (!place_bucket(index, &keys[i], first_free))
			return false;
	}
	return true;
}

static int build(struct slotlb_index *index, const struct directory *directory)
{
	for (uint64_t attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
		memset(index, 0, sizeof(*index));
		index->multiplier = slotlb_mix(slotlb_mix(attempt)) | 1;
		index->has_only_single_ports = !directory->has_all_ports;
		if (place_all(index, directory))
			return 0;
	}
	return fail("cannot index %zu service addresses", directory->count);
}

int directory_publish(struct directory *directory, const struct director *director, uint64_t stamp)
{
	struct slotlb_device *device = director->device;
	uint32_t spare = !device->index;

	/* Whoever left the stamp void may have switched, and died before packets left the spare. */
	if (!device->index_stamp && inner_await_packets(director))
		return -1;
	device->index_stamp = 0;
	merge_equal_keys(directory);
	if (build(&device->indexes[spare], directory))
		return -1;
	__atomic_store_n(&device->index, spare, __ATOMIC_RELEASE);
	if (inner_await_packets(director))
		return -1;
	device->index_stamp = stamp;
	return 0;
}
