// SPDX-License-Identifier: LGPL-2.1
#include "state/history.h"

#include <stdlib.h>
#include "state/timeouts.h"

/* A move is over one idle timeout after it began; this covers its grace and clocks that differ. */
enum { SLACK_MS = 60 * 1000, MAX_AGE_IN_MOVES = 32 };

static int by_address(const void *a, const void *b)
{
	return ip_compare(&((const struct member *)a)->address,
			  &((const struct member *)b)->address);
}

static void sort_members(struct membership *set)
{
	if (set->member_count)
		qsort(set->members, set->member_count, sizeof(*set->members), by_address);
}

static void membership_free(struct membership *set)
{
	free(set->members);
}

static struct membership present(const struct service *service)
{
	struct membership set = { .slots = service->slots };

	for (size_t i = 0; i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];

		if (backend->weight && !backend->drained)
			*APPEND(set.members, set.member_count) =
				(struct member){ backend->address, backend->weight };
	}
	sort_members(&set);
	return set;
}

/*
 * Walks two sorted memberships in step. Each call gives the next address in either, with its
 * weight in both; 0 means that it is absent.
 */
struct pair_walk {
	const struct membership *sets[2];
	size_t next[2];
	struct slotlb_ip address;
	uint32_t weight[2];
	bool found[2];
};

static bool walk_next(struct pair_walk *walk)
{
	const struct member *head[2] = {};
	int order;

	for (int i = 0; i < 2; i++)
		if (walk->next[i] < walk->sets[i]->member_count)
			head[i] = &walk->sets[i]->members[walk->next[i]];
	order = head[0] && head[1] ? by_address(head[0], head[1]) : 0;
	for (int i = 0; i < 2; i++) {
		walk->found[i] = head[i] && (i ? order >= 0 : order <= 0);
		walk->weight[i] = walk->found[i] ? head[i]->weight : 0;
		walk->next[i] += walk->found[i];
		if (walk->found[i])
			walk->address = head[i]->address;
	}
	return head[0] || head[1];
}

/* The weights in @old of the members that differ from @new. */
static json_t *difference(const struct membership *old, const struct membership *new)
{
	json_t *weights = json_object();

	for (struct pair_walk walk = { .sets = { old, new } }; walk_next(&walk);)
		if (walk.weight[0] != walk.weight[1])
			json_object_set_new(weights, ip_text(&walk.address).s,
					    json_integer(walk.weight[0]));
	return weights;
}

static int undo(const struct membership *new, json_t *weights, struct membership *old)
{
	CLEANUP(membership_free) struct membership changes = {};
	const char *address;
	json_t *weight;

	json_object_foreach(weights, address, weight) {
		struct member *member = APPEND(changes.members, changes.member_count);

		if (ip_parse(address, &member->address))
			return -1;
		member->weight = MIN((uint64_t)json_integer_value(weight), MAX_WEIGHT);
	}
	sort_members(&changes);
	old->members = xcalloc(new->member_count + changes.member_count, sizeof(*old->members));
	for (struct pair_walk walk = { .sets = { &changes, new } }; walk_next(&walk);) {
		struct member member = { walk.address, walk.weight[!walk.found[0]] };

		if (member.weight)
			old->members[old->member_count++] = member;
	}
	return 0;
}

static void forget(struct service *service, size_t first, size_t count)
{
	struct membership *sets = service->history + first;

	for (size_t i = 0; i < count; i++)
		membership_free(&sets[i]);
	service->history_count -= count;
	memmove(sets, sets + count, (service->history_count - first) * sizeof(*sets));
}

/*
 * Overlapping moves keep the base of the first, so what came before the last quiet spell is of no
 * use, and of the rest the oldest matters most. Past the limit, the shortest-lived goes.
 */
