/* SPDX-License-Identifier: GPL-2.0 */
/* Prometheus metrics. docs/metrics.md lists them, and their names are user interface. */
#ifndef SLOTLB_DAEMON_METRICS_H
#define SLOTLB_DAEMON_METRICS_H

#include <event2/buffer.h>
#include "daemon/daemon.h"

struct metrics *metrics_serve(struct daemon *daemon, const struct endpoint *address);
void metrics_stop(struct metrics *metrics);

/* In exposition.c. */
int metrics_write(const struct daemon *daemon, struct evbuffer *out);

#endif
