/* SPDX-License-Identifier: GPL-2.0 */
/* The client of slotlb.ko. */
#ifndef SLOTLB_BACKEND_MODULE_H
#define SLOTLB_BACKEND_MODULE_H

#include "base/address.h"
#include "slotlb_genl.h"

struct prefixes {
	struct prefix *items;
	size_t count;
};

struct module_state {
	uint16_t port; /* 0: not configured */
	struct prefixes peers, services;
	uint64_t counters[SLOTLB_RX_COUNT];
};

extern const char *const module_counter_names[SLOTLB_RX_COUNT];

/* Loads the module if need be. */
int module_set(const struct module_state *state);
/* These never load it. */
int module_get(struct module_state *state);
int module_clear(void);

void module_state_free(struct module_state *state);

#endif
