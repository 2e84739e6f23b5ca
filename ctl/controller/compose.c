// SPDX-License-Identifier: GPL-2.0
#include "controller/compose.h"

#include <stdlib.h>
#include "state/timeouts.h"

static_assert(MAX_SERVICES <= SLOTLB_SERVICES && MAX_SLOTS <= SLOTLB_WIDE_SLOTS,
	      "the tables must hold what the configuration allows");

void compose_settings(struct slotlb_table *head, struct table_notes *notes,
		      const struct service *service)
{
	memcpy(notes->name, service->name, strlen(service->name));
	notes->forward = service->forward;
	notes->hash = service->hash;
	notes->tcp = service_has_protocol(service, IPPROTO_TCP);
	notes->udp = service_has_protocol(service, IPPROTO_UDP);
	notes->drain_ms = service->drain_ms;
	head->seed = service->seed;
	head->slot_count = service->slots;
	head->key = service_key(service);
	head->gue_port = service->forward == FORWARD_GUE ? to_be16(service->gue_port) : 0;
	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
		head->timeouts[class] = SLOTLB_TICKS(service_get_timeout_ms(service, class));
	head->exempts_stateless_ports = service_exempts_stateless_ports(service);
}

/* One that finds no place within the probes is left out, and only escapes the check for loops. */
static void index_mac(struct slotlb_table *table, bool wide, uint16_t id, const uint8_t *mac)
{
	uint32_t position = slotlb_mac_hash(slotlb_mac(mac));

	for (int probe = 0; probe < SLOTLB_MAC_PROBES; probe++) {
		uint16_t *entry = SLOTLB_AT(table, wide, by_mac, position + probe);

		if (*entry == SLOTLB_NOBODY) {
			*entry = id;
			return;
		}
	}
}

static void write_backends(struct slotlb_table *table, bool wide, const struct roster *roster)
{
	memcpy(table->links, roster->links, sizeof(table->links));
	for (uint32_t id = 1; id < roster->count; id++) {
		const struct seat *seat = &roster->seats[id];

		*SLOTLB_AT(table, wide, hops, id) = seat->hop;
		*SLOTLB_AT(table, wide, backends, id) = seat->backend;
		if (seat->hop.via == SLOTLB_VIA_L2)
			index_mac(table, wide, id, seat->hop.mac);
		if (seat->hop.via == SLOTLB_VIA_LOCAL)
			table->local = id;
	}
}

static void write_slots(struct slotlb_table *table, bool wide, struct slotlb_move *moves,
			const struct slots *slots)
{
	uint32_t group = UINT32_MAX, first = 0;

	table->slot_count = slots->owners.count;
	table->stock = table->key == SLOTLB_KEY_FLOW && !table->seed &&
		       table->slot_count == SLOTLB_NARROW_SLOTS;
	table->move_count = slots->move_count;
	for (uint32_t slot = 0; slot < slots->owners.count; slot++)
		slotlb_set_slot(table, wide, slot, slots->owners.ids[slot]);
	for (uint32_t i = 0; i < slots->move_count; i++) {
		uint32_t slot = slots->moves[i].slot;

		if (slot / SLOTLB_GROUP != group) {
			group = slot / SLOTLB_GROUP;
			*SLOTLB_AT(table, wide, first_moves, group) = first = i;
		}
		slotlb_set_slot(table, wide, slot, slotlb_mark(wide) + i - first);
		moves[i] = slots->moves[i].move;
		moves[i].epoch = table->epoch;
	}
}

static void write_notes(char *detail, struct detail_layout layout, const struct roster *roster,
			const struct slots *slots)
{
	struct backend_note *backends = (void *)(detail + layout.backends);
	struct table_notes *notes = (void *)(detail + layout.notes);
	const struct service *service = roster->service;

	notes->digest = owners_digest(roster, slots->owners, slots->subslots);
	notes->subslots = slots->subslots;
	notes->has_moves = slots->settles_at;
	notes->listener_count = service->listener_count;
	notes->id_count = roster->count;
	notes->last_generation = roster->last_generation;
	notes->all_down = roster->all_down;
	memcpy(detail + layout.listeners, service->listeners,
	       service->listener_count * sizeof(*service->listeners));
	for (uint32_t id = 1; id < roster->count; id++)
		backends[id] = roster->seats[id].note;
	for (uint32_t slot = 0; slot < slots->owners.count; slot += slots->subslots)
		backends[slots->owners.ids[slot]].slots++;
}

int compose(struct composition *out, const struct slotlb_table *head,
	    const struct table_notes *notes, const struct roster *roster, const struct slots *slots)
{
	struct detail_layout layout =
		detail_layout(slots->move_count, roster->service->listener_count, roster->count);
	typeof(inner_create) *create = out->private ? inner_create_private : inner_create;
	struct table_notes *stored;
	struct slotlb_table *table;

	out->wide = roster->count > SLOTLB_NARROW_MARK || slots->owners.count > SLOTLB_NARROW_SLOTS;
	if (create(&out->table, out->wide ? MAP_WIDES : MAP_NARROWS, 1) ||
	    create(&out->detail, MAP_DETAILS, DIV_ROUND_UP(layout.end, sizeof(struct slotlb_move))))
		return -1;
	table = out->table.data;
	stored = (void *)((char *)out->detail.data + layout.notes);
	*table = *head;
	*stored = *notes;
	arc4random_buf(&table->id, sizeof(table->id));
	stored->table_id = table->id;
	write_backends(table, out->wide, roster);
	write_slots(table, out->wide, out->detail.data, slots);
	write_notes(out->detail.data, layout, roster, slots);
	return 0;
}

void composition_close(struct composition *composition)
{
	inner_close(&composition->table);
	inner_close(&composition->detail);
}
