// SPDX-License-Identifier: GPL-2.0
/*
 * From layout 1. Its flow records, counter pages, index and fragment cache are valid as they are.
 * Tables differ only in fields that were unused. Moves had one base and deadline for both
 * protocols, and what packets did to them was in a map of its own.
 */
#include "kernel/upgrade.h"

#include <errno.h>
#include <stdlib.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include "base/parallel.h"
#include "kernel/live.h"
#include "kernel/transfer.h"

enum { V1_FIRST_DROP = 8, V1_OUTCOME_COUNT = 21 };

struct v1_device {
	uint32_t zero, trace_until, index, jiffy_ns, blocks[SLOTLB_SEGMENTS];
	uint64_t record_secret, handover_token;
	struct slotlb_filter filter;
	uint64_t origin, index_stamp;
	uint32_t last_cookie, record_room, splitter_id, unused;
	struct slotlb_listing listings[SLOTLB_SERVICES];
	struct slotlb_index indexes[2];
};

struct v1_stats {
	uint64_t outcomes[V1_OUTCOME_COUNT];
	struct slotlb_budget errors, traces;
};

/* The fields of a table from `timeouts` to `id`. */
struct v1_table_tail {
	uint32_t idle[2], move_count, stock, unused[2];
};

struct v1_move {
	uint16_t owner, base;
	uint32_t deadline, until;
	uint16_t epoch, candidates[SLOTLB_CANDIDATES];
};

/* By slot. */
struct v1_activity {
	uint32_t extended_deadline, non_owner_expiry;
};

struct v1_notes {
	char name[64];
	uint64_t digest, inputs;
	int64_t idle_ms[2], drain_ms;
	uint64_t table_id;
	uint32_t epoch, opening_until, horizon, listener_count, id_count;
	uint16_t last_generation;
	uint8_t forward, hash;
	bool tcp, udp, all_down, carried;
};

static_assert(sizeof(struct v1_device) == 2556096 && sizeof(struct slotlb_narrow) == 91712 &&
		      sizeof(struct slotlb_wide) == 1082944 && sizeof(struct listener) == 24 &&
		      sizeof(struct backend_note) == 112,
	      "a structure that layout 1 shares has changed, and needs a conversion here");

struct v1_service {
	struct inner table, detail, activity;
	struct v1_table_tail tail;
	bool wide;
};

struct upgrade {
	const struct director *old, *new;
	int activity_map;
};

bool can_upgrade(uint32_t layout)
{
	return layout == 1;
}

bool can_reuse_in_upgrade(enum director_map map)
{
	return map == MAP_PIECES || map == MAP_TRACE;
}

static void close_v1_service(struct v1_service *service)
{
	inner_close(&service->table);
	inner_close(&service->detail);
	inner_close(&service->activity);
}

/* Leaves errno at ENOENT if service @number has no table. */
static int open_v1_service(struct v1_service *service, const struct upgrade *upgrade,
			   uint32_t number)
{
	const struct director *old = upgrade->old;
	const struct slotlb_table *table;

	service->wide = !inner_exists(old, MAP_NARROWS, number);
	if (inner_open(&service->table, old, service->wide ? MAP_WIDES : MAP_NARROWS, number))
		return -1;
	table = service->table.data;
	memcpy(&service->tail, (const char *)table + offsetof(struct slotlb_table, timeouts),
	       sizeof(service->tail));
	if (inner_open(&service->detail, old, MAP_DETAILS, table->detail))
		return -1;
	if (inner_open_in(&service->activity, upgrade->activity_map, "slotlb_slots", number) &&
	    errno != ENOENT)
		return -1;
	return 0;
}

static void convert_table(struct slotlb_table *table, const struct v1_service *old)
{
	memcpy(table, old->table.data, old->table.size);
	table->timeouts[SLOTLB_CLASS_CLIENT] = 0;
	table->move_count = old->tail.move_count;
	table->stock = old->tail.stock;
	table->exempts_stateless_ports = false;
}

static struct slotlb_move convert_move(const struct v1_move *old)
{
	struct slotlb_move move = {
		.deadlines = { old->deadline, old->deadline },
		.ends = { old->until, old->until },
		.bases = { old->base, old->base, old->owner },
		.owner = old->owner,
		.epoch = old->epoch,
	};

	memcpy(move.candidates, old->candidates, sizeof(move.candidates));
	return move;
}

/* The reconciliation that follows the upgrade recomputes the table, since `inputs` is 0. */
static struct table_notes convert_notes(const struct v1_notes *old, bool has_moves)
{
	struct table_notes notes = {
		.digest = old->digest,
		.drain_ms = old->drain_ms,
		.table_id = old->table_id,
		.epoch = old->epoch,
		.opening_until = old->opening_until,
		.horizon = old->horizon,
		.subslots = 1,
		.listener_count = old->listener_count,
		.id_count = old->id_count,
		.last_generation = old->last_generation,
		.forward = old->forward,
		.hash = old->hash,
		.tcp = old->tcp,
		.udp = old->udp,
		.all_down = old->all_down,
		.may_have_flows = true,
		.has_moves = has_moves,
	};

	memcpy(notes.name, old->name, sizeof(notes.name));
	return notes;
}

