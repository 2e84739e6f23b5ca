// SPDX-License-Identifier: GPL-2.0
/*
 * browse COUNT ADDRESS: keeps that many HTTP connections asking for /, whose body is a line with
 * the server's name. It prints "ready" once all have been answered. On SIGTERM it gives each a last
 * chance, then prints "NAME alive|stalled|broken" for each. Only a reset, an end or another name
 * breaks a connection.
 */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/socket.h"

enum { TURN_US = 25000, LAST_CHANCE_MS = 3000 };

struct connection {
	int fd;
	bool waiting, broken;
	char name[64];
};

static volatile sig_atomic_t stopping;

static void on_term(int signal)
{
	stopping = 1;
}

static void take_reply(struct connection *connection)
{
	char reply[1024] = "", name[sizeof(connection->name)];
	ssize_t size = recv(connection->fd, reply, sizeof(reply) - 1, MSG_DONTWAIT);
	const char *body = strstr(reply, "\r\n\r\n");

	if (size == 0 || (size < 0 && errno != EAGAIN))
		connection->broken = true;
	if (!body || sscanf(body, "%63s", name) != 1)
		return;
	connection->waiting = false;
	if (!*connection->name)
		memcpy(connection->name, name, sizeof(name));
	connection->broken |= strcmp(connection->name, name) != 0;
}

/* Returns how many are still waiting. */
static int turn(struct connection *all, int count, bool ask)
{
	static const char request[] = "GET / HTTP/1.1\r\nHost: web\r\n\r\n";
	int waiting = 0;

	usleep(TURN_US);
	for (struct connection *one = all; one < all + count; one++) {
		if (!one->broken && one->waiting)
			take_reply(one);
		if (!one->broken && !one->waiting && ask) {
			one->broken = send(one->fd, request, strlen(request), MSG_NOSIGNAL) < 0;
			one->waiting = true;
		}
		waiting += one->waiting && !one->broken;
	}
	return waiting;
}

static void settle(struct connection *all, int count)
{
	const char *slowdown = getenv("SLOWDOWN") ?: "1";
	int64_t deadline = monotonic_ms() + LAST_CHANCE_MS * strtol(slowdown, NULL, 10);

	turn(all, count, true);
	while (turn(all, count, false) && monotonic_ms() < deadline)
		;
}

int main(int argc, char **argv)
{
	int count = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
	AUTOFREE struct connection *all = xcalloc(count, sizeof(*all));
	union socket_address to;
	struct slotlb_ip ip;

	if (!count || ip_parse(argv[2], &ip))
		errx(2, "usage: browse COUNT ADDRESS");
	to = socket_address(&ip, 80);
	signal(SIGTERM, on_term);
	for (int i = 0; i < count; i++) {
		all[i].fd = socket(ip_family(&ip), SOCK_STREAM, 0);
		if (all[i].fd < 0 || connect(all[i].fd, &to.any, sizeof(to)))
			err(1, "connect");
	}
	settle(all, count);
	puts("ready");
	fflush(stdout);
	while (!stopping)
		turn(all, count, true);
	settle(all, count);
	for (int i = 0; i < count; i++)
		printf("%s %s\n", *all[i].name ? all[i].name : "nobody",
		       all[i].broken  ? "broken" :
		       all[i].waiting ? "stalled" :
					"alive");
	return 0;
}
