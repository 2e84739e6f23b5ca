// SPDX-License-Identifier: GPL-2.0
#include "controller/preview.h"

#include "controller/compose.h"

int preview(struct live *live, const struct service *service)
{
	CLEANUP(composition_close) struct composition made = { .private = true };
	AUTO_ROSTER struct roster roster = {};
	AUTO_SLOTS struct slots slots = {};
	struct slotlb_table head = {};
	struct table_notes notes = {};

	compose_settings(&head, &notes, service);
	roster_make(&roster, service, &(struct roster_sources){});
	slots_advance(&slots, owners_now(&roster), &roster, (struct timing){});
	if (compose(&made, &head, &notes, &roster, &slots))
		return -1;
	live_adopt(live, &made.table, &made.detail, made.wide);
	return 0;
}
