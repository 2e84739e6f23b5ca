// SPDX-License-Identifier: GPL-2.0
#include "controller/reconcile.h"

#include <stdlib.h>
#include "base/parallel.h"
#include "controller/agenda.h"
#include "kernel/host_identity.h"
#include "kernel/records.h"
#include "kernel/tc_filters.h"

enum {
	/* Tables go out without the neighbours that take longer than the first of these. */
	PROMPT_ANSWER_MS = 100,
	LATE_ANSWER_MS = 2200,
	MAX_WARNINGS = 20,
};

int reconcile_check_origin(const struct director *director, const struct state *state, bool adopt)
{
	uint64_t origin = director->device->origin;

	if (adopt || !origin || origin == state_origin(state))
		return 0;
	for (int number = 0; number < SLOTLB_SERVICES; number++)
		if (director->device->listings[number].cookie)
			return fail(
				"the services on %s came from another store or state directory; use that one, or replace them with `apply --prune`",
				director->netdev.name);
	return 0;
}

static void await_late(struct nexthops *nexthops)
{
	nexthops_await(nexthops, LATE_ANSWER_MS);
	nexthops_give_up(nexthops);
}

static int resolve(struct agenda *agenda, struct nexthops *nexthops)
{
	for (size_t i = 0; i < agenda->count; i++)
		want_nexthops(nexthops, state_service(agenda->state, agenda->items[i].index));
	if (nexthops_resolve(nexthops, agenda->round.how->known))
		return -1;
	/*
	 * A first table without them would give the open flows of their slots to other backends,
	 * and the next would keep them there. In a fleet, other directors serve until it is ready.
	 */
	if (agenda->round.restoring && !agenda->round.shared_store)
		await_late(nexthops);
	else if (!agenda->round.how->no_wait || agenda->round.restoring)
		nexthops_await(nexthops, PROMPT_ANSWER_MS);
	return 0;
}

static int publish_item(size_t i, void *context)
{
	struct agenda *agenda = context;
	const struct item *item = &agenda->items[i];
	const struct service *service = state_service(agenda->state, item->index);
	struct slotlb_listing *listing = &agenda->listings[item->number];
	int result = publish(&agenda->round, service, item->number);

	if (result < 0)
		return fail_within("service %s", service->name);
	listing->index_stamp = service_index_stamp(service, listing->cookie);
	listing->stamp = state_stamp(agenda->state, item->index);
	agenda->published += result;
	return 0;
}

static int publish_incomplete(size_t i, void *context)
{
	struct agenda *agenda = context;

	return agenda->listings[agenda->items[i].number].incomplete ? publish_item(i, context) : 0;
}

static int unpublish_item(size_t i, void *context)
{
	struct agenda *agenda = context;

	unpublish(agenda->round.director, agenda->unwanted[i]);
	agenda->published++;
	return 0;
}

/* A table that the controller has grown keeps its size, and that limit, until no slot moves. */
static int size_records(const struct agenda *agenda)
{
	const struct round *round = &agenda->round;
	struct slotlb_device *device = round->director->device;
	uint32_t service_count = 0;
	bool is_needed = false;

	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++) {
		service_count += device->listings[number].cookie != 0;
		is_needed |= device->listings[number].watching;
	}
	device->service_ways = service_count > 1 ? SLOTLB_SHARED_WAYS : SLOTLB_SOLE_WAYS;
	if (!is_needed || state_has_flow_records(agenda->state) ||
	    device->record_limit < round->flow_records)
		device->record_limit = round->flow_records;
	if (is_needed)
		return records_reserve(round->director, round->flow_records);
	records_release(round->director);
	return 0;
}

/* With @warnings, reports those that cannot be reached. Returns whether any may yet answer. */
static bool review_reach(const struct agenda *agenda, const struct item *item, size_t *warnings)
{
	AUTO_LIVE struct live live = {};
	bool asking = false;

	if (!item->changed || !agenda->listings[item->number].incomplete ||
	    live_open(&live, agenda->round.director, item->number))
		return false;
	for (uint32_t id = 1; id < live.notes->id_count; id++) {
		const struct backend_note *note = &live.backends[id];

		asking |= note->reach == REACH_ASKING;
		if (warnings && note->reach && note->role == ROLE_ACTIVE &&
		    ++*warnings <= MAX_WARNINGS)
			report("warning: %s: backend %s is unreachable and gets no slots: %s",
			       live.notes->name, ip_text(&note->address).s,
			       reach_texts[note->reach]);
	}
	return asking;
}

