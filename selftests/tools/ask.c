// SPDX-License-Identifier: GPL-2.0
/*
 * ask [-u] [-F] [-b SOURCE] [-n FLOWS] [-s BYTES] [-t SECONDS] ADDRESS [PORT]: puts one request to
 * `serve` on each of several new flows, and prints LOCAL-ENDPOINT<tab>NAME for each. It fails
 * unless every request arrives whole. -u is UDP; -F leaves IPv4's DF bit clear. -b binds the first
 * flow to the address SOURCE, and increments the address's last byte for each further flow.
 */
#include <err.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "base/util.h"

static struct timeval patience = { .tv_sec = 10 };
static bool may_fragment;
static struct addrinfo *source;

static void bind_next_source(int fd)
{
	struct sockaddr_in6 *ipv6 = (void *)source->ai_addr;
	struct sockaddr_in *ipv4 = (void *)source->ai_addr;

	if (bind(fd, source->ai_addr, source->ai_addrlen))
		err(1, "bind to the source address");
	if (source->ai_family == AF_INET)
		ipv4->sin_addr.s_addr = htonl(ntohl(ipv4->sin_addr.s_addr) + 1);
	else
		ipv6->sin6_addr.s6_addr[15]++;
}

static int open_flow(const struct addrinfo *to)
{
	int fd = socket(to->ai_family, to->ai_socktype, 0);

	if (fd < 0)
		err(1, "socket");
	if (source)
		bind_next_source(fd);
	if (may_fragment)
		setsockopt(fd, SOL_IP, IP_MTU_DISCOVER, &(int){ IP_PMTUDISC_DONT }, sizeof(int));
	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    connect(fd, to->ai_addr, to->ai_addrlen))
		err(1, "connect");
	return fd;
}

static void print_local_endpoint(int fd)
{
	struct sockaddr_storage local = {};
	socklen_t length = sizeof(local);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (getsockname(fd, (struct sockaddr *)&local, &length) ||
	    getnameinfo((struct sockaddr *)&local, length, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV))
		err(1, "name the local endpoint");
	printf(local.ss_family == AF_INET ? "%s:%s" : "[%s]:%s", host, port);
}

static void ask(const struct addrinfo *to, const char *request, size_t size)
{
	CLEANUP(close_indirect) int fd = open_flow(to);
	char reply[128] = "", *length;

	if (send(fd, request, size, MSG_NOSIGNAL) != (ssize_t)size)
		err(1, "send %zu bytes", size);
	if (recv(fd, reply, sizeof(reply) - 1, 0) < 0)
		err(1, "receive");
	length = strchr(reply, ' ');
	if (!length || strtoul(length, NULL, 10) != size)
		errx(1, "sent %zu bytes, but the answer is '%s'", size, reply);
	print_local_endpoint(fd);
	printf("\t%.*s\n", (int)(length - reply), reply);
}

int main(int argc, char **argv)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM }, *to;
	AUTOFREE char *request = NULL;
	const char *source_text = NULL;
	size_t flows = 1, size = 8;
	int option;

	while ((option = getopt(argc, argv, "uFb:n:s:t:")) != -1) {
		if (option == 'u')
			hints.ai_socktype = SOCK_DGRAM;
		else if (option == 'F')
			may_fragment = true;
		else if (option == 'b')
			source_text = optarg;
		else if (option == 'n')
			flows = strtoul(optarg, NULL, 10);
		else if (option == 's')
			size = strtoul(optarg, NULL, 10);
		else if (option == 't')
			patience.tv_sec = strtol(optarg, NULL, 10);
		else
			return 2;
	}
	if (!size || optind == argc ||
	    (source_text && getaddrinfo(source_text, NULL, &hints, &source)) ||
	    getaddrinfo(argv[optind], argv[optind + 1] ?: "80", &hints, &to))
		errx(2,
		     "usage: ask [-u] [-F] [-b SOURCE] [-n FLOWS] [-s BYTES] [-t SECONDS] ADDRESS [PORT]");

	request = memset(xcalloc(size, 1), 'x', size);
	request[size - 1] = '\n';
	while (flows--)
		ask(to, request, size);
	freeaddrinfo(to);
	if (source)
		freeaddrinfo(source);
	return 0;
}
