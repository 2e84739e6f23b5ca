// SPDX-License-Identifier: GPL-2.0
/*
 * slotctl may be killed between any two steps. So whatever a table needs goes in before it and
 * comes out after it, and a listing's stamp is void until the job is done, which makes the next
 * command do it again.
 */
#include "controller/publish.h"

#include <errno.h>
#include <xxhash.h>
#include "controller/agenda.h"
#include "controller/move_updates.h"
#include "kernel/records.h"

/*
 * Deadlines count from when the table is in force, which is not known while it is computed. So a
 * margin is added, and a table that overruns it is computed again with the next.
 */
static const uint32_t margins[] = { SLOTLB_TICKS(500), SLOTLB_GRACE, SLOTLB_GRACE };

enum { STALE = 2 };
enum { NEIGHBOURS_MS = 2000, MAX_OPENING_MS = 60000, SETUP_MS = 60000 };

struct task {
	const struct round *round;
	const struct service *service;
	struct slotlb_listing *listing;
	const struct live *old; /* or NULL */
	struct slotlb_table head;
	struct table_notes notes;
	struct roster roster;
	struct timing timing;
	bool rekeyed; /* flows hash to other slots than in the old table */
};

static bool has_counted(const struct live *live)
{
	uint32_t count = live->notes->id_count;
	AUTOFREE struct slotlb_counter *all = xcalloc(count, sizeof(*all));

	if (counters_read(live->director, live->table->service, all, count))
		return true;
	for (uint32_t id = 1; id < count; id++)
		if (all[id].packets != live->backends[id].earlier.packets)
			return true;
	return false;
}

/*
 * A standby counts no packet, yet has to be ready for the flows of the director that it backs up.
 */
bool may_have_flows(const struct live *live)
{
	return live->notes->may_have_flows || ticks_now() >= live->notes->setup_until ||
	       has_counted(live);
}

/* How long a director takes to find out which of a service's backends work. */
static uint32_t opening_ticks(const struct service *service)
{
	const struct check *check = service->check.check;
	int64_t ms = NEIGHBOURS_MS;

	if (check)
		ms += check->fall * MAX(check->interval_ms, check->timeout_ms) + check->timeout_ms;
	return SLOTLB_TICKS(MIN(ms, MAX_OPENING_MS));
}

/*
 * What a director learns of its backends in its first seconds, the rest of the fleet has long
 * known. Taking that for a move would make a base of a backend that holds none of the flows.
 */
static bool is_opening(const struct live *live)
{
	return ticks_now() < live->notes->opening_until && !has_counted(live);
}

static uint64_t hash_inputs(const struct task *task)
{
	const struct roster *roster = &task->roster;
	uint64_t hash = service_index_stamp(task->service, task->head.cookie);

	hash = XXH3_64bits_withSeed(&task->head, sizeof(task->head), hash);
	hash = XXH3_64bits_withSeed(&task->notes, sizeof(task->notes), hash);
	hash = XXH3_64bits_withSeed(roster->links, sizeof(roster->links), hash);
	for (const struct seat *seat = roster->seats; seat < roster->seats + roster->count; seat++)
		hash = XXH3_64bits_withSeed(seat, offsetof(struct seat, kept), hash + seat->usable);
	return hash + roster->all_down;
}

/* Counters outlast their backends, so one that takes over an id notes where they stood. */
static int prepare_counters(struct task *task)
{
	const struct director *director = task->round->director;
	uint32_t count = task->roster.count, number = task->head.service;
	AUTOFREE struct slotlb_counter *counters = NULL;

	for (uint32_t first = 0; first < count; first += SLOTLB_PAGE_IDS) {
		uint32_t key = slotlb_page_key(number, first);

		if (!inner_exists(director, MAP_COUNTERS, key) &&
		    inner_install_new(director, MAP_COUNTERS, key, 1))
			return -1;
	}
	for (uint32_t id = 1; task->old && id < count; id++) {
		struct seat *seat = &task->roster.seats[id];

		if (seat->kept || !seat->note.role)
			continue;
		if (!counters) {
			counters = xcalloc(count, sizeof(*counters));
			if (counters_read(director, number, counters, count))
				return -1;
		}
		seat->note.earlier = counters[id];
	}
	return 0;
}

static bool is_rekeyed(const struct task *task)
{
	const struct slotlb_table *old = task->old->table;

	return old->seed != task->head.seed || old->key != task->head.key ||
	       (old->key != SLOTLB_KEY_TURN &&
		!get_common_slot_count(old->slot_count, task->head.slot_count));
}

