// SPDX-License-Identifier: GPL-2.0
#include "controller/roster.h"

#include <stdlib.h>

/* Converting one wall-clock time to ticks twice can differ by this much. */
enum { TICK_JITTER = 2, FULL_RAMP = 100 };

static_assert(1 + MAX_BACKENDS + MAX_LEAVING <= SLOTLB_WIDE_IDS, "every backend needs an id");

struct seat_key {
	struct slotlb_ip address;
	uint16_t id;
};

static uint16_t find_key(const struct seat_key *keys, size_t count, const struct slotlb_ip *address)
{
	const struct seat_key *key = bsearch(address, keys, count, sizeof(*keys), ip_order);

	return key ? key->id : SLOTLB_NOBODY;
}

uint16_t roster_find(const struct roster *roster, const struct slotlb_ip *address)
{
	return find_key(roster->by_address, roster->address_count, address);
}

/* A backend that was cut at its drain timeout is a stranger if it comes back. */
static struct seat_key *live_keys(const struct live *live, size_t *count)
{
	struct seat_key *keys = xcalloc(live ? live->notes->id_count : 0, sizeof(*keys));
	uint32_t now = ticks_now();

	*count = 0;
	for (uint32_t id = 1; live && id < live->notes->id_count; id++)
		if (live->backends[id].role && now < live_backend(live, id)->gone_at[0])
			keys[(*count)++] = (struct seat_key){ live->backends[id].address, id };
	qsort(keys, *count, sizeof(*keys), ip_order);
	return keys;
}

/*
 * A leaver stays while it may hold a flow. Under gue it stays to its drain timeout, since it may
 * hold one that only another director has seen.
 */
static bool leaver_stays(const struct service *service, const struct leaver *leaver, uint16_t id,
			 const struct roster_sources *from)
{
	if (leaver->since_ms + service->drain_ms <= wall_ms())
		return false;
	if (!from->live)
		return true;
	if (id == SLOTLB_NOBODY)
		return false;
	return service->forward == FORWARD_GUE || from->live->backends[id].role != ROLE_LEAVING ||
	       from->survey->backends[id].state != BACKEND_ABSENT;
}

/* The backends, then the leavers. */
static const struct slotlb_ip *address_at(const struct service *service, size_t i)
{
	if (i < service->backend_count)
		return &service->backends[i].address;
	return &service->leavers[i - service->backend_count].address;
}

/* Fills @ids for address_at()'s list: SLOTLB_NOBODY for a leaver that gets no seat. */
static void assign_ids(struct roster *roster, const struct roster_sources *from, uint16_t *ids)
{
	const struct service *service = roster->service;
	size_t old_count, total = service->backend_count + service->leaver_count;
	AUTOFREE struct seat_key *old = live_keys(from->live, &old_count);
	AUTOFREE bool *stays = xcalloc(total, sizeof(*stays));
	uint16_t next = 1;

	for (size_t i = 0; i < total; i++) {
		uint16_t id = find_key(old, old_count, address_at(service, i));

		stays[i] = i < service->backend_count ||
			   leaver_stays(service, &service->leavers[i - service->backend_count], id,
					from);
		ids[i] = stays[i] ? id : SLOTLB_NOBODY;
		if (from->live && ids[i] != SLOTLB_NOBODY)
			roster->seats[id].kept = &from->live->backends[id];
	}
	for (size_t i = 0; i < total; i++) {
		if (!stays[i])
			continue;
		if (ids[i] == SLOTLB_NOBODY) {
			while (roster->seats[next].kept)
				next++;
			ids[i] = next++;
		}
		roster->count = MAX(roster->count, ids[i] + 1U);
		roster->by_address[roster->address_count++] =
			(struct seat_key){ *address_at(service, i), ids[i] };
	}
	qsort(roster->by_address, roster->address_count, sizeof(*roster->by_address), ip_order);
}

static struct seat *take_seat(struct roster *roster, uint16_t id, const struct slotlb_ip *address,
			      const char *name, const struct roster_sources *from)
{
	struct seat *seat = &roster->seats[id];

	if (seat->kept) {
		seat->backend = *live_backend(from->live, id);
		seat->note.earlier = seat->kept->earlier;
	}
	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
		if (!seat->kept || from->void_records[class])
			seat->backend.generation[class] = ++roster->last_generation;
	seat->note.address = seat->backend.address = *address;
	seat->note.health = (struct health){ HEALTH_UP, FULL_RAMP };
	memcpy(seat->note.name, name, strnlen(name, sizeof(seat->note.name) - 1));
	roster_connect(roster, id, from);
	return seat;
}

