// SPDX-License-Identifier: LGPL-2.1
/* The end of an edit: what follows from it, and the rules that span services. */
#include <stdlib.h>
#include "state/history.h"
#include "state/leavers.h"
#include "state/snapshot.h"
#include "state/undecodable.h"

struct claim {
	struct listener listener;
	const struct entry *entry;
};

static void entry_update(struct entry *entry)
{
	free(entry->own_line);
	entry->line = entry->own_line = entry_encode(entry->service);
	entry->length = strlen(entry->line);
	entry->backend_count = entry->service->backend_count;
	entry->changed = true;
}

static bool entry_is_current(const struct entry *entry)
{
	AUTOFREE char *line = entry_encode(entry->service);

	return strlen(line) == entry->length && !memcmp(line, entry->line, entry->length);
}

static bool same_listeners(const struct service *a, const struct service *b)
{
	if (a->listener_count != b->listener_count)
		return false;
	for (size_t i = 0; i < a->listener_count; i++)
		if (listener_compare(&a->listeners[i], &b->listeners[i]))
			return false;
	return true;
}

static int settle(struct service *service, const struct service *before)
{
	leavers_take_back(service);
	for (const struct service_part *const *part = service_parts; *part; part++)
		if ((*part)->settle && (*part)->settle(service, before))
			return -1;
	return 0;
}

static bool takes_flows(const struct service *service)
{
	for (size_t i = 0; i < service->backend_count; i++)
		if (service->backends[i].weight && !service->backends[i].drained)
			return true;
	return false;
}

/* What only --force may do. A `listen` that a template left empty must not end a service. */
static int check_losses(const struct service *service, const struct service *before)
{
	if (!before->backend_count || !service->listener_count == !before->listener_count)
		return shard_check_edit(service, before);
	return fail("%s; use --force if you mean it",
		    before->listener_count ? "without 'listen' it would take no more traffic" :
					     "with 'listen' it would no longer be a shard map");
}

static void note_effects(struct state *state, const struct service *service,
			 const struct service *before)
{
	if (!service->listener_count || !takes_flows(before))
		return;
	if (service->hash != before->hash || service->seed != before->seed)
		state_note(
			state,
			"service '%s': a new hash or seed re-hashes open flows, and most will break",
			service->name);
	else if (service->hash != HASH_ROUND_ROBIN &&
		 !get_common_slot_count(service->slots, before->slots))
		state_note(
			state,
			"service '%s': slots %u and %u have no common multiple up to %d, so the change re-hashes open flows, and most will break",
			service->name, before->slots, service->slots, MAX_SLOTS);
	if (!takes_flows(service))
		state_note(state, "service '%s' has no backend left to take new flows",
			   service->name);
}

/* Time alone changes nothing, so that repeating a command stays harmless. */
static int seal_entry(struct state *state, struct entry *entry, bool *new_listeners)
{
	CLEANUP(service_free_indirect)
	struct service *before = entry->line ? entry_decode(entry, true) : NULL;
	struct service *service = entry->service;
	int64_t now_ms = wall_ms();
	size_t culprit;

	if ((entry->line && !before) || settle(service, before))
		return -1;
	if (before && entry_is_current(entry))
		return 0;
	leavers_expire(service, now_ms);
	if (service_validate(service, &culprit) ||
	    (before && !state->forced && check_losses(service, before)))
		return -1;
	if (before) {
		history_record(service, before, now_ms);
		note_effects(state, service, before);
	}
	for (const struct service_part *const *part = service_parts; *part; part++)
		if ((*part)->changed)
			(*part)->changed(service, before);
	*new_listeners |= !before || !same_listeners(service, before);
	entry_update(entry);
	return 0;
}

/* Among equals a changed service comes last, and takes the blame. */
static int by_listener(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	int order = listener_compare(&a->listener, &b->listener);

	return order ? order : a->entry->changed - b->entry->changed;
}

static struct claim *list_claims(struct state *state, size_t *count)
{
	struct claim *claims = NULL;

	for (size_t i = 0; i < state->count; i++) {
		size_t listener_count;
		AUTOFREE struct listener *listeners =
			state_copy_listeners(state, i, &listener_count);

		for (size_t j = 0; j < listener_count; j++)
			*APPEND(claims, *count) = (struct claim){ listeners[j], state->entries[i] };
	}
	return claims;
}

static int check_listeners(struct state *state)
{
	size_t count = 0;
	AUTOFREE struct claim *claims = list_claims(state, &count);

	if (count > MAX_TOTAL_LISTENERS)
		return fail("%zu listening addresses in all are over the limit of %d", count,
			    MAX_TOTAL_LISTENERS);
	if (count)
		qsort(claims, count, sizeof(*claims), by_listener);
	for (size_t i = 1; i < count; i++) {
		if (listener_compare(&claims[i - 1].listener, &claims[i].listener))
			continue;
		state->culprit = claims[i].entry->name;
		return fail("services '%s' and '%s' both listen on '%s'", claims[i - 1].entry->name,
			    state->culprit, listener_text(&claims[i].listener).s);
	}
	return 0;
}

static int check_total(const struct state *state)
{
	size_t total = 0;

	for (size_t i = 0; i < state->count; i++) {
		const struct entry *entry = state->entries[i];

		total += entry->dirty ? entry->service->backend_count : entry->backend_count;
	}
	if (total > MAX_TOTAL_BACKENDS)
		return fail("%zu backends in all are over the limit of %d", total,
			    MAX_TOTAL_BACKENDS);
	return 0;
}

int state_seal(struct state *state)
{
	bool new_listeners = false;

	if (check_total(state))
		return -1;
	for (size_t i = 0; i < state->count; i++) {
		struct entry *entry = state->entries[i];

		if (entry->dirty && seal_entry(state, entry, &new_listeners))
			return fail_within("service '%s'", entry->name);
		entry->dirty = false;
		state->changed |= entry->changed;
	}
	return new_listeners ? check_listeners(state) : 0;
}

int state_unwatch_history(struct state *state, size_t index)
{
	struct entry *entry = state->entries[index];

	/* What is not about to be written must stay as it is stored. */
	if (entry->changed && entry->service->history_count) {
		history_mark_past(entry->service);
		entry_update(entry);
	}
	return 0;
}

int state_seal_as_written(struct state *state)
{
	if (check_total(state) || check_listeners(state))
		return -1;
	for (size_t i = 0; i < state->count; i++) {
		entry_update(state->entries[i]);
		state->entries[i]->dirty = false;
	}
	return 0;
}