/*
 * A record that outlives its slot's move could later misdirect a flow that reuses its port. The
 * horizon prevents that while slots are moving; otherwise nothing needs the records.
 */
static bool must_void_records(const struct task *task, enum slotlb_class class)
{
	uint32_t timeout = task->head.timeouts[class];

	return task->rekeyed || (timeout < task->old->table->timeouts[class] &&
				 (!timeout || !task->old->notes->has_moves));
}

static int make_roster(struct task *task)
{
	const struct round *round = task->round;
	const struct live *old = task->old;
	AUTO_SURVEY struct survey survey = {};
	struct roster_sources from = {
		.live = old,
		.survey = &survey,
		.hops = round->hops,
		.how = round->how,
		.has_controller = round->has_controller,
		.restoring = round->restoring,
	};
	bool has_leavers = false;

	if (old) {
		task->rekeyed = is_rekeyed(task);
		for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
			from.void_records[class] = must_void_records(task, class);
		for (uint32_t id = 1; id < old->notes->id_count; id++)
			has_leavers |= old->backends[id].role == ROLE_LEAVING;
	}
	if (has_leavers && survey_take(&survey, old, round->census))
		return -1;
	roster_make(&task->roster, task->service, &from);
	return 0;
}

static uint32_t get_horizon(const struct task *task)
{
	uint32_t horizon = task->old->notes->horizon;

	for (int class = 0; task->old->notes->has_moves && class < SLOTLB_CLASS_COUNT; class++) {
		uint32_t old_timeout = task->old->table->timeouts[class];

		if (task->head.timeouts[class] && task->head.timeouts[class] < old_timeout)
			horizon = MAX(horizon,
				      ticks_now() + old_timeout + old_timeout / 32 + SLOTLB_GRACE);
	}
	return horizon;
}

/* Takes over from the old table what a table only inherits. */
static void inherit(struct task *task)
{
	struct table_notes *notes = &task->notes;
	const struct live *old = task->old;

	notes->epoch = old ? old->notes->epoch + 1 : 1;
	task->head.epoch = notes->epoch;
	task->head.detail = 2 * task->head.service + notes->epoch % 2;
	if (old) {
		notes->may_have_flows = may_have_flows(old);
		notes->setup_until = old->notes->setup_until;
		notes->opening_until = old->notes->opening_until;
		notes->horizon = task->timing.horizon = get_horizon(task);
		return;
	}
	notes->may_have_flows = task->round->restoring && task->roster.count > 1;
	notes->setup_until = ticks_now() + SLOTLB_TICKS(SETUP_MS);
	if (task->round->shared_store)
		notes->opening_until = ticks_now() + opening_ticks(task->service);
}

static void replay_history(struct task *task, struct slots *slots, struct owners owners)
{
	const struct service *service = task->service;
	int64_t changed = service->history[service->history_count - 1].until_ms;
	struct timing then = task->timing;

	slots_from_history(slots, &task->roster, then);
	then.now = ticks_at(changed);
	then.protect = changed;
	owners.ids = xmemdup(owners.ids, owners.count * sizeof(*owners.ids));
	slots_advance(slots, owners, &task->roster, then);
	task->timing.now = ticks_now();
}

/* Returns the old table's moves as they were copied into @slots, or NULL. The caller frees them. */
static struct slotlb_move *compute_slots(struct task *task, struct slots *slots, uint32_t margin)
{
	struct owners owners = owners_now(&task->roster);
	struct slotlb_move *snapshot = NULL;
	struct timing *timing = &task->timing;
	bool afresh = !task->old || is_opening(task->old);

	timing->margin = margin;
	timing->now = ticks_now();
	timing->protect = task->notes.may_have_flows || task->round->shared_store;
	if (task->head.key == SLOTLB_KEY_TURN) {
		/* Datagrams that take turns belong to no slot. */
	} else if (!afresh && !task->rekeyed) {
		snapshot =
			xmemdup(task->old->moves, task->old->table->move_count * sizeof(*snapshot));
		slots_from_live(slots, task->old, snapshot, &task->roster);
	} else if (afresh && task->service->history_count) {
		replay_history(task, slots, owners);
	}
	slots_advance(slots, owners, &task->roster, *timing);
	return snapshot;
}

static int prepare_tracking(const struct task *task)
{
	task->listing->watching = true;
	task->listing->transient_timeout =
		slotlb_get_transient_timeout(task->head.timeouts[SLOTLB_CLASS_TCP]);
	return records_reserve(task->round->director, task->round->flow_records);
}

