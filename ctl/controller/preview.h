/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SLOTLB_CONTROLLER_PREVIEW_H
#define SLOTLB_CONTROLLER_PREVIEW_H

#include "kernel/live.h"
#include "state/service.h"

/* The table that @service would settle to if all its backends were well. It needs no root. */
int preview(struct live *live, const struct service *service);

#endif
