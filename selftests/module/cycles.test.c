// SPDX-License-Identifier: GPL-2.0
// suite: guest
/*
 * Loads the module, configures it in a new namespace, deletes that and unloads, again and again,
 * while packets to keep and packets to pass on never stop coming.
 *
 *	sender 192.0.2.1  <-- veth -->  parent  <-- macvlan -->  backend 192.0.2.11
 *
 * The kernel logs a warning if a transmission from process context races with the unregistration
 * of its device. So the sending thread uses a device that is never deleted, and "backend" has no
 * IPv6, whose MLD reports come from a workqueue.
 *
 * Nobody answers ARP for the next candidate, so redirects are still queued when the module goes.
 */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <jansson.h>
#include <netlink/route/link/macvlan.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include "backend/module.h"
#include "base/socket.h"
#include "kernel/netlink.h"
#include "lib/harness.h"
#include "lib/wire.h"

#define BACKEND_MAC "02:00:00:00:00:11"

enum { CYCLES = 100, WARM_UP = 4, PAUSE_US = 4000, SECONDS_ALLOWED = 3000 };

static int home, *shrinkers;
static size_t shrinker_count;
/* Opened once: a debug kernel keeps a slab object for each closed socket of a namespace. */
static struct nl_sock *home_socket;
static int parent_ifindex;

static void *send_traffic(void *unused)
{
	struct envelope envelope = envelope_new(false, false, IPPROTO_TCP);
	const struct sockaddr_in to = { AF_INET, htons(SLOTLB_GUE_PORT),
					.sin_addr = { envelope.outer.destination.word[3] } };
	const int64_t end = monotonic_ms() + SECONDS_ALLOWED * 1000;
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	struct packet packet;

	if (fd < 0)
		err(1, "socket");
	while (monotonic_ms() < end) {
		for (envelope.next_hop = 0; envelope.next_hop <= 2; envelope.next_hop += 2) {
			packet_plain(&packet, &envelope.flow, TH_ACK, 1, 100);
			wire_push_gue(&envelope, &packet);
			sendto(fd, packet.data, packet.length, 0, (struct sockaddr *)&to,
			       sizeof(to));
		}
		usleep(PAUSE_US);
	}
	return NULL;
}

static void load(void)
{
	CLEANUP(close_indirect) int fd = open(getenv("SLOTLB_MODULE") ?: "slotlb.ko", O_RDONLY);

	if (syscall(SYS_finit_module, fd, "", 0))
		err(1, "cannot load the module");
}

static void unload(void)
{
	if (syscall(SYS_delete_module, "slotlb", 0))
		err(1, "cannot unload the module");
}

static void configure(void)
{
	CLEANUP(module_state_free) struct module_state state = { .port = SLOTLB_GUE_PORT };

	/* Twice, so that one configuration is also replaced. */
	if (prefix_parse("192.0.2.0/24", APPEND(state.peers.items, state.peers.count)) ||
	    module_set(&state) ||
	    prefix_parse("198.51.100.1", APPEND(state.services.items, state.services.count)) ||
	    module_set(&state))
		errx(1, "%s", failure());
}

static void await_traffic(void)
{
	const int64_t deadline = monotonic_ms() + WIRE_PATIENCE_MS;

	while (monotonic_ms() < deadline) {
		CLEANUP(module_state_free) struct module_state state = {};

		if (!module_get(&state) && state.counters[SLOTLB_RX_KEPT_LAST] &&
		    state.counters[SLOTLB_RX_REDIRECTED])
			return;
		usleep(PAUSE_US);
	}
	errx(1, "no traffic reached the module");
}

/* A passthru macvlan keeps its parent promiscuous for as long as it exists. */
static bool has_backend_device(void)
{
	struct rtnl_link *parent;
	bool is_promiscuous;

	if (rtnl_link_get_kernel(home_socket, parent_ifindex, NULL, &parent))
		errx(1, "cannot query device 'parent'");
	is_promiscuous = rtnl_link_get_promiscuity(parent);
	rtnl_link_put(parent);
	return is_promiscuous;
}

/* The deletion of its device is the last step of a namespace's removal that is visible here. */
static void await_deletion(void)
{
	const int64_t deadline = monotonic_ms() + WIRE_PATIENCE_MS;

	while (has_backend_device())
		if (usleep(PAUSE_US) || monotonic_ms() > deadline)
			errx(1, "device 'backend' was not deleted with its namespace");
}

/* By ioctl, since starting `ip` in a guest would take longer than all the rest of a cycle. */
static void bring_up(const char *device, const char *address)
{
	CLEANUP(close_indirect) int fd = socket(AF_INET, SOCK_DGRAM, 0);
	const struct slotlb_ip ip = ip_of(address);
	struct ifreq request = { .ifr_addr = socket_address(&ip, 0).any };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", device);
	if (ioctl(fd, SIOCSIFADDR, &request))
		err(1, "cannot give %s its address", device);
	request.ifr_flags = IFF_UP | IFF_BROADCAST;
	if (ioctl(fd, SIOCSIFFLAGS, &request))
		err(1, "cannot set %s up", device);
}

static void enter_home(void)
{
	if (setns(home, CLONE_NEWNET))
		err(1, "setns");
}

