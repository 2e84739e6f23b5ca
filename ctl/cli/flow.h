/* SPDX-License-Identifier: GPL-2.0 */
/* `table` and `locate` for a service that listens. Without @service they read the live table. */
#ifndef SLOTLB_CLI_FLOW_H
#define SLOTLB_CLI_FLOW_H

#include "cli/cli.h"
#include "state/service.h"

int flow_table(const struct call *call, const struct service *service);
int flow_locate(const struct call *call, const struct service *service);

#endif
