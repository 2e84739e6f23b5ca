// SPDX-License-Identifier: GPL-2.0
#include "shard/cluster.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

enum { AGREEMENT_TIMEOUT_MS = 60000, POLL_US = 50000 };

static int peer_refresh(struct peer *peer)
{
	struct redis_view *view = redis_view_read(&peer->link);

	if (!view)
		return -1;
	redis_view_free(peer->view);
	peer->view = view;
	return 0;
}

static int peer_open(struct peer *peer, const char *host, uint16_t port)
{
	return redis_connect(&peer->link, host, port, 2 * CLUSTER_MIGRATE_TIMEOUT_S) ?:
		       peer_refresh(peer);
}

static int open_backend(struct cluster *cluster, const struct shard_map *map, uint16_t index)
{
	const struct backend *primary = shard_primary(map->backends[index]);
	struct peer *peer = &cluster->peers[index];

	return peer->view ? 0 : peer_open(peer, shard_host(primary).s, primary->port);
}

static const char *owner_id(const struct redis_view *view, uint32_t slot)
{
	return view->owners[slot] == REDIS_NO_NODE ? "" : view->nodes[view->owners[slot]].id;
}

bool cluster_gives(const struct cluster *cluster, uint32_t slot, size_t peer)
{
	return !strcmp(owner_id(cluster->peers[cluster->seed].view, slot),
		       peer_self(&cluster->peers[peer])->id);
}

static bool claims(const struct peer *peer, uint32_t slot)
{
	return peer->view->owners[slot] == peer->view->self;
}

/* Each node speaks for itself here, since news of the last run's commits may still be spreading. */
static int check_slot(const struct cluster *cluster, const struct shard_map *map, uint32_t slot)
{
	const struct peer *from = &cluster->peers[map->layout.owners[slot]];
	const struct peer *to = &cluster->peers[map->next.owners[slot]];

	if (!claims(from, slot) && !claims(to, slot)) {
		(void)fail(
			"it does not own slot %u, as the map says; make the map anew with `slotctl import redis`",
			slot);
		return redis_blame(&from->link);
	}
	if (peer_self(to)->primary_id[0]) {
		(void)fail("it is a replica, so it cannot take slots; `CLUSTER RESET` frees it");
		return redis_blame(&to->link);
	}
	return 0;
}

/*
 * Redis makes a node that loses its last slot a replica, and it then drops the keys that it was
 * importing. Slots change hands in order, so this can be told beforehand.
 */
static int check_none_runs_dry(const struct cluster *cluster, const struct shard_map *map)
{
	AUTOFREE uint32_t *held = xcalloc(map->backend_count, sizeof(*held));
	AUTOFREE bool *emptied = xcalloc(map->backend_count, sizeof(*emptied));

	for (uint32_t slot = 0; slot < REDIS_SLOTS; slot++)
		held[map->layout.owners[slot]]++;
	for (uint32_t slot = 0; slot < REDIS_SLOTS; slot++) {
		uint16_t from = map->layout.owners[slot], to = map->next.owners[slot];

		if (emptied[to]) {
			(void)fail(
				"it would have no slot before it gets slot %u, and so turn replica; let it keep one, and move that afterwards",
				slot);
			return redis_blame(&cluster->peers[to].link);
		}
		held[to]++;
		emptied[from] = !--held[from];
	}
	return 0;
}

static int check_member(struct peer *seed, struct peer *peer)
{
	const struct redis_view *view = peer->view;
	bool empty_and_alone = view->node_count == 1;

	for (uint32_t slot = 0; slot < REDIS_SLOTS; slot++)
		empty_and_alone &= !claims(peer, slot);
	if (empty_and_alone || redis_view_find(view, peer_self(seed)->id) ||
	    redis_view_find(seed->view, peer_self(peer)->id))
		return 0;
	(void)fail("it belongs to another cluster");
	return redis_blame(&peer->link);
}

/* CLUSTER MEET takes no host name, so it gets the address that we reached. */
static int introduce(struct peer *to, const struct peer *peer)
{
	AUTOREPLY redisReply *reply = NULL;
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST];

	if (redis_view_find(to->view, peer_self(peer)->id))
		return 0;
	if (getpeername(peer->link.context->fd, (struct sockaddr *)&address, &size) ||
	    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), NULL, 0,
			NI_NUMERICHOST))
		return fail_errno(errno, "cannot tell the address of '%s'", peer->link.host);
	reply = redis_call(&to->link, "CLUSTER MEET %s %u %u", host, peer->link.port,
			   peer_self(peer)->bus_port);
	return reply ? 0 : -1;
}

/* A node that was reset has forgotten the others, though they still know it. */
static int meet(struct peer *seed, struct peer *peer)
{
	return redis_view_find(seed->view, peer_self(peer)->id) ? introduce(peer, seed) :
								  introduce(seed, peer);
}

static size_t count_links(const struct cluster *cluster, const char *id)
{
	size_t links = 0;

	for (size_t i = 0; i < cluster->count; i++)
		links += cluster->peers[i].view && !strcmp(peer_self(&cluster->peers[i])->id, id);
	return links;
}

