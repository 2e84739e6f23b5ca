// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "backend/need.h"
#include "backend/prepare.h"
#include "base/socket.h"

/* In the order in which they must be met. */
struct needs {
	struct need *items;
	size_t count;
	json_t *names; /* a set */
};

struct need_text need_text(const char *format, ...)
{
	struct need_text text;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text.s, sizeof(text.s), format, arguments);
	va_end(arguments);
	return text;
}

static void add(struct needs *needs, struct need need)
{
	struct need_text name = need.type->command(&need);

	if (json_object_get(needs->names, name.s))
		return;
	json_object_set_new(needs->names, name.s, json_true());
	*APPEND(needs->items, needs->count) = need;
}

/* @kind is NULL for a device that is not ours to create. */
static void add_tunnel(struct needs *needs, const char *device, const char *kind,
		       const struct slotlb_ip *ip)
{
	if (kind)
		add(needs, (struct need){ &need_tunnel, device, .detail = kind });
	add(needs, (struct need){ &need_up, .device = device });
	if (!ip_is_v4(ip))
		return;
	add(needs, (struct need){ &need_setting, device, .detail = "rp_filter" });
	add(needs, (struct need){ &need_address, device, .address = *ip });
}

static void add_address(struct needs *needs, const struct setup *setup,
			const struct setup_address *address)
{
	const struct slotlb_ip *ip = &address->ip;

	/* Before the address, or the host would answer for it in between. */
	if (ip_is_v4(ip)) {
		add(needs, (struct need){ &need_setting, "all", .detail = "arp_ignore" });
		add(needs, (struct need){ &need_setting, "all", .detail = "arp_announce" });
	}
	add(needs, (struct need){ &need_up, .device = "lo" });
	add(needs, (struct need){ &need_address, "lo", .address = *ip });

	if (address->forward == FORWARD_GUE) {
		add(needs, (struct need){ &need_module, .setup = setup });
		add_tunnel(needs, SLOTLB_DEVICE, NULL, ip);
	} else if (address->forward == FORWARD_IPIP) {
		/* The outer header is of the family by which the director knows this host. */
		add_tunnel(needs, ip_is_v4(ip) ? "tunl0" : "sit0", ip_is_v4(ip) ? "ipip" : "sit",
			   ip);
		if (!access("/proc/sys/net/ipv6", F_OK))
			add_tunnel(needs, "slotlb-ip6", "ip6tnl", ip);
	}
}

static struct needs needs_of(const struct setup *setup)
{
	struct needs needs = { .names = json_object() };

	for (size_t i = 0; i < setup->address_count; i++)
		add_address(&needs, setup, &setup->addresses[i]);
	return needs;
}

static void needs_free(struct needs *needs)
{
	free(needs->items);
	json_decref(needs->names);
}

static int meet(struct host *host, const struct need *need, json_t *changes)
{
	struct need_text name = need->type->command(need);
	int before = 0, result;

	if (!need->type->always && !need->type->check(host, need))
		return 0;
	result = need->type->meet(host, need, &before);
	if (!result && !json_object_get(changes, name.s))
		json_object_set_new(changes, name.s, json_integer(before));
	return MIN(result, 0);
}

static int undo(struct host *host, const struct need *need, const struct needs *kept,
		json_t *changes)
{
	struct need_text name = need->type->command(need);
	json_t *before = json_object_get(changes, name.s);

	if (!before || json_object_get(kept->names, name.s))
		return 0;
	if (need->type->undo(host, need, (int)json_integer_value(before)))
		return -1;
	return json_object_del(changes, name.s);
}

/* Meets the new needs before it drops the old, so that what both serve is never without. */
static int move(const struct setup *from, const struct setup *to, json_t *changes, bool retreating)
{
	CLEANUP(needs_free) struct needs old = needs_of(from), new = needs_of(to);
	CLEANUP(host_close) struct host host;

	if (host_open(&host))
		return -1;
	for (size_t i = 0; i < new.count; i++)
		if (meet(&host, &new.items[i], changes) && !retreating)
			return -1;
	for (size_t i = old.count; i--;)
		if (undo(&host, &old.items[i], &new, changes) && !retreating)
			return -1;
	return 0;
}

static int move_and_save(struct setup_record *record, const struct setup *wanted)
{
	struct setup_record next = *record;
	AUTOFREE char *cause = NULL;

	next.setup = *wanted;
	if (!move(&record->setup, wanted, record->changes, false) && !setup_record_save(&next))
		return 0;
	cause = xstrdup(failure());
	move(wanted, &record->setup, record->changes, true);
	setup_record_save(record);
	return fail("%s", cause);
}

/* A signal would leave changes that no record mentions, so it waits. */
int prepare_host(struct setup_record *record, const struct setup *wanted)
{
	sigset_t all, before;
	int result;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	result = move_and_save(record, wanted);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}

static void add_problem(json_t *problems, const char *problem, const char *fix)
{
	json_array_append_new(problems, json_pack("{ss ss}", "problem", problem, "fix", fix));
}

int prepare_check(const struct setup *setup, json_t *problems)
{
	CLEANUP(needs_free) struct needs needs = needs_of(setup);
	CLEANUP(host_close) struct host host;
	char device[IF_NAMESIZE];

	if (host_open(&host))
		return -1;
	for (size_t i = 0; i < needs.count; i++) {
		const struct need *need = &needs.items[i];

		if (need->type->check(&host, need))
			add_problem(problems, failure(), need->type->command(need).s);
	}
	for (size_t i = 0; i < setup->address_count; i++) {
		const struct slotlb_ip *ip = &setup->addresses[i].ip;

		if (host_announcer(&host, ip, device))
			add_problem(
				problems,
				need_text("%s is on %s, where it draws traffic past the director",
					  ip_text(ip).s, device)
					.s,
				need_text("ip address del %s dev %s", ip_text(ip).s, device).s);
	}
	return 0;
}

/* Binding first proves the address local, so the attempt cannot leave the host. */
static int connect_locally(const struct listener *listener)
{
	const union socket_address from = socket_address(&listener->address, 0);
	const union socket_address to = socket_address(&listener->address, listener->port);
	const struct timeval patience = { .tv_sec = 1 };
	CLEANUP(close_indirect) int fd = socket(to.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    bind(fd, &from.any, sizeof(from)) || connect(fd, &to.any, sizeof(to)))
		return errno;
	return 0;
}

void prepare_check_server(const struct listener *listener, json_t *problems)
{
	int error =
		listener->port && listener->protocol == IPPROTO_TCP ? connect_locally(listener) : 0;

	/* A missing address is a problem of its own, and has been named. */
	if (!error || error == EADDRNOTAVAIL)
		return;
	add_problem(problems,
		    need_text("nothing accepts connections to %s: %s", listener_text(listener).s,
			      strerror(error == EINPROGRESS ? ETIMEDOUT : error))
			    .s,
		    "have the server listen on the service address, or on all addresses");
}
