// SPDX-License-Identifier: GPL-2.0
#include "kernel/survey.h"

#include <stdlib.h>

const char *const backend_state_names[BACKEND_STATE_COUNT] = {
	[BACKEND_ABSENT] = "absent",
	[BACKEND_UP] = "up",
	[BACKEND_DOWN] = "down",
	[BACKEND_PENDING] = "pending",
	[BACKEND_UNREACHABLE] = "unreachable",
	[BACKEND_DRAINING] = "draining",
	[BACKEND_DRAINED] = "drained",
	[BACKEND_REMOVING] = "removing",
};

static void mark_bases_busy(struct survey *survey, const struct slot_view *view)
{
	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++) {
		struct backend_survey *base = &survey->backends[view->bases[class]];

		if (view->bases[class] != view->owner)
			base->busy_until = MAX(base->busy_until, view->move->deadlines[class]);
	}
}

static void survey_slots(struct survey *survey, const struct live *live)
{
	uint32_t subslots = live->notes->subslots, slot_count = live_get_slot_count(live);

	for (uint32_t slot = 0; slot < slot_count; slot++) {
		bool moving = false, paused = false;

		for (uint32_t index = slot * subslots; index < (slot + 1) * subslots; index++) {
			struct slot_view view;

			if (slotlb_slot(live->table, live->wide, index) < slotlb_mark(live->wide))
				continue;
			view = live_slot(live, index, survey->now);
			if (!view.move)
				continue;
			moving = true;
			paused |= view.paused;
			survey->settles_at = MAX(survey->settles_at, slotlb_get_end(view.move));
			mark_bases_busy(survey, &view);
		}
		survey->moving += moving;
		survey->paused += paused;
	}
}

static void survey_flows(struct survey *survey, const struct live *live,
			 const struct claims *claims)
{
	for (const struct claim *claim = claims->all; claim < claims->all + claims->count;
	     claim++) {
		struct backend_survey *backend;

		if (claim->backend >= live->notes->id_count ||
		    !slotlb_record_holds(claim->generation, live_backend(live, claim->backend),
					 claim->class, survey->now))
			continue;
		backend = &survey->backends[claim->backend];
		backend->busy_until = MAX(backend->busy_until, claim->last_expiry);
		backend->flows += claim->flow_count;
		survey->flows += claim->flow_count;
	}
}

static enum backend_state state_of(const struct backend_note *note, bool busy)
{
	switch (note->role) {
	case ROLE_ACTIVE:
		if (note->reach)
			return BACKEND_UNREACHABLE;
		if (note->health.state == HEALTH_UP)
			return BACKEND_UP;
		return note->health.state == HEALTH_DOWN ? BACKEND_DOWN : BACKEND_PENDING;
	case ROLE_DRAINING:
		return busy ? BACKEND_DRAINING : BACKEND_DRAINED;
	case ROLE_LEAVING:
		return busy ? BACKEND_REMOVING : BACKEND_ABSENT;
	default:
		return BACKEND_ABSENT;
	}
}

int survey_take(struct survey *survey, const struct live *live, struct census *census)
{
	uint32_t count = live->notes->id_count, number = live->table->service;
	AUTOFREE struct slotlb_counter *counters = xcalloc(count, sizeof(*counters));

	*survey = (struct survey){ .now = ticks_now() };
	survey->backends = xcalloc(count, sizeof(*survey->backends));
	if (live->director && counters_read(live->director, number, counters, count))
		return -1;
	if (live->notes->has_moves) {
		/*
		 * The slots are judged as of the census's start. A flow that got its record too
		 * late to be counted was then still covered by its slot's deadline.
		 */
		const struct claims *claims = census_claims(census, number, &survey->now);

		if (!claims)
			return -1;
		survey_slots(survey, live);
		if (survey->moving)
			survey_flows(survey, live, claims);
	}
	survey->no_backend = counters[SLOTLB_NOBODY].packets;
	for (uint32_t id = 1; id < count; id++) {
		struct backend_survey *backend = &survey->backends[id];
		const struct backend_note *note = &live->backends[id];

		/* A preview knows of no flow, which must not pass for there being none. */
		backend->state = state_of(note, backend->busy_until || !live->director);
		backend->busy_until = MIN(backend->busy_until,
					  live_backend(live, id)->gone_at[!live->notes->tcp]);
		backend->traffic.packets = counters[id].packets - note->earlier.packets;
		backend->traffic.bytes = counters[id].bytes - note->earlier.bytes;
	}
	return 0;
}

void survey_free(struct survey *survey)
{
	free(survey->backends);
	survey->backends = NULL;
}
