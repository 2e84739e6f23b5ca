// SPDX-License-Identifier: GPL-2.0
#include "health/steer.h"

#include <errno.h>
#include <stdlib.h>
#include <linux/rtnetlink.h>
#include <bpf/bpf.h>
#include "device.h"
#include "kernel/netlink.h"
#include "probe.skel.h"

/* One for each direction, or on an `ingress` qdisc each filter would keep replacing the other. */
enum { FIRST_PRIORITY = 0x510c };

static const enum bpf_tc_attach_point directions[] = { BPF_TC_INGRESS, BPF_TC_EGRESS };

struct cover {
	int ifindex, owner;
	uint32_t programs[ARRAY_SIZE(directions)]; /* their ids */
	bool sure;
};

struct source {
	struct slotlb_ip address;
	int ifindex;
};

struct steering {
	struct probe_bpf *object;
	struct cover *covers;
	size_t cover_count;
	struct source *sources;
	size_t source_count;
	bool sources_known;
};

#define FILTER(hook, filter, cover, direction)                      \
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (cover)->ifindex, \
		    .attach_point = directions[direction]);         \
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = (cover)->owner,  \
		    .priority = FIRST_PRIORITY + (direction))

struct steering *steering_new(void)
{
	return xcalloc(1, sizeof(struct steering));
}

static bool is_attached(const struct cover *cover, size_t direction)
{
	FILTER(hook, filter, cover, direction);

	return !bpf_tc_query(&hook, &filter) && filter.prog_id == cover->programs[direction];
}

static int put_on(struct cover *cover, size_t direction, const struct bpf_program *program)
{
	FILTER(hook, filter, cover, direction);
	int error = bpf_tc_hook_create(&hook);

	filter.flags = BPF_TC_F_REPLACE;
	filter.prog_fd = bpf_program__fd(program);
	if (!error || error == -EEXIST)
		error = bpf_tc_attach(&hook, &filter);
	cover->programs[direction] = filter.prog_id;
	return error ? fail_errno(error, "cannot add a tc filter to device %d", cover->ifindex) : 0;
}

static void take_off(const struct cover *cover, size_t direction)
{
	FILTER(hook, filter, cover, direction);

	bpf_tc_detach(&hook, &filter);
}

void steering_free(struct steering *steering)
{
	for (size_t i = 0; i < steering->cover_count; i++)
		for (size_t direction = 0; direction < ARRAY_SIZE(directions); direction++)
			take_off(&steering->covers[i], direction);
	probe_bpf__destroy(steering->object);
	free(steering->covers);
	free(steering->sources);
	free(steering);
}

static struct cover *cover_of(struct steering *steering, int ifindex, int owner)
{
	struct cover *cover;

	for (size_t i = 0; i < steering->cover_count; i++)
		if (steering->covers[i].ifindex == ifindex)
			return &steering->covers[i];
	cover = APPEND(steering->covers, steering->cover_count);
	*cover = (struct cover){ .ifindex = ifindex, .owner = owner };
	return cover;
}

int steering_cover(struct steering *steering, int ifindex, int owner)
{
	struct cover *cover = cover_of(steering, ifindex, owner);

	if (cover->sure)
		return 0;
	if (!steering->object)
		steering->object = probe_bpf__open_and_load();
	if (!steering->object)
		return fail_errno(errno, "the kernel refused the program that steers probes");
	if ((!is_attached(cover, 0) && put_on(cover, 0, steering->object->progs.slotlb_answer)) ||
	    (!is_attached(cover, 1) && put_on(cover, 1, steering->object->progs.slotlb_ask)))
		return -1;
	cover->sure = true;
	return 0;
}

void steering_doubt(struct steering *steering)
{
	for (size_t i = 0; i < steering->cover_count; i++)
		steering->covers[i].sure = false;
	steering->sources_known = false;
}

int steering_add(struct steering *steering, struct slotlb_probe_key key,
		 const struct slotlb_probe *probe)
{
	int error = bpf_map_update_elem(bpf_map__fd(steering->object->maps.slotlb_probes), &key,
					probe, BPF_ANY);

	return error ? fail_errno(error, "cannot steer a probe") : 0;
}

bool steering_missed(struct steering *steering, struct slotlb_probe_key key)
{
	struct slotlb_probe probe;

	return !bpf_map_lookup_elem(bpf_map__fd(steering->object->maps.slotlb_probes), &key,
				    &probe) &&
	       !probe.local.half[0] && !probe.local.half[1];
}

void steering_remove(struct steering *steering, struct slotlb_probe_key key)
{
	bpf_map_delete_elem(bpf_map__fd(steering->object->maps.slotlb_probes), &key);
}

static void list_source(struct nlmsghdr *reply, void *context)
{
	const struct ifaddrmsg *info = nlmsg_data(reply);
	struct nlattr *address = nlmsg_find_attr(reply, sizeof(*info), IFA_LOCAL) ?:
					 nlmsg_find_attr(reply, sizeof(*info), IFA_ADDRESS);
	struct steering *steering = context;

	if (address && info->ifa_scope == RT_SCOPE_UNIVERSE &&
	    !(info->ifa_flags & IFA_F_TENTATIVE) &&
	    (info->ifa_family == AF_INET || info->ifa_family == AF_INET6))
		*APPEND(steering->sources, steering->source_count) =
			(struct source){ ip_from_bytes(info->ifa_family, nla_data(address)),
					 (int)info->ifa_index };
}

static void list_sources(struct steering *steering)
{
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	struct ifaddrmsg header = {};

	if (!socket)
		return;
	steering->source_count = 0;
	steering->sources_known = !netlink_ask(
		socket, netlink_request(RTM_GETADDR, NLM_F_DUMP, &header, sizeof(header)),
		list_source, steering);
}

bool steering_source(struct steering *steering, int ifindex, const struct slotlb_ip *service,
		     struct slotlb_ip *source)
{
	if (!steering->sources_known)
		list_sources(steering);
	for (size_t i = 0; i < steering->source_count; i++) {
		const struct source *candidate = &steering->sources[i];

		if (candidate->ifindex == ifindex &&
		    ip_is_v4(&candidate->address) == ip_is_v4(service) &&
		    ip_compare(&candidate->address, service)) {
			*source = candidate->address;
			return true;
		}
	}
	return false;
}
