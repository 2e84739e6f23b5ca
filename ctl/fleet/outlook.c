// SPDX-License-Identifier: GPL-2.0
#include "fleet/outlook.h"

#include <errno.h>
#include <stdlib.h>
#include <bpf/bpf.h>
#include "kernel/nexthop.h"
#include "kernel/survey.h"

/* A report must stay small even when everything is down. */
enum { MAX_NAMED = 16 };

/* Looking into a map of maps gives the inner map's id, which every swap changes. */
static uint32_t table_map_id(const struct director *director, uint32_t number)
{
	uint32_t id = 0;

	if (director->device->listings[number].cookie &&
	    bpf_map_lookup_elem(director->maps[MAP_NARROWS], &number, &id))
		bpf_map_lookup_elem(director->maps[MAP_WIDES], &number, &id);
	return id;
}

static void clear(struct table_outlook *table)
{
	free(table->listeners);
	json_decref(table->unwell);
	*table = (struct table_outlook){};
}

static void note_health(struct table_outlook *table, const struct backend_note *note)
{
	enum backend_state state = note->reach ? BACKEND_UNREACHABLE : BACKEND_DOWN;

	if (!note->reach && note->health.state == HEALTH_UP)
		return;
	if (!note->reach && note->health.state == HEALTH_PENDING)
		state = BACKEND_PENDING;
	++*(note->reach ? &table->unreachable : &table->down);
	if (json_object_size(table->unwell) < MAX_NAMED)
		json_object_set_new(table->unwell, ip_text(&note->address).s,
				    json_string(backend_state_names[state]));
}

static void summarize(struct table_outlook *table, const struct live *live)
{
	bool reachable = false, serving = false;

	memcpy(table->name, live->notes->name, sizeof(table->name));
	table->digest = live->notes->digest;
	table->listener_count = live->notes->listener_count;
	table->listeners =
		xmemdup(live->listeners, table->listener_count * sizeof(struct listener));
	table->unwell = json_object();
	table->unsure_until = live->notes->may_have_flows ? live->notes->opening_until : 0;
	for (uint32_t id = 1; id < live->notes->id_count; id++) {
		const struct backend_note *note = &live->backends[id];

		if (note->role == ROLE_FREE)
			continue;
		reachable |= !note->reach;
		serving |= note->slots > 0;
		table->asking |= note->reach == REACH_ASKING;
		if (note->role == ROLE_ACTIVE)
			note_health(table, note);
		else
			table->draining = true;
	}
	table->cut_off = !reachable;
	if (!serving)
		table->unsure_until = SLOTLB_NEVER;
}

int outlook_refresh(struct outlook *outlook, const struct director *director)
{
	bool changed = false;

	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++) {
		struct table_outlook *table = &outlook->tables[number];
		uint32_t id = table_map_id(director, number);
		AUTO_LIVE struct live live = {};

		if (id == table->map_id)
			continue;
		if (id && live_open(&live, director, number) && errno != ENOENT)
			return -1;
		changed = true;
		clear(table);
		if (!live.table)
			continue;
		table->map_id = id;
		summarize(table, &live);
	}
	return changed;
}

void outlook_free(struct outlook *outlook)
{
	for (size_t number = 0; outlook && number < SLOTLB_SERVICES; number++)
		if (outlook->tables[number].map_id)
			clear(&outlook->tables[number]);
	free(outlook);
}

static int list_drains(const struct live *live, struct census *census, json_t *drains)
{
	AUTO_SURVEY struct survey survey = {};

	if (survey_take(&survey, live, census))
		return -1;
	for (uint32_t id = 1; id < live->notes->id_count; id++) {
		const struct backend_survey *backend = &survey.backends[id];

		if (backend->state != BACKEND_DRAINING && backend->state != BACKEND_REMOVING)
			continue;
		json_array_append_new(
			drains,
			json_pack("{ss ss sI sI sI}", "service", live->notes->name, "address",
				  ip_text(&live->backends[id].address).s, "flows",
				  (json_int_t)backend->flows, "packets",
				  (json_int_t)backend->traffic.packets, "left_ms",
				  (json_int_t)ticks_left_ms(backend->busy_until, survey.now)));
	}
	return 0;
}

json_t *outlook_drains(struct outlook *outlook, const struct director *director)
{
	AUTO_CENSUS struct census *census = census_new(director);
	json_auto_t *drains = json_array();

	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++) {
		struct table_outlook *table = &outlook->tables[number];
		size_t before = json_array_size(drains);
		AUTO_LIVE struct live live = {};

		if (!table->draining)
			continue;
		if (live_open(&live, director, number) || list_drains(&live, census, drains))
			return NULL;
		/* Only a new table can give a drained backend flows again. */
		table->draining = json_array_size(drains) > before;
	}
	return json_incref(drains);
}