static int await_stragglers(struct agenda *agenda, struct nexthops *nexthops)
{
	size_t warnings = 0;
	bool asking = false;

	for (size_t i = 0; i < agenda->count && !asking; i++)
		asking = review_reach(agenda, &agenda->items[i], NULL);
	if (asking) {
		await_late(nexthops);
		if (parallel_for(agenda->count, SWAP_THREADS, publish_incomplete, agenda))
			return -1;
	}
	for (size_t i = 0; i < agenda->count; i++)
		review_reach(agenda, &agenda->items[i], &warnings);
	if (warnings > MAX_WARNINGS)
		report("warning: %zu more backends are unreachable; `slotctl show` lists them",
		       warnings - MAX_WARNINGS);
	return 0;
}

/* A table goes in before the index names it, and comes out after the index has stopped. */
static int carry_out(struct agenda *agenda, struct nexthops *nexthops)
{
	const struct reconcile *how = agenda->round.how;
	AUTOFREE char *first_failure = NULL;

	if ((!how->host_is_unchanged && host_update_macs(agenda->round.director)) ||
	    resolve(agenda, nexthops))
		return -1;
	if (how->resolved)
		how->resolved(how->context, nexthops_found(nexthops));
	if (agenda->count && tc_filters_attach(agenda->round.director))
		report("warning: %s", failure());
	if (parallel_for(agenda->count, SWAP_THREADS, publish_item, agenda))
		first_failure = xstrdup(failure());
	if (agenda_update_index(agenda) ||
	    parallel_for(agenda->unwanted_count, SWAP_THREADS, unpublish_item, agenda))
		return -1;
	if (first_failure)
		return fail("%s", first_failure);
	if (!how->no_wait && await_stragglers(agenda, nexthops))
		return -1;
	return size_records(agenda);
}

void want_nexthops(struct nexthops *nexthops, const struct service *service)
{
	for (size_t i = 0; i < service->backend_count; i++)
		nexthops_want(nexthops, &service->backends[i].address);
	for (size_t i = 0; i < service->leaver_count; i++)
		nexthops_want(nexthops, &service->leavers[i].address);
}

/* Returns how many services are left for another round, or fails. */
static ssize_t reconcile_round(struct director *director, struct state *state,
			       struct reconcile *how, bool restoring)
{
	AUTO_CENSUS struct census *census = census_new(director);
	struct nexthops *nexthops = nexthops_new(director);
	struct agenda agenda = {
		.round = { director, how, nexthops_found(nexthops), census,
			   state_flow_records(state), state_is_shared(state),
			   director_has_controller(director), restoring },
		.state = state,
		.listings = director->device->listings,
	};
	ssize_t waiting = (ssize_t)agenda_fill(&agenda);

	if (carry_out(&agenda, nexthops))
		waiting = -1;
	how->published += agenda.published;
	nexthops_free(nexthops);
	free(agenda.items);
	free(agenda.unwanted);
	return waiting;
}

int reconcile_restoring(struct director *director, struct state *state, struct reconcile *how,
			bool restoring)
{
	ssize_t waiting;

	how->published = 0;
	if (reconcile_check_origin(director, state, how->adopt))
		return -1;
	director->device->origin = state_origin(state);
	waiting = reconcile_round(director, state, how, restoring);
	if (waiting > 0)
		waiting = reconcile_round(director, state, how, restoring);
	return waiting < 0 ? -1 : 0;
}

int reconcile(struct director *director, struct state *state, struct reconcile *how)
{
	return reconcile_restoring(director, state, how, !director->device->origin);
}

int64_t reconcile_due_ms(const struct director *director)
{
	uint32_t first = SLOTLB_NEVER;

	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++)
		first = MIN(first, director->device->listings[number].revisit_at ?: SLOTLB_NEVER);
	return first == SLOTLB_NEVER ? -1 : ticks_left_ms(first, ticks_now());
}
