/* SPDX-License-Identifier: GPL-2.0 */
/* Sampled decisions for `slotctl trace`. */
#ifndef SLOTLB_BPF_TRACE_H
#define SLOTLB_BPF_TRACE_H

#include "forward.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} slotlb_trace SEC(".maps");

static __always_inline bool filter_covers(const struct slotlb_filter *filter,
					  const struct slotlb_ip *ip)
{
	return !(((ip->half[0] ^ filter->address.half[0]) & filter->mask.half[0]) |
		 ((ip->half[1] ^ filter->address.half[1]) & filter->mask.half[1]));
}

static __always_inline bool filter_takes(const struct slotlb_filter *filter,
					 const struct slotlb_flow *flow, __u32 cookie, int outcome)
{
	if (outcome == SLOTLB_PASSED && !filter->passed_too)
		return false;
	if (filter->drops_only && outcome < SLOTLB_FIRST_DROP)
		return false;
	if (filter->cookie && filter->cookie != cookie)
		return false;
	if (filter->protocol && filter->protocol != flow->protocol)
		return false;
	if (filter->port && filter->port != flow->client_port && filter->port != flow->service_port)
		return false;
	return filter_covers(filter, &flow->client) || filter_covers(filter, &flow->service);
}

GLOBAL int trace(const struct packet *packet, const struct choice *choice, int outcome)
{
	struct slotlb_stats *stats = lookup(&slotlb_stats, 0);
	struct slotlb_event *event;
	__u32 now;

	if (!packet || !choice || !stats)
		return 0;
	now = clock_now();
	if (now >= device.trace_until) {
		device.trace_until = 0;
		return 0;
	}
	if (!packet->length ||
	    !filter_takes(&device.filter, &packet->flow, choice->cookie, outcome) ||
	    !budget_take(&stats->traces, device.filter.per_tick, now))
		return 0;
	event = bpf_ringbuf_reserve(&slotlb_trace, sizeof(*event), 0);
	if (!event)
		return 0;
	event->flow = packet->flow;
	event->cookie = choice->cookie;
	event->slot = choice->slot;
	event->length = packet->length;
	event->backend = choice->backend;
	event->outcome = outcome;
	event->reason = choice->reason;
	bpf_ringbuf_submit(event, 0);
	return 0;
}

#endif
