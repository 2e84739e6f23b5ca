/* SPDX-License-Identifier: GPL-2.0 */
/* Reading what the directors have reported. */
#ifndef SLOTLB_FLEET_ROLLCALL_H
#define SLOTLB_FLEET_ROLLCALL_H

#include "state/etcd.h"
#include "state/state.h"

/*
 * Name: report, for every director that has joined. A report has "answers" and "drained", and one
 * that answers has the rest of its status.
 */
json_t *rollcall_read(struct etcd *etcd);
/* Adds "tables" to the reports that answer: service: { digest, unwell }. */
int rollcall_add_tables(struct etcd *etcd, json_t *rollcall);
/* Returns whether the director was known. It fails for one that still answers. */
int rollcall_forget(struct etcd *etcd, const char *name);

bool rollcall_answers(const json_t *report);
bool rollcall_is_drained(const json_t *report);
/* Whether its tables come from @revision or a later one. Read @latest after the report. */
bool rollcall_has_reached(const json_t *report, const struct state *latest, uint64_t revision);

#endif
