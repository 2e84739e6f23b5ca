/* SPDX-License-Identifier: GPL-2.0 */
/* Whether traffic can be served. Each of these returns NULL, or why not. */
#ifndef SLOTLB_CONTROLLER_READINESS_H
#define SLOTLB_CONTROLLER_READINESS_H

#include "kernel/live.h"

/* For a service whose listing has a @paused_until in the future. */
#define PAUSE_WARNING                                                                          \
	"moves are paused: the table of flow records was full within the last minute, so new " \
	"flows may reach a draining backend; raise flow-records"

const char *director_problem(const struct director *director);
const char *service_problem(const struct live *live);

#endif
