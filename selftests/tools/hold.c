// SPDX-License-Identifier: GPL-2.0
/*
 * Holds flows to `serve` open and keeps them busy, between commands on standard input:
 *
 *	open idle|chatty|download|udp COUNT ADDRESS	prints the name that answered each
 *	open connecting COUNT ADDRESS			starts handshakes; prints nothing
 *	check						uses every flow; prints "OPEN BROKEN"
 *	close						closes them all
 *
 * Each answer is one line. A flow is broken once it fails, or another backend answers it.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include "base/address.h"

enum kind { IDLE, CHATTY, DOWNLOAD, UDP, CONNECTING, KINDS };
enum { NAME_SIZE = 64, RECEIVE_BUFFER = 4096, FLOWS_A_TURN = 50, TURN_MS = 10 };

struct flow {
	int fd;
	enum kind kind;
	bool broken;
	char name[NAME_SIZE];
};

static const char *const kind_names[KINDS] = { "idle", "chatty", "download", "udp", "connecting" };
static struct flow *flows;
static size_t flow_count;

/* Reads a byte at a time from a download, whose data follows the answer. */
static bool request(const struct flow *flow, const char *line, char name[NAME_SIZE])
{
	size_t length = 0;

	if (send(flow->fd, line, strlen(line), MSG_NOSIGNAL) < 0)
		return false;
	do {
		ssize_t got = recv(flow->fd, name + length,
				   flow->kind == DOWNLOAD ? 1 : NAME_SIZE - 1 - length, 0);

		if (got <= 0)
			return false;
		length += got;
	} while (name[length - 1] != '\n' && length < NAME_SIZE - 1);
	name[length] = '\0';
	name[strcspn(name, " ")] = '\0';
	return true;
}

static void use(struct flow *flow)
{
	/* More than the buffer holds, so that the server has to hear from us. */
	static char data[4 * RECEIVE_BUFFER];
	char name[NAME_SIZE];

	if (flow->broken)
		return;
	if (flow->kind == CONNECTING && !flow->name[0])
		flow->broken = !request(flow, "?\n", flow->name);
	else if (flow->kind == DOWNLOAD)
		flow->broken = recv(flow->fd, data, sizeof(data), MSG_WAITALL) != sizeof(data);
	else
		flow->broken = !request(flow, "?\n", name) || strcmp(name, flow->name);
}

/* Leaves @fd blocking, so that the first send() waits for the handshake. */
static bool start_handshake(int fd, const struct sockaddr_in6 *to)
{
	return !fcntl(fd, F_SETFL, O_NONBLOCK) &&
	       (!connect(fd, (const struct sockaddr *)to, sizeof(*to)) || errno == EINPROGRESS) &&
	       !fcntl(fd, F_SETFL, 0);
}

static bool connect_flow(struct flow *flow, const struct sockaddr_in6 *to)
{
	if (flow->kind == CONNECTING)
		return start_handshake(flow->fd, to);
	if (connect(flow->fd, (const struct sockaddr *)to, sizeof(*to)) ||
	    !request(flow, flow->kind == DOWNLOAD ? "download\n" : "?\n", flow->name))
		return false;
	printf("%s ", flow->name);
	return true;
}

static void open_flow(enum kind kind, const struct slotlb_ip *address)
{
	struct sockaddr_in6 to = { .sin6_family = AF_INET6, .sin6_port = htons(80) };
	struct flow *flow = APPEND(flows, flow_count);
	struct timeval patience = { .tv_sec = 20 };

	memcpy(&to.sin6_addr, address, sizeof(*address));
	flow->kind = kind;
	flow->fd = socket(AF_INET6, kind == UDP ? SOCK_DGRAM : SOCK_STREAM, 0);
	if (flow->fd < 0 ||
	    setsockopt(flow->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(flow->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(flow->fd, SOL_SOCKET, SO_RCVBUF, &(int){ RECEIVE_BUFFER }, sizeof(int)) ||
	    !connect_flow(flow, &to))
		err(1, "open a flow of kind %s", kind_names[kind]);
}

static void open_flows(char *arguments)
{
	const char *name = strsep(&arguments, " "), *count = strsep(&arguments, " ");
	struct slotlb_ip address;
	enum kind kind = IDLE;

	while (kind < KINDS && strcmp(kind_names[kind], name))
		kind++;
	if (kind == KINDS || !arguments || ip_parse(arguments, &address))
		errx(2, "usage: open idle|chatty|download|udp|connecting COUNT ADDRESS");
	for (unsigned long left = strtoul(count, NULL, 10); left; left--)
		open_flow(kind, &address);
}

static void check_flows(void)
{
	size_t broken = 0;

	for (size_t i = 0; i < flow_count; i++) {
		use(&flows[i]);
		broken += flows[i].broken;
	}
	printf("%zu %zu", flow_count, broken);
}

static void close_flows(void)
{
	while (flow_count)
		close(flows[--flow_count].fd);
	free(flows);
	flows = NULL;
}

static void use_flows_until_input(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	static size_t next;

	do {
		for (size_t i = 0; i < MIN(flow_count, FLOWS_A_TURN); i++) {
			next = (next + 1) % flow_count;
			if (flows[next].kind != IDLE && flows[next].kind != CONNECTING)
				use(&flows[next]);
		}
	} while (!poll(&input, 1, TURN_MS));
}

int main(void)
{
	struct rlimit files;
	char line[128];

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	setvbuf(stdin, NULL, _IONBF, 0);
	while (use_flows_until_input(), fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		if (!strncmp(line, "open ", 5))
			open_flows(line + 5);
		else if (!strcmp(line, "check"))
			check_flows();
		else if (!strcmp(line, "close"))
			close_flows();
		else
			errx(2, "there is no command '%s'", line);
		putchar('\n');
		fflush(stdout);
	}
	return 0;
}
