// SPDX-License-Identifier: GPL-2.0
#include "kernel/records.h"

#include <errno.h>
#include <pthread.h>
#include <bpf/bpf.h>

static int segment_count(const struct director *director)
{
	int count = 0;

	while (count < SLOTLB_SEGMENTS && director->device->blocks[count])
		count++;
	return count;
}

uint64_t records_room(const struct director *director)
{
	uint64_t blocks = 0;

	for (int segment = 0; segment < SLOTLB_SEGMENTS; segment++)
		blocks += director->device->blocks[segment];
	return blocks * SLOTLB_BLOCK_ROOM;
}

bool records_can_grow(const struct director *director)
{
	return segment_count(director) < SLOTLB_SEGMENTS;
}

static uint32_t count_unexpired(const struct slotlb_block *block, uint32_t now)
{
	uint32_t count = 0;

	for (int bucket = 0; bucket < SLOTLB_BUCKETS; bucket++)
		for (int way = 0; way < SLOTLB_WAYS; way++)
			count += block->buckets[bucket].stamps[way].expires > now;
	return count;
}

/* A block is copied, since mapping a segment takes time in proportion to its size. */
uint64_t records_estimate_used(const struct director *director)
{
	AUTOFREE struct slotlb_block *block = xcalloc(1, sizeof(*block));
	uint32_t now = ticks_now(), zero = 0;
	uint64_t count = 0;

	for (int segment = 0; segment < segment_count(director); segment++) {
		CLEANUP(close_indirect) int fd = inner_open_fd(director, MAP_RECORDS, segment);

		if (fd >= 0 && !bpf_map_lookup_elem(fd, &zero, block))
			count += (uint64_t)count_unexpired(block, now) *
				 director->device->blocks[segment];
	}
	return count;
}

static int add_segment(const struct director *director, uint32_t room)
{
	int segment = segment_count(director);
	uint64_t have = records_room(director);
	uint32_t blocks;

	if (have >= room)
		return 0;
	if (segment == SLOTLB_SEGMENTS) {
		report("warning: flow-records has been raised %d times during these moves; the rest takes effect after them",
		       SLOTLB_SEGMENTS - 1);
		return 0;
	}
	blocks = DIV_ROUND_UP(room - have, SLOTLB_BLOCK_ROOM);
	if (inner_install_new(director, MAP_RECORDS, segment, blocks))
		return fail_within("no memory for %u flow records; lower flow-records", room);
	director->device->blocks[segment] = blocks;
	return 0;
}

int records_reserve(const struct director *director, uint32_t room)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	int result;

	pthread_mutex_lock(&mutex);
	result = add_segment(director, room);
	pthread_mutex_unlock(&mutex);
	return result;
}

void records_release(const struct director *director)
{
	for (int segment = SLOTLB_SEGMENTS - 1; segment >= 0; segment--) {
		director->device->blocks[segment] = 0;
		inner_remove(director, MAP_RECORDS, segment);
	}
}

bool record_holds(const struct live *live, const struct record *record, uint32_t now)
{
	uint16_t id = slotlb_get_backend_id(&record->body);

	return id < live->notes->id_count &&
	       slotlb_record_holds(record->body.generation, live_backend(live, id),
				   slotlb_get_class(record->stamp.key), now);
}

bool record_flow(const struct live *live, const struct record *record, struct slotlb_flow *flow)
{
	enum slotlb_class class = slotlb_get_class(record->stamp.key);

	*flow = (struct slotlb_flow){ .client = ip_from_bytes(AF_INET6, record->body.client),
				      .ports = record->body.ports };
	flow->ipv6 = !ip_is_v4(&flow->client);
	if (class == SLOTLB_CLASS_CLIENT)
		return true;
	flow->protocol = class == SLOTLB_CLASS_UDP ? IPPROTO_UDP : IPPROTO_TCP;
	for (uint32_t i = 0; i < live->notes->listener_count; i++) {
		struct slotlb_lookup lookup;

		flow->service = live->listeners[i].address;
		slotlb_lookup_init(&lookup, live->table, flow, class,
				   live->director->device->record_secret);
		if (ip_is_v4(&flow->service) != flow->ipv6 &&
		    (lookup.key ^ record->stamp.key) <= SLOTLB_STATE_MASK)
			return true;
	}
	return false;
}

static void walk_bucket(const struct slotlb_bucket *bucket, uint32_t now,
			void (*visit)(const struct record *record, void *context), void *context)
{
	for (int cell = 0; cell < SLOTLB_WAYS; cell++) {
		struct record record;

		record.stamp.whole = __atomic_load_n(&bucket->stamps[cell].whole, __ATOMIC_ACQUIRE);
		if (!(record.stamp.key & SLOTLB_KEY_CLASS_MASK) ||
		    slotlb_get_expiry(record.stamp, &bucket->records[cell]) <= now)
			continue;
		record.body = bucket->records[cell];
		visit(&record, context);
	}
}

int records_walk(const struct director *director, uint32_t now,
		 void (*visit)(const struct record *record, void *context), void *context)
{
	for (int number = 0; number < segment_count(director); number++) {
		AUTO_INNER struct inner segment = {};
		const struct slotlb_bucket *buckets;

		if (inner_open(&segment, director, MAP_RECORDS, number))
			return errno == ENOENT ? 0 : -1;
		buckets = segment.data;
		for (size_t i = 0; i < segment.size / sizeof(*buckets); i++)
			walk_bucket(&buckets[i], now, visit, context);
	}
	return 0;
}

int records_find(struct live *live, const struct slotlb_flow *flow, enum slotlb_class class,
		 uint32_t now, struct record *record)
{
	struct slotlb_lookup lookup;

	slotlb_lookup_init(&lookup, live->table, flow, class,
			   live->director->device->record_secret);
	for (int number = 0; number < segment_count(live->director); number++) {
		/* Kept open in the live table, for a caller that looks up millions of flows. */
		struct inner *segment = &live->segments[number];
		struct slotlb_block *block;
		struct slotlb_cell cell;

		if (!segment->data && inner_open(segment, live->director, MAP_RECORDS, number))
			return errno == ENOENT ? 0 : -1;
		block = segment->data;
		block += slotlb_scale(lookup.hash, segment->size / sizeof(*block));
		if (slotlb_block_find(block, &lookup, now, false, &cell)) {
			*record = (struct record){ cell.seen, *cell.record };
			return 1;
		}
	}
	return 0;
}
