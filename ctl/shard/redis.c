// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "base/units.h"
#include "shard/redis.h"

#define REDIS_PORT 6379
#define CONNECT_TIMEOUT_S 5

/* The fields of a line of CLUSTER NODES. Slots follow. */
enum { FIELD_ID, FIELD_ADDRESS, FIELD_FLAGS, FIELD_PRIMARY, FIELD_COUNT = 8 };

const char *redis_password(void)
{
	const char *password = getenv("REDISCLI_AUTH");

	return password && *password ? password : NULL;
}

int redis_blame(const struct redis_link *link)
{
	return fail_within("Redis at %s port %u", link->host, link->port);
}

int redis_connect(struct redis_link *link, const char *host, uint16_t port, int timeout_s)
{
	AUTOREPLY redisReply *reply = NULL;

	/* hiredis writes to its socket with plain write(). */
	signal(SIGPIPE, SIG_IGN);
	snprintf(link->host, sizeof(link->host), "%s", host);
	link->port = port ? port : REDIS_PORT;
	link->context = redisConnectWithTimeout(host, link->port,
						(struct timeval){ .tv_sec = CONNECT_TIMEOUT_S });
	if (!link->context || link->context->err) {
		(void)fail("%s", link->context ? link->context->errstr : "out of memory");
		return redis_blame(link);
	}
	redisSetTimeout(link->context, (struct timeval){ .tv_sec = timeout_s });
	if (!redis_password())
		return 0;
	reply = redis_call(link, "AUTH %s", redis_password());
	return reply ? 0 : -1;
}

void redis_close(struct redis_link *link)
{
	redisFree(link->context);
	link->context = NULL;
}

void redis_reply_free(redisReply **reply)
{
	freeReplyObject(*reply);
}

redisReply *redis_receive(struct redis_link *link, const char *harmless)
{
	redisReply *reply = NULL;

	if (redisGetReply(link->context, (void **)&reply) != REDIS_OK)
		(void)fail("no answer: %s", link->context->errstr);
	else if (reply->type != REDIS_REPLY_ERROR || (harmless && strstr(reply->str, harmless)))
		return reply;
	else if (strstr(reply->str, "NOAUTH"))
		(void)fail("it wants a password: set REDISCLI_AUTH");
	else
		(void)fail("%s", reply->str);
	freeReplyObject(reply);
	redis_blame(link);
	return NULL;
}

redisReply *redis_call(struct redis_link *link, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	redisvAppendCommand(link->context, format, args);
	va_end(args);
	return redis_receive(link, NULL);
}

/* HOST:PORT@BUS_PORT[,HOSTNAME], where an IPv6 host has no brackets. */
static int parse_address(char *text, struct redis_node *node)
{
	char *address = strsep(&text, "@"), *colon = strrchr(address, ':');
	uint64_t port, bus_port;

	if (!colon || !text)
		return fail("'%s' is not HOST:PORT@PORT", address);
	*colon = '\0';
	if (number_parse(colon + 1, 0, UINT16_MAX, &port) ||
	    number_parse(strsep(&text, ","), 0, UINT16_MAX, &bus_port))
		return -1;
	snprintf(node->host, sizeof(node->host), "%s", address);
	node->port = port;
	node->bus_port = bus_port;
	return 0;
}

/* [SLOT->-ID] or [SLOT-<-ID] */
static int parse_open_slot(char *text, struct redis_view *view)
{
	struct redis_open_slot *open = APPEND(view->open_slots, view->open_count);
	uint64_t slot;

	text++;
	if (number_parse(strsep(&text, "-"), 0, REDIS_SLOTS - 1, &slot))
		return -1;
	open->slot = slot;
	strsep(&text, "-");
	snprintf(open->other_id, sizeof(open->other_id), "%s", text ? strsep(&text, "]") : "");
	return 0;
}

static int parse_slots(char *text, struct redis_view *view)
{
	for (char *field; (field = strsep(&text, " "));) {
		uint64_t first, last;

		if (*field == '[') {
			if (parse_open_slot(field, view))
				return -1;
			continue;
		}
		if (number_parse(strsep(&field, "-"), 0, REDIS_SLOTS - 1, &first))
			return -1;
		last = first;
		if (field && number_parse(field, first, REDIS_SLOTS - 1, &last))
			return -1;
		while (first <= last)
			view->owners[first++] = view->node_count - 1;
	}
	return 0;
}

static int parse_node(char *line, struct redis_view *view)
{
	char *fields[FIELD_COUNT];
	struct redis_node *node;

	for (int i = 0; i < FIELD_COUNT; i++) {
		fields[i] = strsep(&line, " ");
		if (!fields[i])
			return fail("a line has only %d fields", i);
	}
	if (strstr(fields[FIELD_FLAGS], "handshake"))
		return 0;
	if (strstr(fields[FIELD_FLAGS], "myself"))
		view->self = view->node_count;

	node = APPEND(view->nodes, view->node_count);
	snprintf(node->id, sizeof(node->id), "%s", fields[FIELD_ID]);
	if (strstr(fields[FIELD_FLAGS], "slave"))
		snprintf(node->primary_id, sizeof(node->primary_id), "%s", fields[FIELD_PRIMARY]);
	for (const char *flag; (flag = strsep(&fields[FIELD_FLAGS], ","));)
		node->failed |= !strcmp(flag, "fail") || !strcmp(flag, "noaddr");
	return parse_address(fields[FIELD_ADDRESS], node) ?: parse_slots(line, view);
}

static int parse_view(char *text, struct redis_view *view)
{
	memset(view->owners, 0xff, sizeof(view->owners));
	for (char *line; (line = strsep(&text, "\r\n"));)
		if (*line && parse_node(line, view))
			return -1;
	return view->node_count ? 0 : fail("it lists no node");
}

struct redis_view *redis_view_read(struct redis_link *link)
{
	AUTOREPLY redisReply *reply = redis_call(link, "CLUSTER NODES");
	struct redis_view *view;

	if (!reply)
		return NULL;
	view = xcalloc(1, sizeof(*view));
	if (parse_view(reply->str, view)) {
		(void)fail_within("cannot read CLUSTER NODES");
		redis_blame(link);
		redis_view_free(view);
		return NULL;
	}
	/* A node learns its own address only when another one meets it. */
	if (!view->nodes[view->self].host[0])
		memcpy(view->nodes[view->self].host, link->host, sizeof(link->host));
	return view;
}

void redis_view_free(struct redis_view *view)
{
	if (!view)
		return;
	free(view->open_slots);
	free(view->nodes);
	free(view);
}

const struct redis_node *redis_view_find(const struct redis_view *view, const char *id)
{
	for (size_t i = 0; i < view->node_count; i++)
		if (!strcmp(view->nodes[i].id, id))
			return &view->nodes[i];
	return NULL;
}
