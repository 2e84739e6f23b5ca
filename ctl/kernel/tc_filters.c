// SPDX-License-Identifier: GPL-2.0
#include "kernel/tc_filters.h"

#include <errno.h>
#include "egress.skel.h"
#include "guard.skel.h"
#include "kernel/bpf_loader.h"
#include "split.skel.h"

enum { FILTER_HANDLE = 1 };

/* The priorities differ, or on an `ingress` qdisc each filter would replace the other. */
static const struct filter {
	const char *name;
	const void *(*get_elf)(size_t *size);
	enum bpf_tc_attach_point direction;
	uint32_t priority;
	const char *consequence; /* of its absence */
} filters[] = {
	{ "split", split_bpf__elf_bytes, BPF_TC_INGRESS, 0x510b,
	  "packets that need fragmenting will be lost" },
	{ "guard", guard_bpf__elf_bytes, BPF_TC_INGRESS, 0x5109,
	  "a reload with `ip link` may reset connections" },
	{ "egress", egress_bpf__elf_bytes, BPF_TC_EGRESS, 0x510a,
	  "a new MAC or address will be unknown until the next command" },
};

static_assert(ARRAY_SIZE(filters) == ARRAY_SIZE(((struct slotlb_device *)0)->filter_ids),
	      "the device keeps an id for each filter");

/* Macros, because libbpf wants the padding of these zeroed, and a copy need not keep it. */
#define FILTER_HOOK(name, filter, netdev)                            \
	LIBBPF_OPTS(bpf_tc_hook, name, .ifindex = (netdev)->ifindex, \
		    .attach_point = (filter)->direction)
#define FILTER_OPTIONS(name, filter, ...)                                                       \
	LIBBPF_OPTS(bpf_tc_opts, name, .handle = FILTER_HANDLE, .priority = (filter)->priority, \
		    __VA_ARGS__)

/* Returns 0 if @netdev does not have the filter. */
static uint32_t query_program_id(const struct filter *filter, const struct netdev *netdev)
{
	FILTER_HOOK(hook, filter, netdev);
	FILTER_OPTIONS(options, filter);

	return bpf_tc_query(&hook, &options) ? 0 : options.prog_id;
}

static int attach_object(const struct filter *filter, struct bpf_object *object,
			 const struct director *director, uint32_t *program_id)
{
	struct bpf_map *scratch = bpf_object__find_map_by_name(object, "slotlb_scratch");
	FILTER_HOOK(hook, filter, &director->netdev);
	FILTER_OPTIONS(options, filter, .flags = BPF_TC_F_REPLACE);
	int error;

	if (scratch)
		bpf_map__set_max_entries(scratch, libbpf_num_possible_cpus());
	if (loader_load(object, director))
		return -1;
	options.prog_fd = bpf_program__fd(bpf_object__next_program(object, NULL));
	error = bpf_tc_hook_create(&hook);
	if (!error || error == -EEXIST) {
		loader_capture_messages();
		error = bpf_tc_attach(&hook, &options);
	}
	if (error)
		return loader_fail(error, "add a tc filter to", &director->netdev);
	*program_id = options.prog_id;
	return 0;
}

static int attach_filter(const struct filter *filter, const struct director *director,
			 uint32_t *program_id)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = filter->name);
	struct bpf_object *object;
	const void *elf;
	size_t size;
	int result;

	if (*program_id && query_program_id(filter, &director->netdev) == *program_id)
		return 0;
	elf = filter->get_elf(&size);
	object = bpf_object__open_mem(elf, size, &options);
	if (!object)
		return fail_errno(errno, "cannot open the tc program");
	result = attach_object(filter, object, director, program_id);
	bpf_object__close(object);
	return result;
}

int tc_filters_attach(struct director *director)
{
	loader_capture_messages();
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		if (attach_filter(&filters[i], director, &director->device->filter_ids[i]))
			return fail_within("%s", filters[i].consequence);
	return 0;
}

int tc_filters_detach(const struct netdev *netdev)
{
	for (const struct filter *filter = filters; filter < filters + ARRAY_SIZE(filters);
	     filter++) {
		FILTER_HOOK(hook, filter, netdev);
		FILTER_OPTIONS(options, filter);
		int error = query_program_id(filter, netdev) ? bpf_tc_detach(&hook, &options) : 0;

		if (error)
			return fail_errno(error, "cannot remove a tc filter of %s", netdev->name);
	}
	return 0;
}
