// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "cli/show.h"
#include "kernel/nexthop.h"
#include "state/service.h"

static json_t *backend_json(const struct view *view, uint32_t id)
{
	const struct backend_survey *survey = &view->survey.backends[id];
	const struct backend_note *note = &view->live->backends[id];
	json_t *object = json_pack("{ss ss* ss si si sf}", "address", ip_text(&note->address).s,
				   "name", note->name[0] ? note->name : NULL, "state",
				   backend_state_names[survey->state], "weight", note->weight,
				   "slots", note->slots, "share", share_of(view->live, id));

	if (view->live->director)
		json_object_update_new(object, json_pack("{sI sI si}", "packets",
							 (json_int_t)survey->traffic.packets,
							 "bytes", (json_int_t)survey->traffic.bytes,
							 "flows", survey->flows));
	if (note->reach)
		json_object_set_new(object, "unreachable", json_string(reach_texts[note->reach]));
	if (note->health.ramp < 100)
		json_object_set_new(object, "ramp", json_integer(note->health.ramp));
	if (is_emptying(view, id))
		json_object_set_new(
			object, "drained_in_ms",
			json_integer(ticks_left_ms(survey->busy_until, view->survey.now)));
	return object;
}

static json_t *service_json(const struct view *view)
{
	json_t *listeners = json_array(), *backends = json_array(), *object;
	const struct table_notes *notes = view->live->notes;
	const struct survey *survey = &view->survey;
	AUTOFREE char *digest = xasprintf("%016" PRIx64, notes->digest);

	for (uint32_t i = 0; i < notes->listener_count; i++)
		json_array_append_new(listeners,
				      json_string(listener_text(&view->live->listeners[i]).s));
	for (size_t i = 0; i < view->count; i++)
		json_array_append_new(backends, backend_json(view, view->ids[i]));
	object =
		json_pack("{ss so ss ss si ss}", "name", notes->name, "listen", listeners,
			  "forward", forward_names[notes->forward], "hash", hash_names[notes->hash],
			  "slots", live_get_slot_count(view->live), "digest", digest);
	if (view->live->director)
		json_object_update_new(
			object,
			json_pack("{sI si si sI sI sI sb}", "epoch", (json_int_t)notes->epoch,
				  "moving_slots", survey->moving, "paused_slots", survey->paused,
				  "settles_in_ms",
				  (json_int_t)ticks_left_ms(survey->settles_at, survey->now),
				  "flows", (json_int_t)survey->flows, "no_backend",
				  (json_int_t)survey->no_backend, "all_down", notes->all_down));
	json_object_set_new(object, "backends", backends);
	return object;
}

/* A service at a time: the tree of 250,000 backends would take hundreds of megabytes. */
int show_service_json(const struct show *show, const struct view *view)
{
	json_auto_t *object = service_json(view);
	AUTOFREE char *text = json_dumps(object, JSON_REAL_PRECISION(6));

	if (!text)
		return fail("cannot encode service %s as JSON", view->live->notes->name);
	printf("%s%s", show->count ? ",\n" : "{\"services\": [\n", text);
	return 0;
}

static json_t *outcomes_json(const struct show *show, int first, int end)
{
	json_t *object = json_object();

	for (int outcome = first; outcome < end; outcome++)
		json_object_set_new(object, outcome_labels[outcome].name,
				    json_integer((json_int_t)show->outcomes[outcome]));
	return object;
}

static json_t *device_json(const struct show *show)
{
	const struct director *director = show->director;

	if (!director)
		return json_pack("{sn}", "device");
	return json_pack("{ss ss so so s{sI sI sI}}", "device", director->netdev.name, "mode",
			 mode_of(director), "drops",
			 outcomes_json(show, SLOTLB_FIRST_DROP, SLOTLB_OUTCOME_COUNT), "events",
			 outcomes_json(show, SLOTLB_FIRST_EVENT, SLOTLB_FIRST_DROP), "records",
			 "used", (json_int_t)show->records, "allocated",
			 (json_int_t)records_room(director), "limit",
			 (json_int_t)director->device->record_limit);
}

void show_device_json(const struct show *show)
{
	json_auto_t *object = device_json(show);

	fputs(show->count ? "\n], " : "{\"services\": [], ", stdout);
	json_dumpf(object, stdout, JSON_EMBED);
	puts("}");
}
