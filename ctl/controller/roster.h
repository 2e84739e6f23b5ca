/* SPDX-License-Identifier: GPL-2.0 */
/* The backends of a table that is being made: their ids, generations, health and next hops. */
#ifndef SLOTLB_CONTROLLER_ROSTER_H
#define SLOTLB_CONTROLLER_ROSTER_H

#include "controller/reconcile.h"
#include "kernel/survey.h"

struct seat {
	struct backend_note note;
	struct slotlb_backend backend;
	struct slotlb_hop hop;
	const struct backend_note
		*kept; /* its note in the live table, if that has it under this id */
	bool usable;   /* it can be reached, and its health does not rule it out */
};

struct roster {
	const struct service *service;
	struct seat *seats; /* by id */
	uint32_t count;
	struct seat_key *by_address;
	size_t address_count;
	struct slotlb_link links[SLOTLB_LINKS];
	uint32_t link_count;
	uint16_t last_generation;
	bool all_down;
};

/* What a roster is made from. With nothing set, every backend is reachable and healthy. */
struct roster_sources {
	const struct live *live;
	const struct survey *survey; /* of @live; needed if the service has leavers */
	const struct hop_list *hops;
	const struct reconcile *how;
	bool has_controller;
	bool restoring; /* the program is new, but the backends have been serving */
	bool void_records[SLOTLB_CLASS_COUNT]; /* give every backend a new generation */
};

#define AUTO_ROSTER CLEANUP(roster_free)

void roster_make(struct roster *roster, const struct service *service,
		 const struct roster_sources *from);
void roster_free(struct roster *roster);
/* The id of the backend at @address, or SLOTLB_NOBODY. */
uint16_t roster_find(const struct roster *roster, const struct slotlb_ip *address);

/* In hops.c: fills in a seat's hop and reach. */
void roster_connect(struct roster *roster, uint32_t id, const struct roster_sources *from);

#endif
