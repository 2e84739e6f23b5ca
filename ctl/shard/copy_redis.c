// SPDX-License-Identifier: GPL-2.0
/*
 * Redis Cluster's own way to move a slot. While a slot is open, its source serves the keys that it
 * still has and answers ASK for the rest, so clients can go on writing. Each step is pipelined over
 * the whole batch, which also lets a node save its configuration once for all the slots.
 */
#include <stdio.h>
#include <stdlib.h>
#include "shard/cluster.h"
#include "shard/copier.h"

/* Both nodes stall for as long as one MIGRATE takes. */
enum { KEYS_AT_ONCE = 100, MIGRATE_WORDS = 10 };

struct redis_copier {
	struct copier copier;
	struct cluster cluster;
};

struct words {
	const char *texts[MIGRATE_WORDS + KEYS_AT_ONCE];
	size_t sizes[MIGRATE_WORDS + KEYS_AT_ONCE];
	int count;
};

static struct cluster *cluster_of(struct copier *copier)
{
	return &((struct redis_copier *)copier)->cluster;
}

static void set_slot(struct peer *peer, uint32_t slot, const char *how, const struct peer *other)
{
	redisAppendCommand(peer->link.context, "CLUSTER SETSLOT %u %s %s", slot, how,
			   peer_self(other)->id);
	peer->pending++;
}

static int collect(struct cluster *cluster, const char *harmless)
{
	for (struct peer *peer = cluster->peers; peer < cluster->peers + cluster->count; peer++) {
		for (; peer->pending; peer->pending--) {
			AUTOREPLY redisReply *reply = redis_receive(&peer->link, harmless);

			if (!reply)
				return -1;
		}
	}
	return 0;
}

/* The target comes first: it must be ready before the source sends clients to it. */
static int open_slots(struct cluster *cluster, const struct move *moves, size_t count)
{
	struct peer *peers = cluster->peers;

	for (const struct move *move = moves; move < moves + count; move++)
		set_slot(&peers[move->to], move->cell, "IMPORTING", &peers[move->from]);
	if (collect(cluster, NULL))
		return -1;
	for (const struct move *move = moves; move < moves + count; move++)
		set_slot(&peers[move->from], move->cell, "MIGRATING", &peers[move->to]);
	return collect(cluster, NULL);
}

static void add_bytes(struct words *words, const char *bytes, size_t size)
{
	words->texts[words->count] = bytes;
	words->sizes[words->count++] = size;
}

static void add_word(struct words *words, const char *text)
{
	add_bytes(words, text, strlen(text));
}

/* If a MIGRATE was cut short, both nodes have the key. Clients were using the source's: REPLACE. */
static int send_keys(struct peer *from, const struct peer *to, const redisReply *keys)
{
	const struct redis_node *target = redis_view_find(from->view, peer_self(to)->id);
	AUTOFREE char *timeout = xasprintf("%d", CLUSTER_MIGRATE_TIMEOUT_S * 1000);
	AUTOFREE char *port = xasprintf("%u", target->port);
	const char *head[] = { "MIGRATE", target->host, port, "", "0", timeout, "REPLACE" };
	AUTOREPLY redisReply *reply = NULL;
	struct words words = {};

	for (size_t i = 0; i < ARRAY_SIZE(head); i++)
		add_word(&words, head[i]);
	if (redis_password()) {
		add_word(&words, "AUTH");
		add_word(&words, redis_password());
	}
	add_word(&words, "KEYS");
	for (size_t i = 0; i < MIN(keys->elements, KEYS_AT_ONCE); i++)
		add_bytes(&words, keys->element[i]->str, keys->element[i]->len);
	redisAppendCommandArgv(from->link.context, words.count, words.texts, words.sizes);
	reply = redis_receive(&from->link, NULL);
	return reply ? 0 : -1;
}

/* Moves some keys of each slot, and leaves in @moves only the slots that had any. */
static int drain_once(struct cluster *cluster, struct move *moves, size_t *count)
{
	AUTOFREE redisReply **keys = xcalloc(*count, sizeof(void *));
	struct peer *peers = cluster->peers;
	size_t asked = *count;
	int result = 0;

	for (size_t i = 0; i < asked; i++)
		redisAppendCommand(peers[moves[i].from].link.context, "CLUSTER GETKEYSINSLOT %u %d",
				   moves[i].cell, KEYS_AT_ONCE);
	for (size_t i = 0; i < asked && !result; i++) {
		keys[i] = redis_receive(&peers[moves[i].from].link, NULL);
		result = keys[i] ? 0 : -1;
	}
	*count = 0;
	for (size_t i = 0; i < asked; i++) {
		if (!result && keys[i] && keys[i]->elements) {
			result = send_keys(&peers[moves[i].from], &peers[moves[i].to], keys[i]);
			moves[(*count)++] = moves[i];
		}
		freeReplyObject(keys[i]);
	}
	return result;
}

/*
 * The target comes first again. Were the source to let go before it, a crash would leave the slot
 * with no owner. A source that loses its last slot turns replica, and then needs no telling.
 * Targets take their slots strictly in order, lest one lose its last old slot before it has a new
 * one.
 */
static int close_slots(struct cluster *cluster, const struct move *moves, size_t count)
{
	struct peer *peers = cluster->peers;

	for (const struct move *move = moves; move < moves + count; move++) {
		set_slot(&peers[move->to], move->cell, "NODE", &peers[move->to]);
		if ((move + 1 == moves + count || move[1].to != move->to) && collect(cluster, NULL))
			return -1;
	}
	for (const struct move *move = moves; move < moves + count; move++)
		for (size_t i = 0; i < cluster->count; i++)
			if (i != move->to && peers[i].view && !peer_self(&peers[i])->primary_id[0])
				set_slot(&peers[i], move->cell, "NODE", &peers[move->to]);
	return collect(cluster, "use SETSLOT only with masters");
}

static int copy(struct copier *copier, const struct shard_map *map UNUSED, const struct move *moves,
		size_t count)
{
	AUTOFREE struct move *left = xcalloc(count, sizeof(*left));
	struct cluster *cluster = cluster_of(copier);
	size_t left_count = 0;

	for (size_t i = 0; i < count; i++)
		if (!cluster_gives(cluster, moves[i].cell, moves[i].to))
			left[left_count++] = moves[i];
	if (open_slots(cluster, left, left_count))
		return -1;
	while (left_count)
		if (drain_once(cluster, left, &left_count))
			return -1;
	return close_slots(cluster, moves, count);
}

static int prepare(struct copier *copier, const struct shard_map *map)
{
	if (map->service->hash != HASH_REDIS)
		return fail("only Redis Cluster is copied without help; give a --hook that copies");
	return cluster_open(cluster_of(copier), map);
}

static int finish(struct copier *copier)
{
	return cluster_await_agreement(cluster_of(copier));
}

static void free_copier(struct copier *copier)
{
	cluster_close(cluster_of(copier));
	free(copier);
}

struct copier *copier_new_redis(void)
{
	struct redis_copier *self = xcalloc(1, sizeof(*self));

	self->copier = (struct copier){ prepare, copy, finish, free_copier };
	return &self->copier;
}
