/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One thing that must hold on a backend. `setup` meets the needs of a setup, `check` lists those
 * that are unmet, and `teardown` undoes those that `setup` had to meet, so they cannot disagree.
 */
#ifndef SLOTLB_BACKEND_NEED_H
#define SLOTLB_BACKEND_NEED_H

#include <netlink/netlink.h>
#include "backend/setup.h"

struct host {
	struct nl_sock *sock;
	json_t *addresses; /* when opened: an address's text -> its devices' indexes */
};

struct need {
	const struct need_type *type;
	const char *device;
	const char *detail; /* a tunnel's kind, or a setting's name */
	struct slotlb_ip address;
	const struct setup *setup;
};

struct need_text {
	char s[160];
};

struct need_type {
	/* A command that would meet the need. It also names the need in records. */
	struct need_text (*command)(const struct need *need);
	/* Fails with what is wrong, unless the need is met. */
	int (*check)(struct host *host, const struct need *need);
	/* Sets @before to what undo() will want. Returns 1 if it finds nothing to do after all. */
	int (*meet)(struct host *host, const struct need *need, int *before);
	int (*undo)(struct host *host, const struct need *need, int before);
	bool always; /* met afresh by every change, since check() overlooks what is left over */
};

extern const struct need_type need_address, need_tunnel, need_up, need_setting, need_module;

struct need_text need_text(const char *format, ...) PRINTF(1, 2);

/* Call host_close() even if this fails. */
int host_open(struct host *host);
void host_close(struct host *host);
/* The name of a device that has @ip and would answer for it on its link, or NULL. */
const char *host_announcer(struct host *host, const struct slotlb_ip *ip, char *name);

/* The reverse-path filter that applies to @device: 0 is off, 1 strict, 2 loose. */
int host_rp_filter(const char *device);

#endif
