// SPDX-License-Identifier: GPL-2.0
#include "kernel/inner.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include <bpf/bpf.h>

#define ANY_LENGTH (BPF_F_MMAPABLE | BPF_F_INNER_MAP)

/* As bpf/maps.h declares them. */
static const struct shape {
	const char *name;
	uint32_t value_size, flags;
} shapes[MAP_COUNT] = {
	[MAP_NARROWS] = { "slotlb_narrow", sizeof(struct slotlb_narrow), BPF_F_MMAPABLE },
	[MAP_WIDES] = { "slotlb_wide", sizeof(struct slotlb_wide), BPF_F_MMAPABLE },
	[MAP_DETAILS] = { "slotlb_detail", sizeof(struct slotlb_move), ANY_LENGTH },
	[MAP_RECORDS] = { "slotlb_segment", sizeof(struct slotlb_block), ANY_LENGTH },
	[MAP_COUNTERS] = { "slotlb_page", sizeof(struct slotlb_page), 0 },
};

static int map_in(struct inner *inner, int fd, const char *name, size_t size, uint32_t flags)
{
	void *data = NULL;

	*inner = (struct inner){ .fd = fd, .size = size };
	if (flags & BPF_F_MMAPABLE)
		data = mmap(NULL, inner->size, PROT_READ | PROT_WRITE,
			    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
	if (data != MAP_FAILED) {
		inner->data = data;
		return 0;
	}
	inner_close(inner);
	return fail_errno(errno, "cannot map %s", name);
}

static int map_in_new(struct inner *inner, int fd, const struct shape *shape, uint32_t count)
{
	return map_in(inner, fd, shape->name, (size_t)count * shape->value_size, shape->flags);
}

int inner_create(struct inner *inner, enum director_map outer, uint32_t count)
{
	const struct shape *shape = &shapes[outer];
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = shape->flags);
	int fd = bpf_map_create(shape->flags ? BPF_MAP_TYPE_ARRAY : BPF_MAP_TYPE_PERCPU_ARRAY,
				shape->name, sizeof(uint32_t), shape->value_size, count, &options);

	if (fd < 0)
		return fail_errno(fd, "cannot create %s of %zu bytes", shape->name,
				  (size_t)count * shape->value_size);
	return map_in_new(inner, fd, shape, count);
}

int inner_create_private(struct inner *inner, enum director_map outer, uint32_t count)
{
	return map_in_new(inner, -1, &shapes[outer], count);
}

static int open_fd(int outer_fd, const char *name, uint32_t key)
{
	uint32_t id;
	int fd = bpf_map_lookup_elem(outer_fd, &key, &id) ?: bpf_map_get_fd_by_id(id);

	return fd < 0 ? fail_errno(errno, "cannot open %s %u", name, key) : fd;
}

int inner_open_fd(const struct director *director, enum director_map outer, uint32_t key)
{
	return open_fd(director->maps[outer], shapes[outer].name, key);
}

int inner_open_in(struct inner *inner, int outer_fd, const char *name, uint32_t key)
{
	struct bpf_map_info info = {};
	uint32_t size = sizeof(info);
	int fd = open_fd(outer_fd, name, key);

	if (fd < 0)
		return -1;
	if (bpf_obj_get_info_by_fd(fd, &info, &size)) {
		close_indirect(&fd);
		return fail_errno(errno, "cannot read the size of %s %u", name, key);
	}
	if (map_in(inner, fd, name, (size_t)info.max_entries * info.value_size, info.map_flags))
		return -1;
	/* A mapping keeps its map, and thousands can be open where descriptors could not. */
	if (inner->data) {
		close(fd);
		inner->fd = -1;
	}
	return 0;
}

int inner_open(struct inner *inner, const struct director *director, enum director_map outer,
	       uint32_t key)
{
	return inner_open_in(inner, director->maps[outer], shapes[outer].name, key);
}

void inner_close(struct inner *inner)
{
	if (inner->data)
		munmap(inner->data, inner->size);
	if (inner->size)
		close_indirect(&inner->fd);
	*inner = (struct inner){};
}

bool inner_exists(const struct director *director, enum director_map outer, uint32_t key)
{
	uint32_t id;

	return !bpf_map_lookup_elem(director->maps[outer], &key, &id);
}

int inner_install(const struct inner *inner, const struct director *director,
		  enum director_map outer, uint32_t key)
{
	if (bpf_map_update_elem(director->maps[outer], &key, &inner->fd, BPF_ANY))
		return fail_errno(errno, "cannot install %s %u", shapes[outer].name, key);
	return 0;
}

void inner_remove(const struct director *director, enum director_map outer, uint32_t key)
{
	/* Older kernels wait for a grace period even if there was nothing to delete. */
	if (inner_exists(director, outer, key))
		bpf_map_delete_elem(director->maps[outer], &key);
}

int inner_install_new(const struct director *director, enum director_map outer, uint32_t key,
		      uint32_t count)
{
	AUTO_INNER struct inner inner = {};

	return inner_create(&inner, outer, count) ?: inner_install(&inner, director, outer, key);
}

/*
 * The kernel ends every update of a map of maps with an RCU grace period. membarrier(2) would say
 * so more plainly, but refuses on the nohz_full hosts that directors often are.
 */
int inner_await_packets(const struct director *director)
{
	return inner_install_new(director, MAP_DETAILS, 2 * SLOTLB_SERVICES, 1);
}
