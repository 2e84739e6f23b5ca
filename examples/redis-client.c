// SPDX-License-Identifier: LGPL-2.1
/*
 * A Redis client on libslotlb and hiredis, for a cluster or for plain servers. It reads lines of
 * "SET KEY VALUE" and "GET KEY" and prints each reply. Reads go to replicas, and so may lag.
 *
 *	cc redis-client.c $(pkg-config --cflags --libs slotlb hiredis) -o redis-client
 *	slotctl import redis 127.0.0.1:7000 > map.yaml
 *	echo SET greeting hello | ./redis-client map.yaml
 */
#include <hiredis.h>
#include <slotlb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_NODES = 1024, ATTEMPTS = 600, PAUSE_US = 50000, REDIS_PORT = 6379 };

/* How a node is addressed. */
enum role { PRIMARY, REPLICA, IMPORTER, EXPORTER };

static struct slotlb_map *map;
/* A primary can turn replica behind our back. On a READONLY connection, it would not say so. */
static redisContext *pool[MAX_NODES][2];

static redisContext *connection(const struct slotlb_node *node, int read_only)
{
	const struct timeval timeout = { .tv_sec = 2 };
	redisContext **link;

	if (node->id >= MAX_NODES)
		return NULL;
	link = &pool[node->id][read_only];
	if (*link && !(*link)->err)
		return *link;

	redisFree(*link);
	*link = redisConnectWithTimeout(node->host, node->port ? node->port : REDIS_PORT, timeout);
	if (!*link || (*link)->err)
		return NULL;
	redisSetTimeout(*link, timeout);
	/* A plain server refuses this, and serves reads without it. */
	if (read_only)
		freeReplyObject(redisCommand(*link, "READONLY"));
	return *link;
}

/* A null @value makes it a read. Returns NULL if the node does not answer. */
static redisReply *ask(const struct slotlb_node *node, enum role role, const char *key,
		       const char *value)
{
	redisContext *link = connection(node, role == REPLICA);

	if (!link)
		return NULL;
	if (role == IMPORTER)
		freeReplyObject(redisCommand(link, "ASKING"));
	if (!value)
		return redisCommand(link, "GET %s", key);
	return redisCommand(link, role == EXPORTER ? "SET %s %s XX" : "SET %s %s", key, value);
}

static int is_error(const redisReply *reply, const char *prefix)
{
	return reply && reply->type == REDIS_REPLY_ERROR &&
	       !strncmp(reply->str, prefix, strlen(prefix));
}

/* Redirects read "MOVED SLOT HOST:PORT". An empty host is that of the node that sent it. */
static const struct slotlb_node *redirect(redisReply *reply, const struct slotlb_node *sender)
{
	char *host = strrchr(reply->str, ' ') + 1, *port = strrchr(host, ':');

	if (!port)
		return NULL;
	*port++ = '\0';
	return slotlb_node_at(map, *host ? host : sender->host, strtoul(port, NULL, 10));
}

/* After a failover, any live node of a cluster knows who took over. Each call tries the next. */
static void ask_around(const char *key, uint32_t slot)
{
	static size_t turn;
	const struct slotlb_node *nodes[MAX_NODES], *node;
	size_t count = slotlb_replicas(map, key, strlen(key), nodes, MAX_NODES);
	redisReply *reply;

	if (!count)
		return;
	node = nodes[++turn % count];
	reply = ask(node, PRIMARY, key, NULL);
	if (is_error(reply, "MOVED ") && (node = redirect(reply, node)))
		slotlb_moved(map, slot, node);
	freeReplyObject(reply);
}

static redisReply *follow_redirects(const struct slotlb_route *route, const char *key,
				    const char *value)
{
	const struct slotlb_node *node = route->node;
	redisReply *reply = ask(node, route->moving_to ? EXPORTER : PRIMARY, key, value);

	/* A plain server sends no ASK. While the slot moves, it gets no key that it lacks. */
	if (route->moving_to && reply && reply->type == REDIS_REPLY_NIL) {
		freeReplyObject(reply);
		node = route->moving_to;
		reply = ask(node, PRIMARY, key, value);
	}
	for (int hops = 0; hops < 3; hops++) {
		int asking = is_error(reply, "ASK ");

		if (!asking && !is_error(reply, "MOVED "))
			return reply;
		node = redirect(reply, node);
		freeReplyObject(reply);
		if (!node)
			return NULL;
		/* ASK is about this key alone; MOVED is about the slot, from now on. */
		if (!asking)
			slotlb_moved(map, route->slot, node);
		reply = ask(node, asking ? IMPORTER : PRIMARY, key, value);
	}
	freeReplyObject(reply);
	return NULL;
}

/* A replica that has no value may only be behind, so anything else is left to the primary. */
static redisReply *ask_replica(const struct slotlb_node *primary, const char *key)
{
	struct slotlb_route route;
	redisReply *reply;

	if (slotlb_lookup_read(map, key, strlen(key), &route) || route.node == primary)
		return NULL;
	reply = ask(route.node, REPLICA, key, NULL);
	if (reply && reply->type == REDIS_REPLY_STRING)
		return reply;
	freeReplyObject(reply);
	return NULL;
}

static redisReply *execute(const char *key, const char *value)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct slotlb_route route;
		redisReply *reply;

		if (slotlb_reload(map) < 0)
			fprintf(stderr, "keeping the old map: %s\n", slotlb_error());
		if (slotlb_lookup(map, key, strlen(key), &route))
			return NULL;
		reply = value ? NULL : ask_replica(route.node, key);
		if (!reply)
			reply = follow_redirects(&route, key, value);
		if (reply && !is_error(reply, "CLUSTERDOWN") && !is_error(reply, "LOADING") &&
		    !is_error(reply, "READONLY"))
			return reply;
		freeReplyObject(reply);
		usleep(PAUSE_US);
		ask_around(key, route.slot);
	}
	return NULL;
}

static int run_line(char *line)
{
	const char *verb = strtok(line, " \r\n"), *key = strtok(NULL, " \r\n");
	const char *value = strtok(NULL, "\r\n");
	redisReply *reply;
	int failed;

	if (!key || strcmp(verb, value ? "SET" : "GET") != 0) {
		puts("ERR expected SET KEY VALUE or GET KEY");
		return 1;
	}
	reply = execute(key, value);
	failed = !reply || reply->type == REDIS_REPLY_ERROR;
	puts(!reply ? "ERR no server answers" : reply->str ? reply->str : "(nil)");
	freeReplyObject(reply);
	return failed;
}

int main(int argc, char **argv)
{
	char *line = NULL;
	size_t room = 0;
	int failed = 0;

	if (argc < 2 || argc > 3) {
		fprintf(stderr, "usage: %s FILE [MAP]\n", argv[0]);
		return 2;
	}
	map = slotlb_open(argv[1], argv[2]);
	if (!map) {
		fprintf(stderr, "%s\n", slotlb_error());
		return 1;
	}
	signal(SIGPIPE, SIG_IGN);
	setlinebuf(stdout);
	while (getline(&line, &room, stdin) > 0)
		failed |= run_line(line);

	free(line);
	for (int id = 0; id < MAX_NODES; id++) {
		redisFree(pool[id][0]);
		redisFree(pool[id][1]);
	}
	slotlb_close(map);
	return failed;
}