/* Without a controller nothing would ever admit a new backend, or finish a ramp. */
static void judge_health(struct roster *roster, uint16_t id, const struct backend *backend,
			 const struct roster_sources *from)
{
	struct seat *seat = &roster->seats[id];
	struct health *health = &seat->note.health;

	if (!service_has_check(roster->service))
		return;
	if (seat->kept)
		*health = seat->kept->health;
	else if (!from->restoring)
		health->state = HEALTH_PENDING;
	if (!from->has_controller && health->state != HEALTH_DOWN)
		*health = (struct health){ HEALTH_UP, FULL_RAMP };
	if (from->how && from->how->health)
		from->how->health(from->how->context, roster->service, backend, health);
}

static void seat_backend(struct roster *roster, uint16_t id, const struct backend *backend,
			 const struct roster_sources *from)
{
	struct seat *seat = take_seat(roster, id, &backend->address, backend->name, from);

	seat->note.role = backend->drained ? ROLE_DRAINING : ROLE_ACTIVE;
	seat->note.weight = backend->weight;
	seat->backend.gone_at[0] = SLOTLB_NEVER;
	judge_health(roster, id, backend, from);
}

static void seat_leaver(struct roster *roster, uint16_t id, const struct leaver *leaver,
			const struct roster_sources *from)
{
	struct seat *seat = take_seat(roster, id, &leaver->address, leaver->name, from);
	uint32_t gone_at = ticks_at(leaver->since_ms + roster->service->drain_ms);

	seat->note.role = ROLE_LEAVING;
	if (seat->kept)
		seat->note.health = seat->kept->health;
	if (llabs((int64_t)gone_at - seat->backend.gone_at[0]) > TICK_JITTER)
		seat->backend.gone_at[0] = gone_at;
}

/* When every check fails, the check is the likelier thing to have broken. */
static bool all_down(const struct roster *roster)
{
	bool failed = false;

	for (uint32_t id = 1; id < roster->count; id++) {
		const struct backend_note *note = &roster->seats[id].note;

		if (note->role != ROLE_ACTIVE || !note->weight || note->reach)
			continue;
		if (note->health.state == HEALTH_UP)
			return false;
		failed |= note->health.state == HEALTH_DOWN;
	}
	return failed;
}

/*
 * A backend that has failed keeps its TCP connections, since the check may be wrong, and a reset
 * is final. UDP flows have nothing to lose by moving, so it loses those and its clients' affinity,
 * for good.
 */
static void settle_use(struct roster *roster, struct seat *seat)
{
	bool ignore_health = roster->all_down && !roster->service->drop_when_all_down;
	struct slotlb_backend *backend = &seat->backend;

	seat->usable = !seat->note.reach && (seat->note.health.state == HEALTH_UP || ignore_health);
	if (!seat->usable && seat->kept && backend->gone_at[1])
		backend->generation[SLOTLB_CLASS_UDP] = backend->generation[SLOTLB_CLASS_CLIENT] =
			++roster->last_generation;
	backend->gone_at[1] = seat->usable ? backend->gone_at[0] : 0;
}

void roster_make(struct roster *roster, const struct service *service,
		 const struct roster_sources *from)
{
	size_t total = service->backend_count + service->leaver_count;
	uint32_t old_count = from->live ? from->live->notes->id_count : 0;
	AUTOFREE uint16_t *ids = xcalloc(total, sizeof(*ids));

	*roster = (struct roster){
		.service = service,
		.seats = xcalloc(MAX(old_count, total + 1), sizeof(*roster->seats)),
		.count = 1,
		.by_address = xcalloc(total, sizeof(*roster->by_address)),
		/* Records of an earlier service with the same number may still be about. */
		.last_generation = from->live ? from->live->notes->last_generation : arc4random(),
	};
	assign_ids(roster, from, ids);
	for (size_t i = 0; i < service->backend_count; i++)
		seat_backend(roster, ids[i], &service->backends[i], from);
	for (size_t i = service->backend_count; i < total; i++)
		if (ids[i] != SLOTLB_NOBODY)
			seat_leaver(roster, ids[i], &service->leavers[i - service->backend_count],
				    from);
	roster->all_down = all_down(roster);
	for (uint32_t id = 1; id < roster->count; id++)
		if (roster->seats[id].note.role)
			settle_use(roster, &roster->seats[id]);
}

void roster_free(struct roster *roster)
{
	free(roster->seats);
	free(roster->by_address);
	*roster = (struct roster){};
}