static bool is_stale(struct task *task)
{
	if (task->old && !task->timing.protect && may_have_flows(task->old)) {
		task->notes.may_have_flows = true;
		return true;
	}
	return ticks_now() >= task->timing.now + task->timing.margin;
}

/* Removing a narrow table is what puts a wide one in force. */
static int install_table(const struct task *task, const struct composition *made)
{
	const struct director *director = task->round->director;

	if (inner_install(&made->table, director, made->wide ? MAP_WIDES : MAP_NARROWS,
			  task->head.service))
		return -1;
	inner_remove(director, made->wide ? MAP_NARROWS : MAP_WIDES, task->head.service);
	return 0;
}

static uint32_t next_revisit(const struct roster *roster, uint32_t settles_at)
{
	uint32_t at = settles_at ?: SLOTLB_NEVER;

	for (uint32_t id = 1; id < roster->count; id++)
		if (roster->seats[id].note.role == ROLE_LEAVING)
			at = MIN(at, roster->seats[id].backend.gone_at[0]);
	return at == SLOTLB_NEVER ? 0 : at + 1;
}

static int swap(struct task *task, uint32_t margin)
{
	CLEANUP(composition_close) struct composition made = {};
	const struct director *director = task->round->director;
	AUTO_SLOTS struct slots slots = {};
	AUTOFREE struct slotlb_move *snapshot = compute_slots(task, &slots, margin);

	if (compose(&made, &task->head, &task->notes, &task->roster, &slots) ||
	    (slots.settles_at && prepare_tracking(task)) ||
	    inner_install(&made.detail, director, MAP_DETAILS, task->head.detail))
		return -1;
	if (is_stale(task))
		return STALE;
	if (snapshot)
		move_updates_apply(&made, task->old, snapshot);
	if (install_table(task, &made))
		return -1;
	if (snapshot)
		move_updates_apply(&made, task->old, snapshot);
	inner_remove(director, MAP_DETAILS, task->head.detail ^ 1);
	task->listing->watching = slots.settles_at;
	task->listing->revisit_at = next_revisit(&task->roster, slots.settles_at);
	return 1;
}

static int replace(struct task *task)
{
	inherit(task);
	for (size_t attempt = 0; attempt < ARRAY_SIZE(margins); attempt++) {
		int result = swap(task, margins[attempt]);

		if (result != STALE)
			return result;
	}
	return fail("the table keeps taking over 5 s to publish");
}

static int run(struct task *task)
{
	const struct slotlb_listing *listing = task->listing;
	bool due = !listing->stamp || (listing->revisit_at && listing->revisit_at <= ticks_now());

	if (make_roster(task) || prepare_counters(task))
		return -1;
	task->listing->incomplete = false;
	for (uint32_t id = 1; id < task->roster.count; id++)
		task->listing->incomplete |= task->roster.seats[id].note.reach != REACHABLE;
	task->notes.inputs = hash_inputs(task);
	if (task->old && task->old->notes->inputs == task->notes.inputs && !due)
		return 0;
	task->listing->stamp = 0;
	return replace(task);
}

int publish(const struct round *round, const struct service *service, uint32_t number)
{
	const struct reconcile *how = round->how;
	AUTO_LIVE struct live live = {};
	struct task task;
	int result;

	/* All of it, padding too, since parts are hashed as bytes. */
	memset(&task, 0, sizeof(task));
	task.round = round;
	task.service = service;
	task.listing = &round->director->device->listings[number];
	if (!live_open(&live, round->director, number))
		task.old = &live;
	else if (errno != ENOENT)
		return -1;
	compose_settings(&task.head, &task.notes, service);
	task.head.cookie = task.listing->cookie;
	task.head.service = number;
	memcpy(task.timing.timeouts, task.head.timeouts, sizeof(task.timing.timeouts));
	result = run(&task);
	roster_free(&task.roster);
	live_close(&live);
	if (result > 0 && how->swapped && !live_open(&live, round->director, number))
		how->swapped(how->context, &live);
	return result;
}

void unpublish(const struct director *director, uint32_t number)
{
	director->device->listings[number].stamp = 0;
	inner_remove(director, MAP_WIDES, number);
	inner_remove(director, MAP_NARROWS, number);
	inner_remove(director, MAP_DETAILS, 2 * number);
	inner_remove(director, MAP_DETAILS, 2 * number + 1);
	for (uint32_t first = 0; first < SLOTLB_WIDE_IDS; first += SLOTLB_PAGE_IDS)
		inner_remove(director, MAP_COUNTERS, slotlb_page_key(number, first));
	director->device->listings[number] = (struct slotlb_listing){};
}
