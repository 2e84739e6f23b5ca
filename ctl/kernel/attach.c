// SPDX-License-Identifier: GPL-2.0
#include "kernel/attach.h"

#include <errno.h>
#include <unistd.h>
#include <linux/if_link.h>
#include <bpf/bpf.h>
#include "kernel/bpf_loader.h"
#include "kernel/tc_filters.h"
#include "kernel/upgrade.h"
#include "slotlb.skel.h"

/* The kernel cannot swap programs of different modes, so @old may have to go back. */
static int swap_program(const struct netdev *netdev, int old, int new, bool generic)
{
	uint32_t mode = generic ? XDP_FLAGS_SKB_MODE : XDP_FLAGS_DRV_MODE;
	uint32_t other_mode = generic ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE;
	bool crossing = old >= 0 && generic != netdev->xdp_generic;
	LIBBPF_OPTS(bpf_xdp_attach_opts, options, .old_prog_fd = crossing ? 0 : MAX(old, 0));
	int error;

	if (crossing)
		bpf_xdp_detach(netdev->ifindex, other_mode, NULL);
	loader_capture_messages();
	mode |= options.old_prog_fd ? XDP_FLAGS_REPLACE : XDP_FLAGS_UPDATE_IF_NOEXIST;
	error = bpf_xdp_attach(netdev->ifindex, new, mode, &options);
	if (error)
		loader_fail(error, "attach to", netdev);
	if (error && crossing)
		bpf_xdp_attach(netdev->ifindex, old, other_mode | XDP_FLAGS_UPDATE_IF_NOEXIST,
			       NULL);
	return error;
}

/* The old program forwards until the swap, and the new one has all that it needs from then on. */
static int upgrade_program(const struct director *running, int program, bool generic)
{
	AUTO_DIRECTOR struct director *new = director_open_unattached(&running->netdev, program);
	int error;

	if (!new || upgrade_prepare(running, new))
		return fail_within("cannot upgrade from table layout %u", running->layout);
	error = swap_program(&running->netdev, running->program, program, generic);
	if (!error && upgrade_finish(running, new))
		report("warning: the program is upgraded, but its counters are incomplete: %s",
		       failure());
	return error;
}

static int attach_section(const struct netdev *netdev, const struct director *running, bool generic,
			  bool frags)
{
	CLEANUP(close_indirect)
	int old = netdev->xdp_id ? bpf_prog_get_fd_by_id(netdev->xdp_id) : -1;
	struct slotlb_bpf *object = slotlb_bpf__open();
	struct bpf_program *program;
	int error;

	if (!object)
		return fail_errno(errno, "cannot open the XDP program");
	program = frags ? object->progs.slotlb_frags : object->progs.slotlb;
	bpf_program__set_autoload(frags ? object->progs.slotlb : object->progs.slotlb_frags, false);
	error = loader_load(object->obj, running);
	if (!error && running && running->layout != SLOTLB_LAYOUT)
		error = upgrade_program(running, bpf_program__fd(program), generic);
	else if (!error)
		error = swap_program(netdev, old, bpf_program__fd(program), generic);
	slotlb_bpf__destroy(object);
	return error;
}

/* Drivers differ in the MTU from which they want multiple buffers, and a veth minds its peer's. */
static int attach_either(const struct netdev *netdev, const struct director *running, bool generic)
{
	bool jumbo = netdev->mtu > SINGLE_BUFFER_MTU;
	int error = attach_section(netdev, running, generic, jumbo);
	AUTOFREE char *cause = NULL;

	if (!jumbo && (error == -ERANGE || error == -EINVAL || error == -EOPNOTSUPP))
		error = attach_section(netdev, running, generic, true);
	if (!error)
		return 0;
	cause = xstrdup(failure());
	if (error == -EOPNOTSUPP && !generic)
		return fail("%s; --generic works with any driver, but is far slower", cause);
	return jumbo ? fail("%s (its MTU is %u)", cause, netdev->mtu) : -1;
}

/* Returns the lock's descriptor, with @netdev as it is under the lock. */
static int lock_netdev(struct nl_sock *socket, const char *device, struct netdev *netdev)
{
	int lock;

	loader_capture_messages();
	if (!socket || netdev_by_name(socket, device, netdev))
		return -1;
	lock = device_lock(netdev->ifindex);
	if (lock < 0 || !netdev_by_index(socket, netdev->ifindex, netdev))
		return lock;
	close(lock);
	return -1;
}

static bool same_code(const struct director *old, const char *device)
{
	AUTO_DIRECTOR struct director *new = director_open(device);

	return new && !memcmp(old->tag, new->tag, sizeof(old->tag)) &&
	       old->netdev.xdp_generic == new->netdev.xdp_generic;
}

/* Leaves @running at NULL if the device has no program, or one that @force lets us discard. */
static int open_running(const struct netdev *netdev, bool force, struct director **running)
{
	if (!netdev->xdp_id)
		return 0;
	*running = director_open_any_layout(netdev->name);
	if (!*running && !force)
		return errno == ENODEV ? fail_within("not loading without --force") : -1;
	if (!*running || (*running)->layout == SLOTLB_LAYOUT || can_upgrade((*running)->layout))
		return 0;
	if (!force)
		return director_fail_for_layout(*running);
	director_close(*running);
	*running = NULL;
	return 0;
}

int attach(const char *device, struct attach_options options)
{
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	AUTO_DIRECTOR struct director *running = NULL;
	struct netdev netdev;
	CLEANUP(close_indirect) int lock = lock_netdev(socket, device, &netdev);

	if (lock < 0)
		return -1;
	if (!netdev.ethernet)
		return fail("%s is not an Ethernet device", device);
	if (open_running(&netdev, options.force, &running) ||
	    attach_either(&netdev, running, options.generic || (running && netdev.xdp_generic)))
		return -1;
	if (running && running->device)
		memset(running->device->filter_ids, 0, sizeof(running->device->filter_ids));
	if (netdev_keep_tags(socket, &netdev))
		report("warning: %s", failure());
	return !running || !same_code(running, device);
}

int detach(const char *device)
{
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	AUTO_DIRECTOR struct director *running = NULL;
	struct netdev netdev;
	CLEANUP(close_indirect) int lock = lock_netdev(socket, device, &netdev);
	int error;

	if (lock < 0)
		return -1;
	if (!netdev.xdp_id)
		return tc_filters_detach(&netdev);
	running = director_open(device);
	if (!running && errno != EPROTO)
		return -1;
	error = bpf_xdp_detach(netdev.ifindex,
			       netdev.xdp_generic ? XDP_FLAGS_SKB_MODE : XDP_FLAGS_DRV_MODE, NULL);
	if (error)
		return loader_fail(error, "detach from", &netdev);
	if (running && director_has_controller(running))
		report("warning: `slotctl run` is running on %s, and will attach the program again",
		       device);
	return tc_filters_detach(&netdev) ?: 1;
}