static int convert_detail(struct inner *detail, const struct v1_service *old)
{
	const struct v1_move *old_moves = old->detail.data;
	const struct v1_notes *old_notes = (const void *)(old_moves + old->tail.move_count);
	struct detail_layout layout =
		detail_layout(old->tail.move_count, old_notes->listener_count, old_notes->id_count);
	struct slotlb_move *moves;

	if (inner_create(detail, MAP_DETAILS, DIV_ROUND_UP(layout.end, sizeof(*moves))))
		return -1;
	moves = detail->data;
	for (uint32_t i = 0; i < old->tail.move_count; i++)
		moves[i] = convert_move(&old_moves[i]);
	*(struct table_notes *)(moves + old->tail.move_count) =
		convert_notes(old_notes, old->activity.data);
	memcpy((char *)detail->data + layout.listeners, old_notes + 1,
	       layout.end - layout.listeners);
	return 0;
}

static void apply_activity(struct slotlb_move *moves, const struct v1_service *old)
{
	const struct v1_activity *activity = old->activity.data;
	const struct slotlb_table *table = old->table.data;
	size_t slot_count = MIN(table->slot_count, old->activity.size / sizeof(*activity));

	for (uint32_t slot = 0; slot < slot_count; slot++) {
		ssize_t index = table_find_move(table, old->wide, slot);
		struct slotlb_move *move;

		if (index < 0)
			continue;
		move = &moves[index];
		for (int class = 0; class < SLOTLB_CLASS_CLIENT && move->ends[class]; class++) {
			slotlb_raise_tick(&move->ends[class], activity[slot].non_owner_expiry);
			slotlb_extend_deadline(move, class, activity[slot].extended_deadline);
		}
	}
}

static int convert_service(size_t number, void *context)
{
	CLEANUP(close_v1_service) struct v1_service old = {};
	AUTO_INNER struct inner table = {}, detail = {};
	const struct upgrade *upgrade = context;
	enum director_map outer;

	if (open_v1_service(&old, upgrade, number))
		return errno == ENOENT ? 0 : -1;
	outer = old.wide ? MAP_WIDES : MAP_NARROWS;
	if (inner_create(&table, outer, 1) || convert_detail(&detail, &old))
		return -1;
	convert_table(table.data, &old);
	apply_activity(detail.data, &old);
	return inner_install(&detail, upgrade->new, MAP_DETAILS, ((struct slotlb_table *)table.data)->detail) ?:
		       inner_install(&table, upgrade->new, outer, number);
}

static int apply_late_activity(size_t number, void *context)
{
	CLEANUP(close_v1_service) struct v1_service old = {};
	const struct upgrade *upgrade = context;
	AUTO_INNER struct inner detail = {};

	if (open_v1_service(&old, upgrade, number))
		return errno == ENOENT ? 0 : -1;
	if (inner_open(&detail, upgrade->new, MAP_DETAILS,
		       ((struct slotlb_table *)old.table.data)->detail))
		return -1;
	apply_activity(detail.data, &old);
	return 0;
}

static int for_each_service(const struct director *old, const struct director *new,
			    int (*step)(size_t number, void *context))
{
	CLEANUP(close_indirect) int activity_map = director_open_map(old, "slotlb_activity");
	struct upgrade upgrade = { old, new, activity_map };

	return activity_map < 0 ? -1 : parallel_for(SLOTLB_SERVICES, SWAP_THREADS, step, &upgrade);
}

static int convert_device(struct slotlb_device *device, const struct director *director)
{
	AUTOFREE struct v1_device *old = xcalloc(1, sizeof(*old));
	uint32_t zero = 0;

	if (bpf_map_lookup_elem(director->maps[MAP_DEVICE], &zero, old))
		return fail_errno(errno, "cannot read the settings of %s", director->netdev.name);
	memcpy(device->blocks, old->blocks, sizeof(device->blocks));
	device->record_secret = old->record_secret;
	device->handover_token = old->handover_token;
	device->service_ways = SLOTLB_SOLE_WAYS;
	device->origin = old->origin;
	device->last_cookie = old->last_cookie;
	device->record_limit = old->record_room;
	device->indexes[0] = old->indexes[old->index];
	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++) {
		device->listings[number] = old->listings[number];
		device->listings[number].stamp = 0;
	}
	return 0;
}

int upgrade_prepare(const struct director *old, struct director *new)
{
	AUTOFREE struct slotlb_device *device = xcalloc(1, sizeof(*device));
	struct director converted = *old;

	converted.device = device;
	if (convert_device(device, old) || transfer_inner_maps(&converted, new, false) ||
	    for_each_service(old, new, convert_service))
		return -1;
	/* A program that no slotctl has used has no secrets yet, and nothing else to carry over. */
	return device->record_secret ? transfer_device(device, new) : 0;
}

static int convert_outcomes(const struct director *old, const struct director *new)
{
	int cpu_count = MAX(libbpf_num_possible_cpus(), 1);
	AUTOFREE struct v1_stats *stats = xcalloc(cpu_count, sizeof(*stats));
	uint64_t counts[SLOTLB_OUTCOME_COUNT] = {};
	uint32_t zero = 0;

	if (bpf_map_lookup_elem(old->maps[MAP_STATS], &zero, stats))
		return fail_errno(errno, "cannot read the counters");
	for (int cpu = 0; cpu < cpu_count; cpu++)
		for (int i = 0; i < V1_OUTCOME_COUNT; i++)
			counts[i < V1_FIRST_DROP ? i : i - V1_FIRST_DROP + SLOTLB_FIRST_DROP] +=
				stats[cpu].outcomes[i];
	return transfer_outcomes(counts, new);
}

int upgrade_finish(const struct director *old, const struct director *new)
{
	if (inner_await_packets(new) || for_each_service(old, new, apply_late_activity))
		return -1;
	return convert_outcomes(old, new);
}
