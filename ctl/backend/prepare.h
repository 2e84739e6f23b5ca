/* SPDX-License-Identifier: GPL-2.0 */
/* Making a host ready to be a backend, and finding out why it is not. */
#ifndef SLOTLB_BACKEND_PREPARE_H
#define SLOTLB_BACKEND_PREPARE_H

#include "backend/setup.h"

/* Takes the host and @record from the record's setup to @wanted, or back to where they were. */
int prepare_host(struct setup_record *record, const struct setup *wanted);

/* These append an object with a "problem" and its "fix" to @problems for each that they find. */
int prepare_check(const struct setup *setup, json_t *problems);
void prepare_check_server(const struct listener *listener, json_t *problems);

#endif