static void prune(struct service *service, int64_t now_ms)
{
	int64_t move_ms = service_get_longest_timeout_ms(service) + SLACK_MS;
	const struct membership *sets = service->history;
	size_t count = service->history_count, stale = 0, briefest = 1;

	if (count <= KEPT_HISTORY)
		return;
	for (size_t i = 0; i < count; i++) {
		int64_t next_ms = i + 1 < count ? sets[i + 1].until_ms : now_ms;

		if (next_ms - sets[i].until_ms > move_ms ||
		    now_ms - sets[i].until_ms > MAX_AGE_IN_MOVES * move_ms)
			stale = i + 1;
	}
	forget(service, 0, MIN(stale, count - KEPT_HISTORY));
	if (service->history_count <= MAX_HISTORY)
		return;
	for (size_t i = 2; i < service->history_count - KEPT_HISTORY; i++)
		if (sets[i].until_ms - sets[i - 1].until_ms <
		    sets[briefest].until_ms - sets[briefest - 1].until_ms)
			briefest = i;
	forget(service, briefest, 1);
}

void history_record(struct service *service, const struct service *before, int64_t now_ms)
{
	CLEANUP(membership_free) struct membership old = present(before);
	CLEANUP(membership_free) struct membership new = present(service);
	json_auto_t *changes = difference(&old, &new);
	size_t count = service->history_count;

	if (!service->listener_count || !before->listener_count) {
		service->leaver_count = 0;
		history_free(service);
		return;
	}
	if ((json_object_size(changes) || old.slots != new.slots) && (old.member_count || count)) {
		/* Operators' clocks differ, and the order must hold. */
		old.until_ms = count ? MAX(now_ms, service->history[count - 1].until_ms) : now_ms;
		*APPEND(service->history, service->history_count) = old;
		old.members = NULL;
	}
	prune(service, now_ms);
}

void history_mark_past(struct service *service)
{
	size_t kept = service->forward == FORWARD_GUE ? KEPT_HISTORY : 0;

	if (service->history_count > kept)
		forget(service, 0, service->history_count - kept);
	for (size_t i = 0; i < service->history_count; i++)
		service->history[i].until_ms = 0;
}

void history_copy(struct service *service, const struct service *from)
{
	for (size_t i = 0; i < from->history_count; i++) {
		struct membership *set = APPEND(service->history, service->history_count);

		*set = from->history[i];
		set->members = xmemdup(set->members, set->member_count * sizeof(*set->members));
	}
}

void history_free(struct service *service)
{
	for (size_t i = 0; i < service->history_count; i++)
		membership_free(&service->history[i]);
	free(service->history);
	service->history = NULL;
	service->history_count = 0;
}

/*
 * A membership is stored as its difference from the next, which is usually one backend:
 * [until_ms, {address: weight}], with the slot count as a third element if that differs too.
 */
void history_encode(const struct service *service, json_t *mapping)
{
	CLEANUP(membership_free) struct membership now = present(service);
	json_auto_t *history = json_array();

	for (size_t i = 0; i < service->history_count; i++) {
		const struct membership *set = &service->history[i];
		const struct membership *next = i + 1 < service->history_count ? set + 1 : &now;

		json_array_append_new(
			history,
			json_pack("[Ioo*]", (json_int_t)set->until_ms, difference(set, next),
				  set->slots != next->slots ? json_integer(set->slots) : NULL));
	}
	if (service->history_count)
		json_object_set(mapping, "history", history);
}

static int decode_membership(json_t *item, const struct membership *next, struct membership *set)
{
	json_int_t until_ms, slots = next->slots;
	json_t *weights;

	if (json_unpack(item, json_array_size(item) > 2 ? "[IoI!]" : "[Io!]", &until_ms, &weights,
			&slots) ||
	    until_ms < 0 || slots < 1 || slots > MAX_MAP_SLOTS)
		return fail("a former membership is malformed");
	set->until_ms = until_ms;
	set->slots = slots;
	return undo(next, weights, set);
}

int history_decode(struct service *service, const json_t *mapping)
{
	json_t *history = json_object_get(mapping, "history");
	CLEANUP(membership_free) struct membership now = {};
	const struct membership *next = &now;
	size_t i;

	if (history)
		now = present(service);
	while (service->history_count < json_array_size(history))
		(void)APPEND(service->history, service->history_count);
	for (i = service->history_count; i-- > 0; next = &service->history[i])
		if (decode_membership(json_array_get(history, i), next, &service->history[i]))
			return -1;
	return 0;
}
