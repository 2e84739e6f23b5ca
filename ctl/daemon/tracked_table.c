// SPDX-License-Identifier: GPL-2.0
/* Catching up with a service's live table, whoever wrote it: logs, neighbours and probes. */
#include <stdlib.h>
#include <xxhash.h>
#include "daemon/tracker.h"

/* One backend of the table. */
struct row {
	const struct service *service;
	const struct backend_note *note;
	struct probe_path path;
	const struct nexthop *next;
};

/* The service's addresses, each with the port to check. */
struct fronts {
	struct endpoint items[MAX_LISTENERS];
	size_t count;
};

static void list_fronts(struct fronts *fronts, const struct service *service)
{
	fronts->count = 0;
	for (size_t i = 0; service_has_check(service) && i < service->listener_count; i++) {
		const struct slotlb_ip *address = &service->listeners[i].address;
		size_t at = 0;

		while (at < fronts->count && ip_compare(&fronts->items[at].address, address))
			at++;
		if (at == fronts->count)
			fronts->items[fronts->count++] =
				(struct endpoint){ *address, check_port_at(service, address) };
	}
}

/* A backend cannot answer a probe that comes from the service address, which it holds itself. */
static bool find_source(struct tracked_service *tracked, const struct row *row,
			struct probe_target *target)
{
	if (ip_is_v4(&target->service) == ip_is_v4(&target->backend) &&
	    ip_compare(&row->next->link.source, &target->service))
		return true;
	if (steering_source(tracked->tracker->steering, row->path.ifindex, &target->service,
			    &target->source))
		return true;
	if (!tracked->warned)
		report("warning: %s: checks go to the backends' own addresses: the device that leads to %s has no other address from which to reach %s",
		       tracked->name, ip_text(&target->backend).s, ip_text(&target->service).s);
	tracked->warned = true;
	return false;
}

static void aim(struct tracked_service *tracked, const struct row *row, struct endpoint front,
		struct probe_target *target)
{
	const struct check *check = tracked->check.check;

	memset(target, 0, sizeof(*target));
	target->backend = row->note->address;
	target->service = front.address;
	target->port = front.port;
	target->check = check->identity;
	if (check->kind == CHECK_EXEC)
		return;
	if (!check->own_address && row->path.hop.via == SLOTLB_VIA_LOCAL) {
		target->way = PROBE_LOCAL;
	} else if (!check->own_address && find_source(tracked, row, target)) {
		target->way = PROBE_STEERED;
		target->forward = row->service->forward;
		target->gue_port = target->forward == FORWARD_GUE ? row->service->gue_port : 0;
		target->tunnel_source = row->path.link.source;
		target->tunnel_spread = row->path.link.spread;
	} else {
		target->service = (struct slotlb_ip){};
	}
}

/* One that cannot be reached is out already, and is not checked until it can. */
static void sync_probes(struct tracked_backend *backend, const struct row *row,
			const struct fronts *fronts)
{
	size_t count = row->note->reach || row->note->role == ROLE_LEAVING ? 0 : fronts->count;
	AUTOFREE struct probe_target *targets = xcalloc(count, sizeof(*targets));

	for (size_t i = 0; i < count; i++)
		aim(backend->service, row, fronts->items[i], &targets[i]);
	tracked_subscribe(backend, targets, count, NULL);
	for (size_t i = 0; i < count; i++)
		probe_set_path(backend->subscriptions[i].probe, &row->path);
}

static void log_membership(const struct tracked_backend *backend, const struct backend_note *note)
{
	static const char *const roles[] = {
		[ROLE_ACTIVE] = "takes new flows again: undrained in",
		[ROLE_DRAINING] = "is draining: drained in",
		[ROLE_LEAVING] = "is leaving: removed from",
	};

	if (!backend->role || (backend->role == ROLE_LEAVING && note->role != ROLE_LEAVING))
		tracked_log(backend, "has joined: added to the desired state");
	else if (backend->role != note->role)
		tracked_log(backend, "%s the desired state", roles[note->role]);
	else if (backend->weight != note->weight)
		tracked_log(backend, "has weight %u: changed from %u in the desired state",
			    note->weight, backend->weight);
}

static uint64_t hash_link(const struct slotlb_link *link)
{
	return XXH3_64bits(link, sizeof(*link));
}

