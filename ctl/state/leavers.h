/* SPDX-License-Identifier: LGPL-2.1 */
/* Backends that were removed without force, until their drain-timeout. */
#ifndef SLOTLB_STATE_LEAVERS_H
#define SLOTLB_STATE_LEAVERS_H

#include <jansson.h>
#include "state/service.h"

/* Drops those that are backends again. */
void leavers_take_back(struct service *service);
/* Drops those that are past drain-timeout. */
void leavers_expire(struct service *service, int64_t now_ms);
void leavers_copy(struct service *service, const struct service *from);

/* To and from the key "leavers" of @mapping. */
void leavers_encode(const struct service *service, json_t *mapping);
int leavers_decode(struct service *service, const json_t *mapping);

#endif