static int open_others(struct cluster *cluster)
{
	const struct redis_view *view = cluster->peers[cluster->seed].view;

	for (size_t i = 0; i < view->node_count; i++) {
		const struct redis_node *node = &view->nodes[i];
		size_t links = count_links(cluster, node->id);

		if (links > 1)
			return fail("two backends are the same node, %s port %u", node->host,
				    node->port);
		if (!links && !node->failed &&
		    peer_open(APPEND(cluster->peers, cluster->count), node->host, node->port))
			return -1;
	}
	return 0;
}

static bool is_our_move(const struct cluster *cluster, const struct shard_map *map,
			const struct peer *peer, const struct redis_open_slot *open)
{
	const struct peer *from = &cluster->peers[map->layout.owners[open->slot]];
	const struct peer *to = &cluster->peers[map->next.owners[open->slot]];

	return (peer == from || peer == to) &&
	       !strcmp(open->other_id, peer_self(peer == from ? to : from)->id);
}

/* A slot that someone left half moved has keys on a third node, which moving it would strand. */
static int check_open_slots(const struct cluster *cluster, const struct shard_map *map)
{
	for (struct peer *peer = cluster->peers; peer < cluster->peers + cluster->count; peer++) {
		for (size_t i = 0; peer->view && i < peer->view->open_count; i++) {
			if (is_our_move(cluster, map, peer, &peer->view->open_slots[i]))
				continue;
			(void)fail(
				"slot %u is half moved; finish that with `redis-cli --cluster fix`",
				peer->view->open_slots[i].slot);
			return redis_blame(&peer->link);
		}
	}
	return 0;
}

static int for_each_link(struct cluster *cluster, int (*each)(struct peer *seed, struct peer *peer))
{
	for (size_t i = 0; i < cluster->count; i++)
		if (cluster->peers[i].view &&
		    each(&cluster->peers[cluster->seed], &cluster->peers[i]))
			return -1;
	return 0;
}

int cluster_open(struct cluster *cluster, const struct shard_map *map)
{
	while (cluster->count < map->backend_count)
		(void)APPEND(cluster->peers, cluster->count);
	cluster->seed = map->layout.owners[0];
	for (uint32_t slot = 0; slot < REDIS_SLOTS; slot++)
		if (open_backend(cluster, map, map->layout.owners[slot]) ||
		    open_backend(cluster, map, map->next.owners[slot]) ||
		    check_slot(cluster, map, slot))
			return -1;
	if (check_none_runs_dry(cluster, map) || for_each_link(cluster, check_member) ||
	    open_others(cluster) || check_open_slots(cluster, map) || for_each_link(cluster, meet))
		return -1;
	return cluster_await_agreement(cluster);
}

void cluster_close(struct cluster *cluster)
{
	for (size_t i = 0; i < cluster->count; i++) {
		redis_close(&cluster->peers[i].link);
		redis_view_free(cluster->peers[i].view);
	}
	free(cluster->peers);
}

/* Returns 1 if @peer agrees, and 0, with the reason as the current failure, if it does not yet. */
static int agrees(const struct cluster *cluster, struct peer *peer,
		  const struct redis_view *reference)
{
	const struct redis_view *view = peer->view;
	AUTOREPLY redisReply *info = redis_call(&peer->link, "CLUSTER INFO");

	if (!info)
		return -1;
	if (!strstr(info->str, "cluster_state:ok"))
		return !fail("its cluster is down");
	for (size_t i = 0; i < cluster->count; i++) {
		const struct peer *other = &cluster->peers[i];

		if (other->view && !redis_view_find(view, peer_self(other)->id))
			return !fail("it has not met %s port %u", other->link.host,
				     other->link.port);
	}
	for (uint32_t slot = 0; slot < REDIS_SLOTS; slot++)
		if (strcmp(owner_id(view, slot), owner_id(reference, slot)) != 0)
			return !fail("it disagrees about slot %u", slot);
	return 1;
}

static int all_agree(struct cluster *cluster)
{
	struct peer *seed = &cluster->peers[cluster->seed];

	if (peer_refresh(seed))
		return -1;
	for (struct peer *peer = cluster->peers; peer < cluster->peers + cluster->count; peer++) {
		int verdict;

		if (!peer->view)
			continue;
		verdict = peer_refresh(peer) ?: agrees(cluster, peer, seed->view);
		if (!verdict)
			redis_blame(&peer->link);
		if (verdict <= 0)
			return verdict;
	}
	return 1;
}

int cluster_await_agreement(struct cluster *cluster)
{
	int64_t deadline = monotonic_ms() + AGREEMENT_TIMEOUT_MS;
	int verdict;

	while (!(verdict = all_agree(cluster))) {
		if (monotonic_ms() > deadline)
			return fail_within("the cluster did not settle");
		usleep(POLL_US);
	}
	return MIN(verdict, 0);
}
