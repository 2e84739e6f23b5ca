/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A stored service is undecodable if state_service() fails for it, typically because a later
 * slotctl wrote a key or a value that this version does not know. These functions accept any
 * service, and read as much as they can of an undecodable one.
 */
#ifndef SLOTLB_STATE_UNDECODABLE_H
#define SLOTLB_STATE_UNDECODABLE_H

#include "state/state.h"

/* Returns the @count listeners that this version can parse. The caller frees the array. */
struct listener *state_copy_listeners(struct state *state, size_t index, size_t *count);
/* Returns false only if the service is known to be a shard map. */
bool state_can_listen(struct state *state, size_t index);
/* Returns false only if the stored line is known to list no backend at @address. */
bool state_can_have_backend(const struct state *state, size_t index,
			    const struct slotlb_ip *address);
/* Prints a warning and returns true if the service is undecodable. For callers that skip it. */
bool state_warn_if_undecodable(struct state *state, size_t index);

#endif
