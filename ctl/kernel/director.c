// SPDX-License-Identifier: GPL-2.0
/*
 * The maps are found from the device's program, not from pins. That works after a plain
 * `ip link set ... xdp obj`, and under `ip netns exec`, which hides bpffs.
 */
#include "kernel/director.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include "kernel/upgrade.h"

#define RUN_DIR "/run/slotlb"
#define LABEL(id, name, text) { name, text },

enum { TRANSFER_TIMEOUT_MS = 5000, TRANSFER_POLL_US = 5000 };

const struct label outcome_labels[SLOTLB_OUTCOME_COUNT] = { SLOTLB_OUTCOMES(LABEL) };
const struct label reason_labels[SLOTLB_REASON_COUNT] = { SLOTLB_REASONS(LABEL) };

const char *const director_map_names[MAP_COUNT] = {
	[MAP_DEVICE] = ".bss",
	[MAP_STATS] = "slotlb_stats",
	[MAP_NARROWS] = "slotlb_narrows",
	[MAP_WIDES] = "slotlb_wides",
	[MAP_DETAILS] = "slotlb_details",
	[MAP_RECORDS] = "slotlb_records",
	[MAP_COUNTERS] = "slotlb_counters",
	[MAP_PIECES] = "slotlb_pieces",
	[MAP_TRACE] = "slotlb_trace",
};

struct program {
	int fd;
	char name[BPF_OBJ_NAME_LEN];
	uint32_t map_ids[2 * MAP_COUNT];
	uint32_t map_count;
	uint8_t tag[BPF_TAG_SIZE];
};

static struct program read_program(int fd)
{
	struct program program = { .fd = fd };
	struct bpf_prog_info info = { .nr_map_ids = ARRAY_SIZE(program.map_ids),
				      .map_ids = (uintptr_t)program.map_ids };
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(fd, &info, &size))
		return program;
	memcpy(program.name, info.name, sizeof(program.name));
	memcpy(program.tag, info.tag, sizeof(program.tag));
	program.map_count = MIN(info.nr_map_ids, ARRAY_SIZE(program.map_ids));
	return program;
}

/* Fails with errno at ENODEV unless the device's program is slotlb. */
static int program_open(const struct netdev *netdev, struct program *program)
{
	int fd;

	errno = ENODEV;
	if (!netdev->xdp_id)
		return fail("%s does not run slotlb; start it with `slotctl -d %s load`",
			    netdev->name, netdev->name);
	fd = bpf_prog_get_fd_by_id(netdev->xdp_id);
	if (fd < 0)
		return fail_errno(errno, "cannot open the XDP program of %s%s", netdev->name,
				  errno == EPERM ? " (this needs root)" : "");
	*program = read_program(fd);
	if (!strcmp(program->name, "slotlb") || !strcmp(program->name, "slotlb_frags"))
		return 0;
	close(fd);
	errno = ENODEV;
	return fail("%s runs another XDP program, \"%s\" (id %u)", netdev->name, program->name,
		    netdev->xdp_id);
}

int director_find(char device[IF_NAMESIZE])
{
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	AUTOFREE struct netdev *netdevs = NULL;
	struct program program;
	size_t count;

	device[0] = '\0';
	if (!socket || netdev_list(socket, &netdevs, &count))
		return -1;
	for (size_t i = 0; i < count; i++) {
		if (program_open(&netdevs[i], &program)) {
			if (errno == ENODEV)
				continue;
			return -1;
		}
		close(program.fd);
		errno = EINVAL;
		if (device[0])
			return fail("both %s and %s run slotlb; choose one with -d", device,
				    netdevs[i].name);
		memcpy(device, netdevs[i].name, IF_NAMESIZE);
	}
	errno = ENODEV;
	return device[0] ? 0 :
			   fail("no device runs slotlb; start it with `slotctl -d DEVICE load`");
}

