/* SPDX-License-Identifier: GPL-2.0 */
/* Other systems' shard maps. Each of these appends services, as a file has them, to a list. */
#ifndef SLOTLB_SHARD_IMPORT_H
#define SLOTLB_SHARD_IMPORT_H

#include <jansson.h>

/* @address is any node of the cluster. */
int import_redis(const char *address, json_t *services);
/* @path holds a state.json, or the answer to CLUSTERSTATUS. */
int import_solr(const char *path, json_t *services);

#endif
