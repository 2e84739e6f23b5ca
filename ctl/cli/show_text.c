// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "cli/show.h"
#include "kernel/nexthop.h"
#include "state/service.h"

#define SHARES "BACKEND\tSTATE\t>WEIGHT\t>SLOTS\t>SHARE\t"

enum { BAR_WIDTH = 20 };

static enum colour state_colour(enum backend_state state)
{
	if (state == BACKEND_UP)
		return GREEN;
	if (state == BACKEND_DOWN || state == BACKEND_UNREACHABLE)
		return RED;
	return state == BACKEND_DRAINED ? DIM : YELLOW;
}

static void add_remark(struct grid *grid, const struct view *view, uint32_t id)
{
	const struct backend_survey *survey = &view->survey.backends[id];
	const struct backend_note *note = &view->live->backends[id];

	if (is_emptying(view, id))
		grid_cell(grid, DIM, "%u flows, %s to go if they fall silent", survey->flows,
			  countdown_text(survey->busy_until, view->survey.now).s);
	else if (note->reach)
		grid_cell(grid, DIM, "%s", reach_texts[note->reach]);
	else if (survey->state == BACKEND_UP && note->health.ramp < 100)
		grid_cell(grid, DIM, "slow start, at %u%%", note->health.ramp);
	else
		grid_cell(grid, DIM, "%s",
			  live_hop(view->live, id)->via == SLOTLB_VIA_LOCAL ? "this host" : "");
}

static void print_backends(const struct view *view)
{
	struct grid *grid = grid_new(view->live->director ? SHARES "\t>PACKETS\t>BYTES\t" : SHARES);

	for (size_t i = 0; i < view->count; i++) {
		uint32_t id = view->ids[i];
		const struct backend_survey *survey = &view->survey.backends[id];
		const struct backend_note *note = &view->live->backends[id];

		grid_cell(grid, PLAIN, "%s%s%s", ip_text(&note->address).s,
			  note->name[0] ? " " : "", note->name);
		grid_cell(grid, state_colour(survey->state), "%s",
			  backend_state_names[survey->state]);
		grid_cell(grid, PLAIN, "%u", note->weight);
		grid_cell(grid, PLAIN, "%u", note->slots);
		grid_cell(grid, PLAIN, "%.1f%%", 100 * share_of(view->live, id));
		grid_cell(grid, CYAN, "%s",
			  bar_text((double)note->slots / MAX(view->most_slots, 1), BAR_WIDTH).s);
		if (!view->live->director)
			continue;
		grid_cell(grid, PLAIN, "%s", scaled_text((double)survey->traffic.packets).s);
		grid_cell(grid, PLAIN, "%s", scaled_text((double)survey->traffic.bytes).s);
		add_remark(grid, view, id);
	}
	grid_print(grid, "  ");
}

static void print_heading(const struct view *view, const struct director *director)
{
	const struct table_notes *notes = view->live->notes;
	const struct survey *survey = &view->survey;

	printf("%s%s%s ", colour(BOLD), notes->name, colour(PLAIN));
	for (uint32_t i = 0; i < notes->listener_count; i++)
		printf(" %s", listener_text(&view->live->listeners[i]).s);
	printf("  forward %s  hash %s\n  %u slots", forward_names[notes->forward],
	       hash_names[notes->hash], live_get_slot_count(view->live));
	if (director)
		printf(", %u moving", survey->moving);
	if (survey->moving)
		printf(" (%" PRIu64 " flow records; settled in %s at the earliest)", survey->flows,
		       countdown_text(survey->settles_at, survey->now).s);
	printf(", digest %016" PRIx64 "\n", notes->digest);
	if (survey->paused)
		printf("  %s%u slots paused: no room for their flows' records. Raise it: slotctl set --flow-records %" PRIu64
		       "%s\n",
		       colour(RED), survey->paused, 2 * records_room(director), colour(PLAIN));
	if (notes->all_down)
		printf("  %severy backend fails its check%s\n", colour(RED), colour(PLAIN));
	if (survey->no_backend)
		printf("  %" PRIu64 " packets dropped for want of a backend\n", survey->no_backend);
}

int show_service_text(const struct show *show, const struct view *view)
{
	print_heading(view, show->director);
	if (view->count)
		print_backends(view);
	else
		puts("  no backends");
	putchar('\n');
	return 0;
}

void show_device_text(const struct show *show)
{
	uint64_t room;

	if (!show->director) {
		puts("As configured, if every backend is well. Only a director knows health and traffic.");
		return;
	}
	room = records_room(show->director);
	printf("%s%s%s  %s XDP%s", colour(BOLD), show->director->netdev.name, colour(PLAIN),
	       mode_of(show->director), show->count ? "" : ", no services");
	if (room)
		printf(", %" PRIu64 " of %" PRIu64 " flow records in use", show->records, room);
	putchar('\n');
	for (int outcome = SLOTLB_FIRST_EVENT; outcome < SLOTLB_OUTCOME_COUNT; outcome++)
		if (show->outcomes[outcome])
			printf("  %" PRIu64 " %s%s: %s\n", show->outcomes[outcome],
			       outcome >= SLOTLB_FIRST_DROP ? "dropped, " : "",
			       outcome_labels[outcome].name, outcome_labels[outcome].text);
}