/* Leaves this thread in the new namespace, which nothing else holds. */
static void enter_backend(void)
{
	struct rtnl_link *link = rtnl_link_macvlan_alloc();

	if (!link)
		errx(1, "cannot allocate a netlink request");
	rtnl_link_set_name(link, "backend");
	rtnl_link_set_link(link, parent_ifindex);
	rtnl_link_set_ns_pid(link, gettid());
	rtnl_link_macvlan_set_mode(link, MACVLAN_MODE_PASSTHRU);
	if (unshare(CLONE_NEWNET))
		err(1, "cannot create the backend's namespace");
	wire_sysctl("ipv6/conf/default/disable_ipv6", "1");
	if (rtnl_link_add(home_socket, link, NLM_F_CREATE))
		errx(1, "cannot create device 'backend'");
	rtnl_link_put(link);
	bring_up("backend", "192.0.2.11");
	if (!has_backend_device())
		errx(1, "device 'backend' is up, but 'parent' is not promiscuous");
}

/* The module goes before the namespace, while it is going, or after it has gone, in turn. */
static void cycle(int number)
{
	load();
	enter_backend();
	configure();
	await_traffic();
	if (number % 3 == 0)
		unload();
	enter_home();
	if (number % 3 == 1)
		unload();
	await_deletion();
	if (number % 3 == 2)
		unload();
}

static void put(const char *path, const char *text)
{
	CLEANUP(close_indirect) int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(1, "%s", path);
}

/* They stay open, since a closed file lingers for a grace period and would be counted. */
static void open_shrinkers(void)
{
	glob_t found;

	if (glob("/sys/kernel/slab/*/shrink", 0, NULL, &found))
		errx(1, "cannot find the slab caches");
	for (size_t i = 0; i < found.gl_pathc; i++)
		*APPEND(shrinkers, shrinker_count) = open(found.gl_pathv[i], O_WRONLY);
	globfree(&found);
}

/* Shrinking a cache also takes its freed objects out of KASAN's quarantine. */
static void shrink_caches(void)
{
	put("/proc/sys/vm/drop_caches", "2");
	for (size_t i = 0; i < shrinker_count; i++)
		if (pwrite(shrinkers[i], "1", 1, 0) < 0)
			err(1, "cannot shrink a slab cache");
}

/* Objects in use by slab cache, which slub_debug keeps exact, and vmalloc areas. */
static json_t *census(void)
{
	FILE *slabs, *areas;
	json_t *counts = json_object();
	char line[512], name[64], number[32];
	long count;

	shrink_caches();
	slabs = fopen("/proc/slabinfo", "r");
	areas = fopen("/proc/vmallocinfo", "r");
	if (!slabs || !areas)
		err(1, "cannot count the kernel's memory");
	while (fgets(line, sizeof(line), slabs))
		if (sscanf(line, "%63s %31[0-9]", name, number) == 2)
			json_object_set_new(counts, name, json_integer(strtol(number, NULL, 10)));
	for (count = 0; fgets(line, sizeof(line), areas);)
		count += !strstr(line, "unpurged");
	json_object_set_new(counts, "vmalloc", json_integer(count));
	fclose(slabs);
	fclose(areas);
	return counts;
}

/* A leak on even one of the three paths would add a third of an object a cycle. */
static int count_leaks(json_t *before, bool report)
{
	json_auto_t *after = census();
	const char *name;
	json_t *count;
	int leaks = 0;

	json_object_foreach(after, name, count) {
		json_int_t growth = json_integer_value(count) -
				    json_integer_value(json_object_get(before, name));

		if (growth < CYCLES / 3 - 3)
			continue;
		leaks++;
		if (report)
			printf("# %s grew by %lld\n", name, growth);
	}
	return leaks;
}

FIXTURE(cycles){};

FIXTURE_SETUP(cycles)
{
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	home = open("/proc/self/ns/net", O_RDONLY);
	/* A passthru macvlan has the MAC of its parent. */
	wire_shell("modprobe -a veth macvlan slotlb; rmmod slotlb\n"
		   "ip -batch - <<EOF\n"
		   "link add sender up type veth peer name parent\n"
		   "link set parent up address " BACKEND_MAC "\n"
		   "address add 192.0.2.1/24 dev sender\n"
		   "neighbour add 192.0.2.11 dev sender lladdr " BACKEND_MAC "\n"
		   "EOF");
	parent_ifindex = (int)if_nametoindex("parent");
	home_socket = netlink_open(NETLINK_ROUTE);
	ASSERT_NE(NULL, home_socket);
	open_shrinkers();
}

FIXTURE_TEARDOWN(cycles)
{
}

TEST_F_TIMEOUT(cycles, leak_nothing, SECONDS_ALLOWED)
{
	json_auto_t *before = NULL;
	pthread_t sender;
	int64_t deadline;

	ASSERT_EQ(0, pthread_create(&sender, NULL, send_traffic, NULL));
	for (int i = 0; i < WARM_UP; i++)
		cycle(i);
	sleep(2);
	before = census();
	ASSERT_LT(50U, json_object_size(before));
	for (int i = 0; i < CYCLES; i++)
		cycle(i);
	pthread_cancel(sender);
	pthread_join(sender, NULL);

	/* Much is freed only after a grace period, or by a worker. */
	deadline = monotonic_ms() + WIRE_PATIENCE_MS;
	while (count_leaks(before, false) && monotonic_ms() < deadline)
		sleep(1);
	EXPECT_EQ(0, count_leaks(before, true));
}

TEST_HARNESS_MAIN
