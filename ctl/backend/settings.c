// SPDX-License-Identifier: GPL-2.0
/* The needs that are settings under net.ipv4.conf. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include "backend/need.h"
#include "base/file.h"

#define SETTING_PATH "/proc/sys/net/ipv4/conf/%s/%s"

enum { MAX_SETTING_SIZE = 64 };

/* The kernel goes by the greater of a device's value and that of "all". */
static const struct setting {
	const char *name;
	int wanted;
	unsigned int enough; /* a bit for each value that will do */
	const char *harm;
} settings[] = {
	{ "arp_ignore", 1, 1 << 1 | 1 << 2 | 1 << 8,
	  "this host answers ARP for the service addresses, and draws their traffic past the director" },
	{ "arp_announce", 2, 1 << 2,
	  "this host's ARP requests name the service addresses, and draw their traffic past the director" },
	/* Loose on the tunnel overrides strict on "all", so no other device loses its filter. */
	{ "rp_filter", 2, 1 << 0 | 1 << 2,
	  "what leaves the tunnel is dropped, because the replies take another device" },
};

static const struct setting *setting_of(const struct need *need)
{
	const struct setting *setting = settings;

	while (strcmp(setting->name, need->detail) != 0)
		setting++;
	return setting;
}

/* -1 if the device is not there. */
static int read_value(const char *device, const char *name)
{
	AUTOFREE char *path = xasprintf(SETTING_PATH, device, name);
	CLEANUP(buffer_free) struct buffer text = {};

	return file_read(path, MAX_SETTING_SIZE, &text) ? -1 : (int)strtol(text.data, NULL, 10);
}

static int write_value(const struct need *need, int value)
{
	AUTOFREE char *path = xasprintf(SETTING_PATH, need->device, need->detail);
	CLEANUP(close_indirect) int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || dprintf(fd, "%d\n", value) < 0)
		return fail_errno(errno, "cannot write '%s'", path);
	return 0;
}

static int value_in_force(const char *device, const char *name)
{
	int own = read_value(device, name), all = read_value("all", name);

	return MAX(own, all);
}

int host_rp_filter(const char *device)
{
	return value_in_force(device, "rp_filter");
}

static struct need_text setting_command(const struct need *need)
{
	return need_text("sysctl net.ipv4.conf.%s.%s=%d", need->device, need->detail,
			 setting_of(need)->wanted);
}

static int setting_check(UNUSED struct host *host, const struct need *need)
{
	const struct setting *setting = setting_of(need);
	unsigned int value = value_in_force(need->device, need->detail);

	if (value < 8 * sizeof(setting->enough) && setting->enough >> value & 1)
		return 0;
	return fail("%s is %d for %s, so %s", need->detail, (int)value, need->device,
		    setting->harm);
}

static int setting_meet(UNUSED struct host *host, const struct need *need, int *before)
{
	*before = read_value(need->device, need->detail);
	return write_value(need, setting_of(need)->wanted);
}

/* A value that somebody has changed since is theirs. */
static int setting_undo(UNUSED struct host *host, const struct need *need, int before)
{
	if (read_value(need->device, need->detail) != setting_of(need)->wanted)
		return 0;
	return write_value(need, before);
}

const struct need_type need_setting = {
	.command = setting_command,
	.check = setting_check,
	.meet = setting_meet,
	.undo = setting_undo,
};
