/* SPDX-License-Identifier: LGPL-2.1 */
/* The store in etcd. A director keeps a copy of it, to run on and to judge the store by. */
#ifndef SLOTLB_STATE_SHARED_H
#define SLOTLB_STATE_SHARED_H

#include <pthread.h>
#include "state/chunks.h"
#include "state/store_ops.h"

struct shared {
	struct etcd *etcd;
	struct etcd *follower; /* the thread's own client, while it runs */
	pthread_t thread;
	struct buffer seen; /* the head that the thread last read */
	char *problem;
};

int shared_open(struct store *store);
/* Brings the copy up to date, unless the store is not to be trusted. */
int shared_take(struct store *store, struct etcd *etcd);

int shared_follow(struct store *store);
void shared_unfollow(struct store *store);

#endif
