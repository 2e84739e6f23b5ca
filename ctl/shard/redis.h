/* SPDX-License-Identifier: GPL-2.0 */
/* Talking to the nodes of a Redis Cluster. */
#ifndef SLOTLB_SHARD_REDIS_H
#define SLOTLB_SHARD_REDIS_H

#include <hiredis.h>
#include "placement/keys.h"

enum { REDIS_ID_SIZE = 41, REDIS_HOST_SIZE = 256, REDIS_NO_NODE = UINT16_MAX };

#define AUTOREPLY CLEANUP(redis_reply_free)

struct redis_node {
	char id[REDIS_ID_SIZE];
	char primary_id[REDIS_ID_SIZE]; /* empty for a primary */
	char host[REDIS_HOST_SIZE];
	uint16_t port, bus_port;
	bool failed;
};

/* A slot that a node is importing or migrating. */
struct redis_open_slot {
	uint32_t slot;
	char other_id[REDIS_ID_SIZE];
};

/* The cluster as one node sees it. Nodes that are still shaking hands are left out. */
struct redis_view {
	struct redis_node *nodes;
	size_t node_count;
	size_t self;
	uint16_t owners[REDIS_SLOTS];
	struct redis_open_slot *open_slots; /* of this node alone */
	size_t open_count;
};

struct redis_link {
	redisContext *context;
	char host[REDIS_HOST_SIZE];
	uint16_t port;
};

/* From REDISCLI_AUTH, as redis-cli takes it; NULL if there is none. */
const char *redis_password(void);

/* A @port of 0 is Redis's own. Close the link even if this fails. */
int redis_connect(struct redis_link *link, const char *host, uint16_t port, int timeout_s);
void redis_close(struct redis_link *link);
/* Puts the node's address before the current failure, and returns -1. */
int redis_blame(const struct redis_link *link);

/* The next reply in the pipeline. An error reply is a failure, unless it contains @harmless. */
redisReply *redis_receive(struct redis_link *link, const char *harmless);
redisReply *redis_call(struct redis_link *link, const char *format, ...) PRINTF(2, 3);
void redis_reply_free(redisReply **reply);

struct redis_view *redis_view_read(struct redis_link *link);
void redis_view_free(struct redis_view *view);
/* NULL if the view has no such node. */
const struct redis_node *redis_view_find(const struct redis_view *view, const char *id);

#endif
