// SPDX-License-Identifier: GPL-2.0
#include "kernel/bpf_loader.h"

#include <errno.h>
#include <stdio.h>
#include "kernel/upgrade.h"

static bool is_verbose;
static thread_local char kernel_message[256];

/* The kernel's reason for refusing a program reaches us only as one of libbpf's warnings. */
static PRINTF(2, 0) int on_libbpf_message(UNUSED enum libbpf_print_level level, const char *format,
					  va_list args)
{
	static const char prefix[] = "Kernel error message: ";
	AUTOFREE char *text = NULL;
	const char *reason;

	if (vasprintf(&text, format, args) < 0) {
		text = NULL;
		return 0;
	}
	reason = strstr(text, prefix);
	if (reason) {
		reason += strlen(prefix);
		snprintf(kernel_message, sizeof(kernel_message), "%.*s", (int)strcspn(reason, "\n"),
			 reason);
	}
	return is_verbose ? fputs(text, stderr) : 0;
}

void loader_set_verbose(bool verbose)
{
	is_verbose = verbose;
}

void loader_capture_messages(void)
{
	kernel_message[0] = '\0';
	libbpf_set_print(on_libbpf_message);
}

int loader_fail(int error, const char *what, const struct netdev *netdev)
{
	if (kernel_message[0])
		return fail("cannot %s %s: %s", what, netdev->name, kernel_message);
	return fail_errno(error, "cannot %s %s", what, netdev->name);
}

int loader_load(struct bpf_object *object, const struct director *running)
{
	int error = 0;

	for (int i = 0; running && i < MAP_COUNT && !error; i++) {
		struct bpf_map *map = bpf_object__find_map_by_name(object, director_map_names[i]);

		if (map && (running->layout == SLOTLB_LAYOUT || can_reuse_in_upgrade(i)))
			error = bpf_map__reuse_fd(map, running->maps[i]);
	}
	if (!error)
		error = bpf_object__load(object);
	if (error)
		return fail_errno(error, "the kernel refused the program (%s)",
				  error == -EPERM ? "this needs root" : "-v shows why");
	return 0;
}
