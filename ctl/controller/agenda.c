// SPDX-License-Identifier: GPL-2.0
#include "controller/agenda.h"

#include "base/parallel.h"
#include "state/undecodable.h"

/* Of services that a change does not concern, lest it wait for the tidying of thousands. */
enum { MAX_CHORES = 16 };
/* The number of a new service's item until assign_numbers(). */
enum { NO_NUMBER = SLOTLB_SERVICES };

static void add_item(struct agenda *agenda, size_t index, uint32_t number, bool changed)
{
	*APPEND(agenda->items, agenda->count) = (struct item){ index, number, changed };
}

static bool has_chore(const struct agenda *agenda, const struct slotlb_listing *listing,
		      uint32_t now)
{
	return (listing->revisit_at && listing->revisit_at <= now) ||
	       (listing->incomplete && !agenda->round.how->no_wait);
}

static bool is_decodable_map(struct state *state, size_t index)
{
	return !state_can_listen(state, index) && state_service(state, index);
}

/* Sorts the live services into those to keep, to look at, and to delete. */
static void list_live(struct agenda *agenda, bool *listed)
{
	const struct reconcile *how = agenda->round.how;
	uint32_t now = ticks_now(), chores = 0;

	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++) {
		const struct slotlb_listing *listing = &agenda->listings[number];
		ssize_t index = listing->cookie ? state_find(agenda->state, listing->name) : -1;
		bool changed = index >= 0 && listing->stamp != state_stamp(agenda->state, index);

		if (!listing->cookie)
			continue;
		if (index < 0 || (changed && is_decodable_map(agenda->state, index))) {
			*APPEND(agenda->unwanted, agenda->unwanted_count) = number;
			continue;
		}
		listed[index] = true;
		if (changed || (how->wanted && how->wanted(how->context, listing->name)) ||
		    (has_chore(agenda, listing, now) && chores++ < MAX_CHORES))
			add_item(agenda, index, number, changed);
	}
}

static void list_new(struct agenda *agenda, const bool *listed)
{
	for (size_t index = 0; index < state_count(agenda->state); index++)
		if (!listed[index] && state_can_listen(agenda->state, index))
			add_item(agenda, index, NO_NUMBER, true);
}

/* The state caches the service or the error, for remove_undecodable_items(). */
static int decode_item(size_t i, void *context)
{
	struct agenda *agenda = context;

	(void)state_service(agenda->state, agenda->items[i].index);
	return 0;
}

/*
 * An overdue revisit_at that no publish resets would make the controller reconcile continuously.
 * Clearing the stamp instead forces the publish once the service is decodable.
 */
static void defer_revisit(struct slotlb_listing *listing)
{
	if (!listing->revisit_at || listing->revisit_at > ticks_now())
		return;
	listing->stamp = 0;
	listing->revisit_at = 0;
}

static void remove_undecodable_items(struct agenda *agenda)
{
	size_t kept_count = 0;

	for (size_t i = 0; i < agenda->count; i++) {
		struct item item = agenda->items[i];

		if (state_service(agenda->state, item.index)) {
			agenda->items[kept_count++] = item;
			continue;
		}
		/* A controller logs the error itself, once. */
		if (!agenda->round.has_controller)
			state_warn_if_undecodable(agenda->state, item.index);
		if (item.number != NO_NUMBER)
			defer_revisit(&agenda->listings[item.number]);
	}
	agenda->count = kept_count;
}

/* New services are the last items. Removes those that get no number, and returns their count. */
static size_t assign_numbers(struct agenda *agenda)
{
	struct slotlb_device *device = agenda->round.director->device;
	size_t item_count = agenda->count;
	uint32_t number = 0;

	for (size_t i = 0; i < item_count; i++) {
		struct item *item = &agenda->items[i];

		if (item->number != NO_NUMBER)
			continue;
		while (number < SLOTLB_SERVICES && agenda->listings[number].cookie)
			number++;
		if (number == SLOTLB_SERVICES) {
			agenda->count = i;
			break;
		}
		memcpy(agenda->listings[number].name, state_name(agenda->state, item->index),
		       NAME_SIZE);
		agenda->listings[number].cookie = ++device->last_cookie;
		item->number = number;
	}
	return item_count - agenda->count;
}

size_t agenda_fill(struct agenda *agenda)
{
	AUTOFREE bool *listed = xcalloc(state_count(agenda->state), sizeof(*listed));

	list_live(agenda, listed);
	list_new(agenda, listed);
	(void)parallel_for(agenda->count, SWAP_THREADS, decode_item, agenda);
	remove_undecodable_items(agenda);
	return assign_numbers(agenda);
}
