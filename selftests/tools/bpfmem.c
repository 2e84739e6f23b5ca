// SPDX-License-Identifier: GPL-2.0
/* bpfmem PROGRAM_ID...: the bytes that the kernel charges for them and every map they reach. */
#include <bpf/bpf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "base/util.h"

enum { MAX_MAPS = 64 };

static uint64_t charge(int fd)
{
	AUTOFREE char *path = xasprintf("/proc/self/fdinfo/%d", fd);
	FILE *file = fopen(path, "r");
	uint64_t bytes = 0;
	char line[128];

	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, "memlock:", 8))
			bytes = strtoull(line + 8, NULL, 10);
	fclose(file);
	return bytes;
}

static uint64_t map_bytes(uint32_t id)
{
	CLEANUP(close_indirect) int fd = bpf_map_get_fd_by_id(id);
	struct bpf_map_info info = {};
	uint64_t bytes, key = 0;
	uint32_t inner;

	if (bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }))
		err(1, "open map %u", id);
	bytes = charge(fd);
	if (info.type != BPF_MAP_TYPE_ARRAY_OF_MAPS && info.type != BPF_MAP_TYPE_HASH_OF_MAPS)
		return bytes;
	if (info.key_size > sizeof(key))
		errx(1, "map %u has long keys", id);
	for (void *previous = NULL; !bpf_map_get_next_key(fd, previous, &key); previous = &key)
		if (!bpf_map_lookup_elem(fd, &key, &inner))
			bytes += map_bytes(inner);
	return bytes;
}

static bool is_new(uint32_t id)
{
	static uint32_t *seen;
	static size_t count;

	for (size_t i = 0; i < count; i++)
		if (seen[i] == id)
			return false;
	*APPEND(seen, count) = id;
	return true;
}

static uint64_t program_bytes(uint32_t id)
{
	CLEANUP(close_indirect) int fd = bpf_prog_get_fd_by_id(id);
	uint32_t maps[MAX_MAPS] = {};
	struct bpf_prog_info info = { .nr_map_ids = MAX_MAPS, .map_ids = (uintptr_t)maps };
	uint64_t bytes;

	if (bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }))
		err(1, "open program %u", id);
	bytes = charge(fd);
	for (uint32_t i = 0; i < info.nr_map_ids; i++)
		if (is_new(maps[i]))
			bytes += map_bytes(maps[i]);
	return bytes;
}

int main(int argc, char **argv)
{
	unsigned long long bytes = 0;

	if (argc < 2)
		errx(2, "usage: bpfmem PROGRAM_ID...");
	for (int i = 1; i < argc; i++)
		bytes += program_bytes(strtoul(argv[i], NULL, 10));
	printf("%llu\n", bytes);
	return 0;
}
