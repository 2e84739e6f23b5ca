/* SPDX-License-Identifier: LGPL-2.1 */
/* The members of shard_part that have files of their own. */
#ifndef SLOTLB_STATE_SHARD_PART_H
#define SLOTLB_STATE_SHARD_PART_H

#include "state/setting.h"

extern const struct setting shard_backend_settings[];
void shard_release_backend(struct backend *backend);
void shard_forget_roles(struct shard_backend *shard);

int shard_complete(struct service *service);
int shard_validate(const struct service *service);

int shard_carry(struct service *service, const struct service *stored);
int shard_settle(struct service *service, const struct service *before);
void shard_changed(struct service *service, const struct service *before);

#endif
