/* SPDX-License-Identifier: LGPL-2.1 */
/* Telling a shared store that has moved on from one that has lost its past. */
#ifndef SLOTLB_STATE_TRUST_H
#define SLOTLB_STATE_TRUST_H

#include "state/snapshot.h"

/* Whether the write that made @earlier is among the latest that led to @state. */
bool state_descends(const struct state *state, const struct state *earlier);
/* Fails unless a director that runs on @copy may move on to @state. */
int state_check_trust(const struct state *state, const struct state *copy);

#endif
