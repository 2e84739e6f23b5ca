// SPDX-License-Identifier: GPL-2.0
/*
 * flip NAMESPACE-FILE VICTIM COUNT, run on a director: answers the http checks of the service "web"
 * from within that namespace. It turns the answer for the backend VICTIM around COUNT times, and
 * prints how many microseconds each took from being sent to being in the data path's table.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include "base/address.h"
#include "kernel/live.h"

enum { PATIENCE_US = 5000000, POLL_US = 200, WARM_UP = 2 };

static int64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static bool has_slots(const struct director *director, const struct slotlb_ip *address)
{
	AUTO_LIVE struct live live = {};

	if (live_open_named(&live, director, "web"))
		errx(1, "%s", failure());
	return live.backends[live_find_backend(&live, address)].slots;
}

static int listen_in(const char *path)
{
	CLEANUP(close_indirect) int namespace = open(path, O_RDONLY);
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(80) };
	int fd = setns(namespace, CLONE_NEWNET) ? -1 : socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&any, sizeof(any)) || listen(fd, SOMAXCONN))
		err(1, "cannot listen in %s", path);
	return fd;
}

/* Answers checks until one is the victim's, which gets @status. Returns when it did. */
static int64_t answer(int listener, const struct slotlb_ip *victim, int status)
{
	for (;;) {
		CLEANUP(close_indirect) int fd = accept(listener, NULL, NULL);
		struct sockaddr_in to = {};
		socklen_t size = sizeof(to);
		char request[1024];
		int64_t now;
		bool found;

		if (fd < 0 || getsockname(fd, (struct sockaddr *)&to, &size) ||
		    read(fd, request, sizeof(request)) <= 0)
			continue;
		found = to.sin_addr.s_addr == victim->word[3];
		now = now_us();
		dprintf(fd, "HTTP/1.1 %d -\r\nContent-Length: 0\r\n\r\n", found ? status : 200);
		if (found)
			return now;
	}
}

int main(int argc, char **argv)
{
	AUTO_DIRECTOR struct director *director = director_open("eth0");
	struct slotlb_ip victim;
	int listener;

	if (argc != 4 || !director || ip_parse(argv[2], &victim))
		errx(2, "usage: flip NAMESPACE-FILE VICTIM COUNT");
	listener = listen_in(argv[1]);
	for (int i = 0; i < WARM_UP || !has_slots(director, &victim); i++)
		answer(listener, &victim, 200);
	for (long i = 0; i < strtol(argv[3], NULL, 10); i++) {
		int64_t start = answer(listener, &victim, i % 2 ? 200 : 503);

		while (has_slots(director, &victim) != i % 2) {
			if (now_us() - start > PATIENCE_US)
				errx(1, "the table did not change");
			usleep(POLL_US);
		}
		printf("%jd\n", (intmax_t)(now_us() - start));
	}
	return 0;
}
