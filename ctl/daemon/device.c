// SPDX-License-Identifier: GPL-2.0
/* Following the device, its program and the kernel's routes. */
#include <errno.h>
#include <linux/rtnetlink.h>
#include "daemon/daemon.h"
#include "fleet/routes.h"
#include "kernel/transfer.h"

enum {
	/* Whoever took the program off may be about to put another on, which ours would block. */
	REATTACH_AFTER_MS = 3000,
	/* Longer than REATTACH_AFTER_MS. It expires once the controller has stopped. */
	GUARD_MS = 5000,
	EVENT_BUFFER = 4 << 20,
	EVENTS_A_TURN = 1024,
	MOST_QUEUED = 65536,
};

static int claim(struct daemon *daemon, const struct director *director)
{
	int fd;

	if (daemon->claimed_ifindex == director->netdev.ifindex)
		return 0;
	fd = director_claim(director, "controller");
	if (fd < 0)
		return -1;
	close_indirect(&daemon->claim);
	daemon->claim = fd;
	daemon->claimed_ifindex = director->netdev.ifindex;
	return 0;
}

/* A program that `slotctl load` swapped in has its predecessor's maps already, and their origin. */
static int transfer_previous_maps(struct daemon *daemon, struct director *director)
{
	if (director_lock(director))
		return -1;
	if (daemon->previous && !director->device->origin &&
	    transfer_all(daemon->previous, director))
		report("warning: %s: the new program starts without flow records: %s",
		       director->netdev.name, failure());
	director_unlock(director);
	director_close(daemon->previous);
	daemon->previous = NULL;
	return 0;
}

/* The claim fails while an earlier controller runs, which could not manage the new program. */
static int upgrade_program(struct daemon *daemon)
{
	const char *device = daemon->options->device;
	AUTO_DIRECTOR struct director *old = director_open_any_layout(device);

	if (!old || claim(daemon, old) || attach(device, daemon->options->attach) < 0)
		return -1;
	report("%s: upgraded the program from table layout %u", device, old->layout);
	return 0;
}

static void renew_guard(const struct director *director)
{
	director->device->guard_until = ticks_now() + SLOTLB_TICKS(GUARD_MS);
}

static int open_director(struct daemon *daemon, bool may_attach)
{
	const char *device = daemon->options->device;
	AUTO_DIRECTOR struct director *director = director_open(device);

	if (!director && may_attach && errno == ENODEV) {
		/* Routes left from an earlier program would bring traffic before any check. */
		if (attach(device, daemon->options->attach) < 0 ||
		    routes_withdraw((int)if_nametoindex(device)))
			return -1;
		report("%s: attached the program: none was there", device);
		director = director_open(device);
	} else if (!director && may_attach && errno == EPROTO) {
		if (upgrade_program(daemon))
			return -1;
		director = director_open(device);
	}
	if (!director || claim(daemon, director))
		return -1;
	director->is_controller = true;
	if (transfer_previous_maps(daemon, director))
		return -1;
	renew_guard(director);
	daemon->director = director;
	tracker_see_link(&daemon->tracker, director->netdev.running);
	director = NULL;
	tracker_mark_all(&daemon->tracker);
	return 0;
}

int daemon_take_device(struct daemon *daemon)
{
	return open_director(daemon, true);
}

static bool follow_link(struct daemon *daemon, const struct netdev *now)
{
	bool changed = now->running != daemon->director->netdev.running;

	renew_guard(daemon->director);
	if (changed)
		report("%s: the link is %s", now->name, now->running ? "up" : "down");
	daemon->director->netdev = *now;
	tracker_see_link(&daemon->tracker, now->running);
	return changed;
}

bool daemon_check_device(struct daemon *daemon)
{
	const char *device = daemon->options->device;
	struct director *old = daemon->director;
	struct netdev now = {};
	bool abandoned;

	if (!device)
		return false;
	if (netdev_by_name(daemon->queries, device, &now) && errno != ENODEV)
		return false;
	if (old && now.ifindex == old->netdev.ifindex && now.xdp_id == old->netdev.xdp_id)
		return follow_link(daemon, &now);
	if (old) {
		daemon->lost_ms = monotonic_ms();
		daemon->previous = old;
	}
	daemon->director = NULL;
	abandoned = !now.xdp_id && monotonic_ms() - daemon->lost_ms >= REATTACH_AFTER_MS;
	daemon_note(daemon, TROUBLE_DEVICE, open_director(daemon, abandoned));
	if (daemon->director && now.xdp_id)
		report("%s: following program %u: it was loaded anew", device,
		       daemon->director->netdev.xdp_id);
	return old || daemon->director;
}

static bool is_own_link_event(const struct daemon *daemon, struct nlmsghdr *header)
{
	const struct ifinfomsg *link = nlmsg_data(header);

	return header->nlmsg_type == RTM_NEWLINK && link->ifi_index == daemon->claimed_ifindex;
}

static int on_event(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct daemon *daemon = context;

	/* A program that was reloaded forwards nothing until it has been filled. */
	if (is_own_link_event(daemon, header))
		daemon_check_device(daemon);
	if (header->nlmsg_type != RTM_NEWNEIGH && header->nlmsg_type != RTM_DELNEIGH)
		daemon_want_review(daemon);
	else if (neighbours_hear(daemon->tracker.neighbours, header))
		daemon_want_pass(daemon);
	return NL_OK;
}

int daemon_open_network(struct daemon *daemon)
{
	static const int groups[] = {
		RTNLGRP_LINK,	    RTNLGRP_NEIGH,	RTNLGRP_IPV4_IFADDR,  RTNLGRP_IPV6_IFADDR,
		RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE, RTNLGRP_IPV4_RULE,    RTNLGRP_IPV6_RULE,
		RTNLGRP_NEXTHOP,    RTNLGRP_TC,		RTNLGRP_IPV4_NETCONF, RTNLGRP_IPV6_NETCONF,
	};
	int error, fd;

	daemon->queries = netlink_open(NETLINK_ROUTE);
	daemon->events = netlink_open(NETLINK_ROUTE);
	if (!daemon->queries || !daemon->events)
		return -1;
	fd = nl_socket_get_fd(daemon->events);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ EVENT_BUFFER }, sizeof(int));
	nl_socket_disable_seq_check(daemon->events);
	nl_socket_modify_cb(daemon->events, NL_CB_VALID, NL_CB_CUSTOM, on_event, daemon);
	error = nl_socket_set_nonblocking(daemon->events);
	for (size_t i = 0; !error && i < ARRAY_SIZE(groups); i++)
		error = nl_socket_add_membership(daemon->events, groups[i]);
	return error ? fail("cannot follow the kernel's routes: %s", nl_geterror(error)) : fd;
}

/*
 * After an overrun the kernel goes on dropping events, with no further error, until the queue is
 * empty. So that is when to read everything again.
 */
void daemon_hear_network(UNUSED int fd, UNUSED short what, void *context)
{
	struct daemon *daemon = context;
	bool overrun = false;

	for (int i = 0; i < (overrun ? MOST_QUEUED : EVENTS_A_TURN); i++) {
		int result = nl_recvmsgs_default(daemon->events);

		if (result == -NLE_NOMEM)
			overrun = true;
		else if (result < 0)
			break;
	}
	if (!overrun)
		return;
	daemon->counts.overruns++;
	report("reading routes and neighbours again: the kernel had more events than it could queue");
	neighbours_refresh(daemon->tracker.neighbours);
	daemon_want_review(daemon);
}
