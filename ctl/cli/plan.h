/* SPDX-License-Identifier: GPL-2.0 */
/* One service's part of a plan, for people and for scripts. */
#ifndef SLOTLB_CLI_PLAN_H
#define SLOTLB_CLI_PLAN_H

#include "cli/forecasts.h"

void plan_print(const struct forecast *forecast);
json_t *plan_json(const struct forecast *forecast);

#endif
