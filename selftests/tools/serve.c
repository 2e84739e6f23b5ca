// SPDX-License-Identifier: GPL-2.0
/*
 * serve NAME [PORT]: a backend for the tests, on TCP and UDP of both families. It answers each
 * line and each datagram with "NAME LENGTH\n". After the line "download" it sends bytes without
 * end, as fast as the client reads them.
 */
#include <err.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include "base/util.h"

/* Small, so that thousands of stalled downloads take little memory. */
enum { SEND_BUFFER = 4096 };

static const char *name;

static void on_event(struct bufferevent *connection, short events, void *unused)
{
	bufferevent_free(connection);
}

static void send_more(struct bufferevent *connection, void *unused)
{
	static const char block[SEND_BUFFER];

	bufferevent_write(connection, block, sizeof(block));
}

static void on_line(struct bufferevent *connection, void *unused)
{
	struct evbuffer *input = bufferevent_get_input(connection);
	size_t length;
	char *line;

	while ((line = evbuffer_readln(input, &length, EVBUFFER_EOL_LF))) {
		evbuffer_add_printf(bufferevent_get_output(connection), "%s %zu\n", name,
				    length + 1);
		if (!strcmp(line, "download"))
			bufferevent_setcb(connection, NULL, send_more, on_event, NULL);
		free(line);
	}
}

static void on_accept(struct evconnlistener *listener, int fd, struct sockaddr *peer, int length,
		      void *base)
{
	struct bufferevent *connection = bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE);

	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ SEND_BUFFER }, sizeof(int));
	bufferevent_setcb(connection, on_line, NULL, on_event, NULL);
	bufferevent_enable(connection, EV_READ);
}

/* Sending back the packet information makes the reply come from the address that was asked. */
static void on_datagram(int fd, short events, void *unused)
{
	struct cmsghdr control[4];
	struct sockaddr_in6 peer;
	char text[128];
	struct iovec data = { text, sizeof(text) };
	struct msghdr message = {
		.msg_name = &peer,
		.msg_namelen = sizeof(peer),
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = recvmsg(fd, &message, MSG_TRUNC | MSG_DONTWAIT);

	if (length < 0)
		return;
	((struct in6_pktinfo *)CMSG_DATA(control))->ipi6_ifindex = 0;
	data.iov_len = snprintf(text, sizeof(text), "%.64s %zd\n", name, length);
	sendmsg(fd, &message, 0);
}

int main(int argc, char **argv)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6 };
	struct event_base *base = event_base_new();
	int udp = socket(AF_INET6, SOCK_DGRAM, 0);

	if (argc < 2 || argc > 3)
		errx(2, "usage: serve NAME [PORT]");
	name = argv[1];
	any.sin6_port = htons(argc > 2 ? strtoul(argv[2], NULL, 10) : 80);
	signal(SIGPIPE, SIG_IGN);

	/* UDP comes first: whoever sees the TCP listener may use both. */
	if (udp < 0 || setsockopt(udp, SOL_IPV6, IPV6_RECVPKTINFO, &(int){ 1 }, sizeof(int)) ||
	    setsockopt(udp, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ 1 << 22 }, sizeof(int)) ||
	    bind(udp, (struct sockaddr *)&any, sizeof(any)))
		err(1, "open the UDP port");
	event_add(event_new(base, udp, EV_READ | EV_PERSIST, on_datagram, NULL), NULL);
	if (!evconnlistener_new_bind(base, on_accept, base, LEV_OPT_REUSEABLE, SOMAXCONN,
				     (struct sockaddr *)&any, sizeof(any)))
		err(1, "open the TCP port");
	return event_base_dispatch(base);
}
