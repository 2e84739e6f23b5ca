// SPDX-License-Identifier: GPL-2.0
#include "cli/show.h"

#include <stdlib.h>
#include "cli/source.h"
#include "state/service.h"

static void view_free(struct view *view)
{
	survey_free(&view->survey);
	free(view->ids);
}

static int by_address(const void *a, const void *b, void *backends)
{
	const struct backend_note *notes = backends;

	return ip_compare(&notes[*(const uint16_t *)a].address,
			  &notes[*(const uint16_t *)b].address);
}

static int view_take(struct view *view, const struct live *live, struct census *census)
{
	view->live = live;
	if (survey_take(&view->survey, live, census))
		return -1;
	view->ids = xcalloc(live->notes->id_count, sizeof(*view->ids));
	for (uint32_t id = 1; id < live->notes->id_count; id++) {
		if (view->survey.backends[id].state != BACKEND_ABSENT)
			view->ids[view->count++] = id;
		view->most_slots = MAX(view->most_slots, live->backends[id].slots);
	}
	qsort_r(view->ids, view->count, sizeof(*view->ids), by_address, (void *)live->backends);
	return 0;
}

static int show_service(struct live *live, void *context)
{
	CLEANUP(view_free) struct view view = {};
	struct show *show = context;

	if (view_take(&view, live, show->census) ||
	    (show->json ? show_service_json : show_service_text)(show, &view))
		return -1;
	show->count++;
	return 0;
}

static int finish(const struct show *show)
{
	(show->json ? show_device_json : show_device_text)(show);
	return 0;
}

static int show_live(const struct call *call, const char *name)
{
	AUTO_DIRECTOR struct director *director = cli_director(call);
	AUTO_CENSUS struct census *census = director ? census_new(director) : NULL;
	struct show show = { .json = call->json, .director = director, .census = census };

	if (!director || director_outcomes(director, show.outcomes) ||
	    census_total(census, &show.records) ||
	    for_each_live(director, name, show_service, &show))
		return -1;
	return finish(&show);
}

static int show_previews(const struct call *call, const char *name)
{
	CLEANUP(state_free_indirect) struct state *state = cli_state(call);
	struct show show = { .json = call->json };

	if (!state || for_each_preview(state, name, show_service, &show))
		return -1;
	return finish(&show);
}

/* Fails if the stored service @name can have no table: it is undecodable, or a shard map. */
static int check_stored_service(const struct call *call, const char *name)
{
	CLEANUP(state_free_indirect) struct state *state = cli_state(call);
	ssize_t index = state ? state_find(state, name) : -1;
	const struct service *service = index < 0 ? NULL : state_service(state, index);

	if (!service)
		return index < 0 ? 0 : -1;
	return service->listener_count ? 0 : fail(NOT_LISTENING, name);
}

/* The store is read only after a failure, since the live tables do not depend on it. */
static int run_show(const struct call *call)
{
	const char *name = call->arg_count ? call->args[0] : NULL;
	AUTOFREE char *cause = NULL;

	if (!(cli_previews(call) ? show_previews : show_live)(call, name))
		return 0;
	cause = xstrdup(failure());
	if (name && !call->file && check_stored_service(call, name))
		return -1;
	return fail("%s", cause);
}

COMMAND(show, .name = "show", .arguments = "[SERVICE]",
	.summary = "Show backends, their shares and traffic, moves and drops",
	.group = GROUP_INSPECT, .max_args = 1, .takes_file = true, .run = run_show);
