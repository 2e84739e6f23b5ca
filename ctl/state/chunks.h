/* SPDX-License-Identifier: LGPL-2.1 */
/* The stored form of a state, laid out in etcd. */
#ifndef SLOTLB_STATE_CHUNKS_H
#define SLOTLB_STATE_CHUNKS_H

#include "state/etcd.h"

#define HEAD_KEY "head"

struct head {
	struct buffer value;	     /* empty if the store is */
	int64_t changed_at, read_at; /* etcd's revisions */
};

int head_read(struct etcd *etcd, struct head *head);
void head_free(struct head *head);

/* Assembles the text, fetching only what the earlier text @known lacks. */
int chunks_read(struct etcd *etcd, const struct head *head, const struct buffer *known,
		struct buffer *text);
/* Replaces the text, all or nothing. Returns 1 if the store is no longer at @head. */
int chunks_write(struct etcd *etcd, const struct head *head, const struct buffer *text);

#endif
