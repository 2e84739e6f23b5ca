// SPDX-License-Identifier: GPL-2.0
/* The socket of an attempt, and the check that asks no more than that it connects. */
#include <errno.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <unistd.h>
#include "base/socket.h"
#include "health/attempt.h"

/* An attempt may run for twice its timeout, after a stall of any length. */
enum { STEERING_SLACK_MS = 5000, LARGEST_MSS = 1400 };

void probe_fail_errno(struct probe *probe, int error)
{
	if (error != EMFILE && error != ENFILE && error != ENOMEM && error != ENOBUFS &&
	    error != EAGAIN && error != EADDRINUSE) {
		probe_fail(probe, "%s", strerror(error));
		return;
	}
	(void)fail("%s", strerror(error));
	probe_skip(probe);
}

/* Binding to the wildcard of both families gives a port that no other socket has. */
static int take_port(struct probe *probe, int type, struct slotlb_probe_key *key)
{
	union socket_address address = { .v6.sin6_family = ip_family(&probe->address) };
	int mss = (int)MIN(probe->path.hop.mtu - sizeof(struct ip6_hdr) - sizeof(struct tcphdr),
			   LARGEST_MSS);
	socklen_t size = sizeof(address);

	if (!ip_is_v4(&probe->address))
		setsockopt(probe->fd, SOL_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (type == SOCK_STREAM && probe->check->kind != CHECK_TCP)
		setsockopt(probe->fd, SOL_TCP, TCP_MAXSEG, &mss, sizeof(mss));
	if (bind(probe->fd, &address.any, size) || getsockname(probe->fd, &address.any, &size))
		return fail_errno(errno, "cannot find a free port");
	*key = (struct slotlb_probe_key){ to_be16(ntohs(address.v4.sin_port)),
					  type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP };
	return 0;
}

static int steer(struct probe *probe, int type)
{
	struct steering *steering = probe->prober->steering;
	const struct probe_path *path = &probe->path;
	int64_t expires_ms = probe->deadline_ms + probe->check->timeout_ms + STEERING_SLACK_MS;
	struct slotlb_probe entry = {
		.expires_ns = expires_ms * 1000000,
		.link = path->link,
		.backend = probe->target.backend,
		.service = probe->target.service,
		.source = probe->target.source,
		.hop = path->hop,
		.port = to_be16(probe->target.port),
		.gue_port = to_be16(probe->target.gue_port),
	};
	struct slotlb_probe_key key;

	/* The reply may come back the way that clients' packets do. */
	if (steering_cover(steering, path->ifindex, path->director_ifindex) ||
	    steering_cover(steering, path->director_ifindex, path->director_ifindex) ||
	    take_port(probe, type, &key) || steering_add(steering, key, &entry))
		return -1;
	probe->key = key;
	return 0;
}

static int start_connecting(struct probe *probe)
{
	const struct probe_target *target = &probe->target;
	bool local = target->way == PROBE_LOCAL;
	union socket_address to = socket_address(local ? &target->service : &probe->address, 0);

	/* This fails if the host has lost the address, where connecting might reach another. */
	if (local && bind(probe->fd, &to.any, sizeof(to)))
		return errno;
	to.v4.sin_port = htons(target->port);
	return connect(probe->fd, &to.any, sizeof(to)) && errno != EINPROGRESS ? errno : 0;
}

bool probe_connect(struct probe *probe, int type)
{
	bool local = probe->target.way == PROBE_LOCAL;
	int error;

	probe->fd = socket(ip_family(local ? &probe->target.service : &probe->address),
			   type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (probe->fd >= 0 && probe->target.way == PROBE_STEERED && steer(probe, type)) {
		probe_skip(probe);
		return false;
	}
	/* The handshake's last ACK then rides on the request, or gives way to the reset. */
	if (type == SOCK_STREAM && probe->fd >= 0)
		setsockopt(probe->fd, SOL_TCP, TCP_QUICKACK, &(int){ 0 }, sizeof(int));
	error = probe->fd < 0 ? errno : start_connecting(probe);
	if (error)
		probe_fail_errno(probe, error);
	return !error;
}

bool probe_is_connected(struct probe *probe)
{
	socklen_t size = sizeof(int);
	int error = 0;

	getsockopt(probe->fd, SOL_SOCKET, SO_ERROR, &error, &size);
	if (!error || error == ECONNREFUSED)
		probe_vet_answer(probe);
	if (error)
		probe_fail_errno(probe, error);
	return !error;
}

/* A reset leaves no TIME_WAIT to use up the ports, and nothing to send once steering has ended. */
void probe_disconnect(struct probe *probe)
{
	static const struct linger reset = { .l_onoff = 1 };

	if (probe->fd < 0)
		return;
	setsockopt(probe->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	close(probe->fd);
	probe->fd = -1;
	if (probe->key.port)
		steering_remove(probe->prober->steering, probe->key);
	probe->key.port = 0;
}

static void on_connected(UNUSED int fd, UNUSED short what, void *probe)
{
	if (probe_is_connected(probe))
		probe_pass(probe);
}

static void start(struct probe *probe)
{
	if (probe_connect(probe, SOCK_STREAM))
		probe_await(probe, EV_WRITE, on_connected);
}

const struct probe_kind probe_tcp = { .start = start };
