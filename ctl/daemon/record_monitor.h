/* SPDX-License-Identifier: GPL-2.0 */
/* Grows the table of flow records before it fills, and logs the moves that pause because it did. */
#ifndef SLOTLB_DAEMON_RECORD_MONITOR_H
#define SLOTLB_DAEMON_RECORD_MONITOR_H

#include "kernel/director.h"

/* All zeros is a new one. */
struct record_monitor {
	bool is_paused[SLOTLB_SERVICES]; /* by service number, as last logged */
	int64_t retry_at_ms;		 /* after a failure to grow */
};

/* Call it every second, without the device's lock. @can_grow is false if flow-records is set. */
void record_monitor_run(struct record_monitor *monitor, struct director *director, bool can_grow);

#endif
