/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread that tells etcd how this director is doing:
 *
 *	PREFIX/directors/NAME		stays, so that a director which falls silent is missed
 *	PREFIX/directors/NAME/status	under a lease: revision, readiness, digest, drains
 *	PREFIX/tables/NAME/BUCKET	under that lease: each table's digest and unwell backends
 *
 * Each is written only when it changes, so a fleet at rest writes nothing.
 */
#ifndef SLOTLB_FLEET_REPORTER_H
#define SLOTLB_FLEET_REPORTER_H

#include <jansson.h>

#define DIRECTORS_KEY "directors/"
#define STATUS_KEY "/status"
#define TABLES_KEY "tables/"

enum { LEASE_SECONDS = 5, REPORT_MS = 1000 };

struct reporter *reporter_start(const char *url, const char *name, const char *device);
/* Takes the reference to @status, to which the thread adds what the live tables say. */
void reporter_post(struct reporter *reporter, json_t *status);
void reporter_stop(struct reporter *reporter);

#endif
