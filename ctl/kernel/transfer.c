// SPDX-License-Identifier: GPL-2.0
#include "kernel/transfer.h"

#include <errno.h>
#include <stdlib.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include "base/parallel.h"
#include "kernel/host_identity.h"
#include "kernel/inner.h"

struct inner_key {
	enum director_map outer;
	uint32_t key;
};

struct transfer {
	const struct director *from, *to;
	struct inner_key *keys;
	size_t key_count;
};

static void add_key(struct transfer *transfer, enum director_map outer, uint32_t key)
{
	if (inner_exists(transfer->from, outer, key))
		*APPEND(transfer->keys, transfer->key_count) = (struct inner_key){ outer, key };
}

static void add_service_keys(struct transfer *transfer, uint32_t number, bool with_tables)
{
	for (uint32_t first = 0; first < SLOTLB_WIDE_IDS; first += SLOTLB_PAGE_IDS)
		add_key(transfer, MAP_COUNTERS, slotlb_page_key(number, first));
	if (!with_tables)
		return;
	add_key(transfer, MAP_NARROWS, number);
	add_key(transfer, MAP_WIDES, number);
	add_key(transfer, MAP_DETAILS, 2 * number);
	add_key(transfer, MAP_DETAILS, 2 * number + 1);
}

static int share_inner_map(size_t index, void *context)
{
	const struct transfer *transfer = context;
	struct inner_key key = transfer->keys[index];
	CLEANUP(close_indirect) int fd = inner_open_fd(transfer->from, key.outer, key.key);

	return fd < 0 ?
		       -1 :
		       inner_install(&(struct inner){ .fd = fd }, transfer->to, key.outer, key.key);
}

int transfer_inner_maps(const struct director *from, const struct director *to, bool with_tables)
{
	struct transfer transfer = { .from = from, .to = to };
	int result;

	for (uint32_t segment = 0; segment < SLOTLB_SEGMENTS; segment++)
		add_key(&transfer, MAP_RECORDS, segment);
	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++)
		if (from->device->listings[number].cookie)
			add_service_keys(&transfer, number, with_tables);
	result = parallel_for(transfer.key_count, SWAP_THREADS, share_inner_map, &transfer);
	free(transfer.keys);
	return result;
}

int transfer_device(const struct slotlb_device *from, struct director *to)
{
	struct slotlb_device *device = to->device;
	uint32_t standby_index = !device->index;

	if (host_update_macs(to))
		return -1;
	director_initialise(to);
	memcpy(device->blocks, from->blocks, sizeof(device->blocks));
	memcpy(device->listings, from->listings, sizeof(device->listings));
	device->syn_cache = from->syn_cache;
	device->record_secret = from->record_secret;
	device->handover_token = from->handover_token;
	device->service_ways = from->service_ways;
	device->origin = from->origin;
	device->last_cookie = from->last_cookie;
	device->record_limit = from->record_limit;
	device->indexes[standby_index] = from->indexes[from->index];
	__atomic_store_n(&device->index, standby_index, __ATOMIC_RELEASE);
	return 0;
}

int transfer_outcomes(const uint64_t counts[SLOTLB_OUTCOME_COUNT], const struct director *to)
{
	AUTOFREE struct slotlb_stats *stats =
		xcalloc(MAX(libbpf_num_possible_cpus(), 1), sizeof(*stats));
	uint32_t zero = 0;

	if (bpf_map_lookup_elem(to->maps[MAP_STATS], &zero, stats))
		return fail_errno(errno, "cannot read the counters");
	for (int outcome = 0; outcome < SLOTLB_OUTCOME_COUNT; outcome++)
		stats[0].outcomes[outcome] += counts[outcome];
	if (bpf_map_update_elem(to->maps[MAP_STATS], &zero, stats, BPF_ANY))
		return fail_errno(errno, "cannot write the counters");
	return 0;
}

int transfer_all(const struct director *from, struct director *to)
{
	uint64_t counts[SLOTLB_OUTCOME_COUNT];

	if (transfer_inner_maps(from, to, true) || director_outcomes(from, counts) ||
	    transfer_outcomes(counts, to))
		return -1;
	return transfer_device(from->device, to);
}
