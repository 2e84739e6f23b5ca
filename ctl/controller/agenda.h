/* SPDX-License-Identifier: GPL-2.0 */
/* The services that one reconciliation has to publish or delete. */
#ifndef SLOTLB_CONTROLLER_AGENDA_H
#define SLOTLB_CONTROLLER_AGENDA_H

#include <stdatomic.h>
#include "controller/publish.h"

struct item {
	size_t index; /* in the state */
	uint32_t number;
	bool changed; /* its desired state has */
};

struct agenda {
	struct round round;
	struct state *state;
	struct slotlb_listing *listings;
	struct item *items;
	size_t count;
	uint32_t *unwanted; /* numbers of services to delete */
	size_t unwanted_count;
	atomic_size_t published;
};

/*
 * Compares the state with the device's listings, and gives new services their numbers. Returns how
 * many found no free number because deletions have to come first. Every item is decoded: an
 * undecodable service is neither published nor deleted.
 */
size_t agenda_fill(struct agenda *agenda);

/* In indexing.c: swaps in an index of the services that have a table and are wanted, if need be. */
int agenda_update_index(struct agenda *agenda);
/* A hash of all that the index holds for a service. Never 0. */
uint64_t service_index_stamp(const struct service *service, uint32_t cookie);

#endif
