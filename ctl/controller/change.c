// SPDX-License-Identifier: GPL-2.0
/* A one-shot command: what it refuses before storing anything, and its way to the tables. */
#include "controller/publish.h"

struct change {
	struct director *director;
	const struct reconcile *how;
	state_fn *edit;
	void *edit_context;
	struct nexthops *vetted;
	bool restoring;
};

static int edit(struct state *state, void *context)
{
	struct change *change = context;

	change->restoring = !change->director->device->origin && state_count(state);
	return change->edit(state, change->edit_context);
}

/* Only a new backend is refused: one whose route has changed must not block other commands. */
static int vet_routes(const struct director *director, const struct hop_list *hops,
		      const struct service *service)
{
	AUTO_LIVE struct live live = {};

	for (size_t i = 0; i < service->backend_count; i++) {
		const struct nexthop *hop = hop_list_find(hops, &service->backends[i].address);

		if (hop->reach != REACH_NO_REDIRECT && hop->reach != REACH_TOO_MANY_TAGS)
			continue;
		if ((live.table || !live_open_named(&live, director, service->name)) &&
		    live_find_backend(&live, &hop->address) != SLOTLB_NOBODY)
			continue;
		return fail("service %s: cannot forward to %s%s%s: %s", service->name,
			    ip_text(&hop->address).s, hop->egress[0] ? " through " : "",
			    hop->egress, reach_texts[hop->reach]);
	}
	return 0;
}

/*
 * Without a controller nothing refreshes a neighbour, and a small table keeps its entries for ever.
 * A backend that enters service may well have been rebuilt since, with another MAC.
 */
static void refresh_entrants(const struct director *director, struct nexthops *nexthops,
			     const struct service *service)
{
	AUTO_LIVE struct live live = {};

	for (size_t i = 0; i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];
		struct nexthop *hop = hop_list_find(nexthops_found(nexthops), &backend->address);
		uint32_t id = SLOTLB_NOBODY;

		if (!hop->stale || hop->via_gateway || backend->drained || !backend->weight)
			continue;
		if (live.table || !live_open_named(&live, director, service->name))
			id = live_find_backend(&live, &hop->address);
		if (id == SLOTLB_NOBODY || !live.backends[id].slots)
			nexthops_ask_again(nexthops, hop);
	}
}

static const struct service *changed_service(struct state *state, size_t index)
{
	const struct service *service =
		state_changed(state, index) ? state_service(state, index) : NULL;

	return service && service->listener_count ? service : NULL;
}

/*
 * The steps of setting a service up were never watched, so flows that start later are not on
 * their bases. A director that replayed them after a reboot would send those flows astray.
 */
static int forget_set_up(const struct change *change, struct state *state, size_t index)
{
	AUTO_LIVE struct live live = {};

	if (state_is_shared(state) || change->restoring ||
	    (!live_open_named(&live, change->director, state_name(state, index)) &&
	     may_have_flows(&live)))
		return 0;
	return state_unwatch_history(state, index);
}

static int vet(struct state *state, void *context)
{
	struct change *change = context;
	struct nexthops *nexthops = nexthops_new(change->director);
	bool refreshing = !change->restoring && !director_has_controller(change->director);
	int result = reconcile_check_origin(change->director, state, change->how->adopt);

	for (size_t i = 0; i < state_count(state); i++)
		if (changed_service(state, i))
			want_nexthops(nexthops, changed_service(state, i));
	result = result ?: nexthops_resolve(nexthops, NULL);
	for (size_t i = 0; i < state_count(state) && !result; i++) {
		const struct service *service = changed_service(state, i);

		if (service)
			result = vet_routes(change->director, nexthops_found(nexthops), service);
		if (service && refreshing && !result)
			refresh_entrants(change->director, nexthops, service);
		if (service && service->history_count && !result)
			result = forget_set_up(change, state, i);
	}
	nexthops_free(change->vetted);
	change->vetted = nexthops;
	return result;
}

int reconcile_change(struct director *director, struct store *store, struct store_update *update,
		     struct reconcile *how)
{
	struct change change = { director, how, update->edit, update->edit_context, NULL, false };
	struct store_update wrapped = *update;
	struct state *state;
	int result = -1;

	wrapped.edit = edit;
	wrapped.vet = vet;
	wrapped.edit_context = wrapped.vet_context = &change;
	if (director_lock(director))
		return -1;
	state = store_update(store, &wrapped);
	update->changed = wrapped.changed;
	how->known = change.vetted ? nexthops_found(change.vetted) : NULL;
	if (state)
		result = reconcile_restoring(director, state, how, change.restoring);
	how->known = NULL;
	nexthops_free(change.vetted);
	if (state && result && update->changed)
		(void)fail_within("the change is stored, and the next command will try it again");
	state_free(state);
	director_unlock(director);
	return result;
}
