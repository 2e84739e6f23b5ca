// SPDX-License-Identifier: GPL-2.0
/*
 * XDP traffic does not refresh a neighbour, so each is probed in turn. The kernel sends three
 * probes a second apart to the MAC that it has; if they fail, we have it ask everyone. A MAC that
 * changes in silence is thus followed within ROUND_MS and three seconds.
 */
#include "daemon/neighbours.h"

#include <search.h>
#include <stdlib.h>
#include <linux/rtnetlink.h>
#include "base/timer.h"
#include "kernel/neighbour_entry.h"

enum {
	ROUND_MS = 7000,
	STEP_MS = 250,
	/* The first failure may be of the old MAC alone. The second is of a broadcast. */
	SILENT_AFTER = 2,
};

struct neighbours {
	struct nl_sock *socket;
	struct event *timer;
	void *tree;
	TAILQ_HEAD(, neighbour) turns;
	size_t count, credit;
	uint64_t generation;
	bool changed;
};

static int by_key(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;

	return ip_compare(&a->address, &b->address) ?: a->ifindex - b->ifindex;
}

static struct neighbour *find(const struct neighbours *set, struct slotlb_ip address, int ifindex)
{
	struct neighbour key = { .address = address, .ifindex = ifindex };
	struct neighbour **found = tfind(&key, &set->tree, by_key);

	return found ? *found : NULL;
}

static void mark_changed(struct neighbours *set, struct neighbour *neighbour)
{
	neighbour->changed_in = set->generation;
	set->changed = true;
}

static void note_answer(struct neighbours *set, struct neighbour *neighbour, const uint8_t *mac)
{
	if (neighbour->failures || memcmp(neighbour->mac, mac, ETH_ALEN) != 0)
		mark_changed(set, neighbour);
	memcpy(neighbour->mac, mac, ETH_ALEN);
	neighbour->failures = 0;
}

/* The entry is read first, since either request would undo a static one. */
static void poke(struct neighbours *set, struct neighbour *neighbour, bool verify)
{
	struct neighbour_entry entry =
		neighbour_entry_get(set->socket, &neighbour->address, neighbour->ifindex);
	uint16_t state = entry.header.ndm_state;

	if (state & NUD_USABLE)
		note_answer(set, neighbour, entry.mac);
	if (entry.header.ndm_flags & NTF_EXT_LEARNED)
		return;
	if (!(state & (NUD_USABLE | NUD_INCOMPLETE)))
		neighbour_entry_solicit(set->socket, &neighbour->address, neighbour->ifindex);
	else if (verify && state & NUD_DYNAMIC)
		neighbour_entry_probe(set->socket, &neighbour->address, neighbour->ifindex);
}

void neighbours_probe(struct neighbours *set, struct neighbour *neighbour)
{
	poke(set, neighbour, true);
}

static void take_turns(UNUSED int fd, UNUSED short what, void *context)
{
	struct neighbours *set = context;

	set->credit += set->count * STEP_MS;
	for (; set->count && set->credit >= ROUND_MS; set->credit -= ROUND_MS) {
		struct neighbour *neighbour = TAILQ_FIRST(&set->turns);

		TAILQ_REMOVE(&set->turns, neighbour, turns);
		TAILQ_INSERT_TAIL(&set->turns, neighbour, turns);
		neighbours_probe(set, neighbour);
	}
}

struct neighbours *neighbours_new(struct event_base *base)
{
	struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	struct neighbours *set;

	if (!socket)
		return NULL;
	set = xcalloc(1, sizeof(*set));
	set->socket = socket;
	set->generation = 1;
	TAILQ_INIT(&set->turns);
	set->timer = event_new(base, -1, EV_PERSIST, take_turns, set);
	timer_set(set->timer, STEP_MS);
	return set;
}

void neighbours_free(struct neighbours *set)
{
	if (!set)
		return;
	event_free(set->timer);
	nl_socket_free(set->socket);
	free(set);
}

struct neighbour *neighbours_hold(struct neighbours *set, const struct nexthop *hop)
{
	struct neighbour *neighbour = find(set, hop->neighbour, hop->neighbour_ifindex);

	if (!hop->neighbour_ifindex)
		return NULL;
	if (!neighbour) {
		neighbour = xcalloc(1, sizeof(*neighbour));
		neighbour->address = hop->neighbour;
		neighbour->ifindex = hop->neighbour_ifindex;
		memcpy(neighbour->mac, hop->mac, ETH_ALEN);
		neighbour->failures =
			hop->reach == REACH_SILENT ? SILENT_AFTER : hop->reach == REACH_ASKING;
		if (!tsearch(neighbour, &set->tree, by_key))
			abort();
		TAILQ_INSERT_TAIL(&set->turns, neighbour, turns);
		set->count++;
	}
	neighbour->holders++;
	return neighbour;
}

void neighbours_release(struct neighbours *set, struct neighbour *neighbour)
{
	if (!neighbour || --neighbour->holders)
		return;
	tdelete(neighbour, &set->tree, by_key);
	TAILQ_REMOVE(&set->turns, neighbour, turns);
	set->count--;
	free(neighbour);
}

bool neighbours_hear(struct neighbours *set, struct nlmsghdr *message)
{
	const struct nlattr *address = nlmsg_find_attr(message, sizeof(struct ndmsg), NDA_DST);
	struct neighbour *neighbour;
	struct neighbour_entry entry = {};
	int family;

	neighbour_entry_read(message, &entry);
	family = entry.header.ndm_family;
	if (!address || (family != AF_INET && family != AF_INET6))
		return set->changed;
	neighbour = find(set, ip_from_bytes(family, nla_data(address)), entry.header.ndm_ifindex);
	if (!neighbour)
		return set->changed;
	if (message->nlmsg_type == RTM_DELNEIGH) {
		poke(set, neighbour, false);
	} else if (entry.header.ndm_state & NUD_USABLE) {
		note_answer(set, neighbour, entry.mac);
	} else if (entry.header.ndm_state & NUD_FAILED) {
		if (neighbour->failures < SILENT_AFTER && ++neighbour->failures == SILENT_AFTER)
			mark_changed(set, neighbour);
		poke(set, neighbour, false);
	}
	return set->changed;
}

void neighbours_refresh(struct neighbours *set)
{
	struct neighbour *neighbour;

	TAILQ_FOREACH(neighbour, &set->turns, turns)
		poke(set, neighbour, false);
}

uint64_t neighbours_take_changes(struct neighbours *set)
{
	if (!set->changed)
		return 0;
	set->changed = false;
	return set->generation++;
}

/* A failed entry is asked for again at once, so its state at any one moment says little. */
void neighbours_judge(struct neighbours *set, struct nexthop *hop)
{
	const struct neighbour *neighbour = NULL;

	if (hop->reach == REACH_ASKING || hop->reach == REACH_SILENT)
		neighbour = find(set, hop->neighbour, hop->neighbour_ifindex);
	if (neighbour)
		hop->reach = neighbour->failures < SILENT_AFTER ? REACH_ASKING : REACH_SILENT;
}