/* Returns a descriptor, or -1. The map of a section is named after the object's file too. */
static int open_map(uint32_t id, struct bpf_map_info *info, const char **name)
{
	uint32_t size = sizeof(*info);
	int fd = bpf_map_get_fd_by_id(id);

	*info = (struct bpf_map_info){};
	if (fd >= 0 && bpf_obj_get_info_by_fd(fd, info, &size))
		*info = (struct bpf_map_info){};
	*name = strrchr(info->name, '.') ?: info->name;
	return fd;
}

int director_open_map(const struct director *director, const char *name)
{
	struct program program = read_program(director->program);

	for (uint32_t i = 0; i < program.map_count; i++) {
		struct bpf_map_info info;
		const char *map_name;
		int fd = open_map(program.map_ids[i], &info, &map_name);

		if (!strcmp(map_name, name))
			return fd;
		close_indirect(&fd);
	}
	return fail("the program of %s has no map %s", director->netdev.name, name);
}

/* The object's only constant is its layout version. */
static void adopt_map(struct director *director, uint32_t id)
{
	struct bpf_map_info info;
	uint32_t zero = 0;
	const char *name;
	int fd = open_map(id, &info, &name);

	for (int map = 0; map < MAP_COUNT; map++) {
		if (!strcmp(name, director_map_names[map])) {
			director->maps[map] = fd;
			return;
		}
	}
	if (!strcmp(name, ".rodata") && info.value_size == sizeof(director->layout))
		bpf_map_lookup_elem(fd, &zero, &director->layout);
	close_indirect(&fd);
}

static int map_device(struct director *director)
{
	void *device = mmap(NULL, sizeof(*director->device), PROT_READ | PROT_WRITE, MAP_SHARED,
			    director->maps[MAP_DEVICE], 0);

	if (device == MAP_FAILED)
		return fail_errno(errno, "cannot map the settings of %s", director->netdev.name);
	director->device = device;
	return 0;
}

/* Takes over the descriptor of @program. */
static struct director *adopt_program(const struct netdev *netdev, const struct program *program)
{
	struct director *director = xcalloc(1, sizeof(*director));

	*director = (struct director){ .netdev = *netdev, .program = program->fd, .lock = -1 };
	memset(director->maps, -1, sizeof(director->maps));
	memcpy(director->tag, program->tag, sizeof(director->tag));
	for (uint32_t i = 0; i < program->map_count; i++)
		adopt_map(director, program->map_ids[i]);
	if (director->layout != SLOTLB_LAYOUT || !map_device(director))
		return director;
	director_close(director);
	errno = ENOMEM;
	return NULL;
}

struct director *director_open_unattached(const struct netdev *netdev, int program_fd)
{
	struct program program = read_program(fcntl(program_fd, F_DUPFD_CLOEXEC, 0));

	if (program.fd >= 0)
		return adopt_program(netdev, &program);
	(void)fail_errno(errno, "cannot open the new program");
	return NULL;
}

struct director *director_open_any_layout(const char *device)
{
	struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	struct program program;
	struct netdev netdev;
	bool failed = !socket || netdev_by_name(socket, device, &netdev) ||
		      program_open(&netdev, &program);
	int error = errno;

	nl_socket_free(socket);
	errno = error;
	return failed ? NULL : adopt_program(&netdev, &program);
}

int director_fail_for_layout(const struct director *director)
{
	const char *name = director->netdev.name;

	if (can_upgrade(director->layout))
		return fail(
			"%s runs an earlier slotlb, with table layout %u; upgrade it with `slotctl -d %s load`",
			name, director->layout, name);
	return fail(
		"%s runs slotlb with table layout %u, and this slotctl knows %u; replace it with `slotctl -d %s load --force`",
		name, director->layout, SLOTLB_LAYOUT, name);
}

struct director *director_open(const char *device)
{
	struct director *director = director_open_any_layout(device);

	if (!director || director->layout == SLOTLB_LAYOUT)
		return director;
	director_fail_for_layout(director);
	director_close(director);
	errno = EPROTO;
	return NULL;
}

void director_close(struct director *director)
{
	if (!director)
		return;
	if (director->device)
		munmap(director->device, sizeof(*director->device));
	for (int map = 0; map < MAP_COUNT; map++)
		close_indirect(&director->maps[map]);
	close_indirect(&director->program);
	close_indirect(&director->lock);
	free(director);
}

