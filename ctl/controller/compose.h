/* SPDX-License-Identifier: GPL-2.0 */
/* Lays a roster and its slots out as the kernel's maps hold them. */
#ifndef SLOTLB_CONTROLLER_COMPOSE_H
#define SLOTLB_CONTROLLER_COMPOSE_H

#include "controller/moves.h"

struct composition {
	struct inner table, detail;
	bool wide;
	bool private; /* in: make them in this process, and not in the kernel */
};

void compose_settings(struct slotlb_table *head, struct table_notes *notes,
		      const struct service *service);
/* @head and @notes come filled in, but for what the roster and the slots determine. */
int compose(struct composition *out, const struct slotlb_table *head,
	    const struct table_notes *notes, const struct roster *roster,
	    const struct slots *slots);
void composition_close(struct composition *composition);

#endif