static void log_reach(const struct tracked_backend *backend, const struct row *row)
{
	const struct slotlb_hop *hop = &row->path.hop, *old = &backend->hop;
	enum reach reach = row->note->reach;
	const uint8_t *mac = hop->mac;

	if (reach != backend->reach && reach > REACH_ASKING)
		tracked_log(backend, "is unreachable: %s", reach_texts[reach]);
	else if (!reach && backend->reach > REACH_ASKING)
		tracked_log(backend, "is reachable again: its next hop answers");
	if (reach || old->via <= SLOTLB_VIA_LOCAL || old->via != hop->via ||
	    (!memcmp(old->mac, hop->mac, ETH_ALEN) && old->mtu == hop->mtu &&
	     backend->link_hash == hash_link(&row->path.link)))
		return;
	tracked_log(
		backend,
		"is now reached through %s at %02x:%02x:%02x:%02x:%02x:%02x, with MTU %u: its %s changed",
		ip_text(&row->next->neighbour).s, mac[0], mac[1], mac[2], mac[3], mac[4], mac[5],
		row->next->mtu,
		memcmp(old->mac, hop->mac, ETH_ALEN) != 0 ? "next hop" : "route or device");
}

static void sync_backend(struct tracked_service *tracked, const struct row *row,
			 const struct fronts *fronts, bool had_check)
{
	struct neighbours *neighbours = tracked->tracker->neighbours;
	const struct backend_note *note = row->note;
	bool is_new;
	struct tracked_backend *backend =
		tracked_see(tracked, (struct endpoint){ .address = note->address }, &is_new);
	struct neighbour *neighbour = neighbours_hold(neighbours, row->next);

	if (is_new || !had_check || !tracked->check.check || backend->role == ROLE_LEAVING)
		backend->verdict =
			verdict_resume(note->health, tracked->check.slow_start_ms, monotonic_ms());
	if (note->reach == REACH_SILENT && fronts->count)
		tracked_note_silence(backend);
	if (backend->verdict.health.ramp < RAMP_FULL && note->role != ROLE_LEAVING)
		tracked_start_ramps(tracked);
	if (tracked->known)
		log_membership(backend, note);
	log_reach(backend, row);
	neighbours_release(neighbours, backend->neighbour);
	backend->neighbour = neighbour;
	backend->role = note->role;
	backend->reach = note->reach;
	backend->weight = note->weight;
	backend->hop = row->path.hop;
	backend->link_hash = hash_link(&row->path.link);
	sync_probes(backend, row, fronts);
}

static void sync_all_down(struct tracked_service *tracked, const struct service *service,
			  bool all_down)
{
	if (all_down && !tracked->all_down)
		report("warning: %s: ALL BACKENDS FAIL THEIR CHECK; %s", tracked->name,
		       service->drop_when_all_down ?
			       "dropping new flows, as on-all-down says" :
			       "forwarding to all of them, since the check may be what broke");
	else if (!all_down && tracked->all_down)
		report("%s: health counts again: no longer do all backends fail", tracked->name);
	tracked->all_down = all_down;
}

static bool was_resolved(const struct tracker *tracker, const struct live *live)
{
	for (uint32_t id = 1; id < live->notes->id_count; id++)
		if (live->backends[id].role &&
		    !hop_list_find(&tracker->hops, &live->backends[id].address))
			return false;
	return true;
}

void tracked_table_sync(struct tracked_service *tracked, const struct service *service,
			const struct live *live)
{
	bool had_check = tracked->check.check;
	struct fronts fronts;

	/* A pass that failed early has not looked the next hops up. */
	if (!was_resolved(tracked->tracker, live))
		return;
	tracked_take_check(tracked, service);
	list_fronts(&fronts, service);
	for (uint32_t id = 1; id < live->notes->id_count; id++) {
		const struct slotlb_hop *hop = live_hop(live, id);
		struct row row = { .service = service, .note = &live->backends[id] };

		if (!row.note->role)
			continue;
		row.next = hop_list_find(&tracked->tracker->hops, &row.note->address);
		row.path = (struct probe_path){ live->table->links[hop->link], *hop,
						row.next->neighbour_ifindex,
						live->director->netdev.ifindex };
		sync_backend(tracked, &row, &fronts, had_check);
	}
	tracked_sweep(tracked);
	sync_all_down(tracked, service, live->notes->all_down);
	tracked->known = true;
}
