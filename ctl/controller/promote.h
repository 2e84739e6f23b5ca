/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Failover in a shard map. Its slots hold data, so health never reassigns them: a failed primary's
 * pass only to one of its replicas.
 *
 * The servers to probe for a backend are shard_primary(), and each of backend->shard.replicas for
 * which shard_follows() holds. Their addresses are shard_host() and their port.
 */
#ifndef SLOTLB_CONTROLLER_PROMOTE_H
#define SLOTLB_CONTROLLER_PROMOTE_H

#include "state/store.h"

enum { PROMOTE_HOOK_TIMEOUT_MS = 30000 };

/*
 * Runs the map's promote-hook, then stores @replica as the primary in place of @failed, which
 * raises the epoch. Both are addresses as the map writes them. It blocks while the hook runs.
 * Returns 1 if it promoted, 0 if @failed is no longer a primary, and -1 on failure.
 */
int promote_replica(struct store *store, const char *map, const char *failed, const char *replica);

#endif