void director_close_indirect(struct director **director)
{
	director_close(*director);
}

/* Named by the namespace and the index, so that it holds whatever store or name is in use. */
static int open_lock(int ifindex, const char *suffix)
{
	AUTOFREE char *path = NULL;
	struct stat namespace;
	int fd;

	if (stat("/proc/thread-self/ns/net", &namespace))
		return fail_errno(errno, "cannot tell the network namespace");
	path = xasprintf(RUN_DIR "/%ju-%d.%s", (uintmax_t)namespace.st_ino, ifindex, suffix);
	mkdir(RUN_DIR, 0755);
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	return fd < 0 ? fail_errno(errno, "cannot open %s", path) : fd;
}

int device_lock(int ifindex)
{
	int fd = open_lock(ifindex, "lock");

	if (fd < 0 || !TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)))
		return fd;
	close(fd);
	return fail_errno(errno, "cannot lock the device");
}

void director_initialise(struct director *director)
{
	struct slotlb_device *device = director->device;
	struct timespec jiffy;

	if (device->jiffy_ns)
		return;
	arc4random_buf(&device->record_secret, sizeof(device->record_secret));
	arc4random_buf(&device->handover_token, sizeof(device->handover_token));
	device->service_ways = SLOTLB_SOLE_WAYS;
	clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
	device->jiffy_ns = jiffy.tv_nsec;
}

/*
 * A controller fills a program that was reloaded with the previous program's flow records, and
 * initialises it under the lock. Tables that a command had published first would have none.
 */
static void wait_for_transfer(const struct director *director)
{
	int64_t deadline_ms = monotonic_ms() + TRANSFER_TIMEOUT_MS;

	while (!__atomic_load_n(&director->device->jiffy_ns, __ATOMIC_RELAXED) &&
	       director_has_controller(director) && monotonic_ms() < deadline_ms)
		usleep(TRANSFER_POLL_US);
}

int director_lock(struct director *director)
{
	if (!director->is_controller)
		wait_for_transfer(director);
	director->lock = device_lock(director->netdev.ifindex);
	if (director->lock < 0)
		return -1;
	director_initialise(director);
	return 0;
}

void director_unlock(struct director *director)
{
	close_indirect(&director->lock);
	director->lock = -1;
}

/* A record lock, because others can test for one without taking it. */
int director_claim(const struct director *director, const char *role)
{
	int fd = open_lock(director->netdev.ifindex, role);
	struct flock lock = { .l_type = F_WRLCK };

	if (fd < 0 || !fcntl(fd, F_OFD_SETLK, &lock))
		return fd;
	close(fd);
	return fail("a %s is already running on %s", role, director->netdev.name);
}

bool director_has_controller(const struct director *director)
{
	CLEANUP(close_indirect) int fd = open_lock(director->netdev.ifindex, "controller");
	struct flock lock = { .l_type = F_WRLCK };

	return fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

int director_find_service(const struct director *director, const char *name)
{
	for (int number = 0; number < SLOTLB_SERVICES; number++) {
		const struct slotlb_listing *listing = &director->device->listings[number];

		if (listing->cookie && !strcmp(listing->name, name))
			return number;
	}
	return -1;
}

int director_outcomes(const struct director *director, uint64_t counts[SLOTLB_OUTCOME_COUNT])
{
	int cpus = libbpf_num_possible_cpus();
	AUTOFREE struct slotlb_stats *stats = xcalloc(MAX(cpus, 1), sizeof(*stats));
	uint32_t zero = 0;

	memset(counts, 0, SLOTLB_OUTCOME_COUNT * sizeof(*counts));
	if (cpus < 0 || bpf_map_lookup_elem(director->maps[MAP_STATS], &zero, stats))
		return fail_errno(errno, "cannot read the counters");
	for (int cpu = 0; cpu < cpus; cpu++)
		for (int outcome = 0; outcome < SLOTLB_OUTCOME_COUNT; outcome++)
			counts[outcome] += stats[cpu].outcomes[outcome];
	return 0;
}
