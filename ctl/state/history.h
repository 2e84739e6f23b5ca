/* SPDX-License-Identifier: LGPL-2.1 */
/* A service's former memberships, from which a fresh director works out the moves. */
#ifndef SLOTLB_STATE_HISTORY_H
#define SLOTLB_STATE_HISTORY_H

#include <jansson.h>
#include "state/service.h"

enum {
	MAX_HISTORY = 64,
	KEPT_HISTORY = 4, /* however old: gue lists their owners as candidates */
};

/* Notes the membership of @before if it has changed, and forgets what can no longer matter. */
void history_record(struct service *service, const struct service *before, int64_t now_ms);
/* Makes every former membership one that ended long ago. */
void history_mark_past(struct service *service);
void history_copy(struct service *service, const struct service *from);
void history_free(struct service *service);

/* To and from the key "history" of @mapping. The backends must be in place. */
void history_encode(const struct service *service, json_t *mapping);
int history_decode(struct service *service, const json_t *mapping);

#endif
