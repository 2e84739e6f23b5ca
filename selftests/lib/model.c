// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include "model.h"

#define ONLY(host) (UINT64_C(1) << (host))

/* The program's clock ticks every 67 ms and rounds up. A deadline also allows for publishing. */
enum { EARLY_MS = 10, LATE_MS = 300, PUBLISH_MS = 500 };

struct model_coverage model_coverage;

static struct interval add_timeout(struct interval when, enum slotlb_class class)
{
	static const int timeouts_ms[] = { TCP_IDLE_MS, UDP_IDLE_MS, AFFINITY_MS };

	return (struct interval){ when.from + timeouts_ms[class] - EARLY_MS,
				  when.to + timeouts_ms[class] + LATE_MS };
}

/* Where a flow of @class without a record may be sent. A full table extends deadlines. */
static uint64_t get_bases(const struct model *model, const struct model_slot *slot,
			  enum slotlb_class class, struct interval when)
{
	uint64_t bases = 0;

	if (class == SLOTLB_CLASS_CLIENT && !model->has_affinity)
		return ONLY(slot->owner);
	if (when.from < slot->deadlines[class].to || model->records_full)
		bases |= slot->bases[class];
	if (when.to >= slot->deadlines[class].from)
		bases |= ONLY(slot->owner);
	return bases;
}

void model_start(struct model *model, const unsigned int owners[MODEL_SLOTS])
{
	for (int i = 0; i < MODEL_SLOTS; i++) {
		model->slots[i].owner = owners[i];
		for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
			model->slots[i].bases[class] = ONLY(owners[i]);
	}
}

static uint64_t replace_hosts(uint64_t set, uint64_t old_hosts, unsigned int new_host)
{
	return set & old_hosts ? (set & ~old_hosts) | ONLY(new_host) : set;
}

/* A backend that is down keeps only its TCP connections. */
static uint64_t get_lost_hosts(const struct model *model, enum slotlb_class class,
			       unsigned int removed_host)
{
	return ONLY(removed_host) | (class == SLOTLB_CLASS_TCP ? 0 : ONLY(model->down_host));
}

void model_change(struct model *model, const unsigned int owners[MODEL_SLOTS],
		  unsigned int removed_host, struct interval when)
{
	for (int i = 0; i < MODEL_SLOTS; i++) {
		struct model_slot *slot = &model->slots[i];

		for (int class = 0; class < SLOTLB_CLASS_COUNT; class++) {
			uint64_t lost = get_lost_hosts(model, class, removed_host);

			slot->bases[class] = replace_hosts(slot->bases[class], lost, slot->owner);
			if (slot->owner == owners[i])
				continue;
			slot->bases[class] =
				replace_hosts(get_bases(model, slot, class, when), lost, owners[i]);
			slot->deadlines[class] = add_timeout(when, class);
			slot->deadlines[class].to += PUBLISH_MS;
		}
		slot->owner = owners[i];
		/* The slot may give up a base that is down. */
		if (model->records_full && slot->bases[SLOTLB_CLASS_TCP] & ONLY(model->down_host))
			slot->bases[SLOTLB_CLASS_TCP] |= ONLY(slot->owner);
	}
}

void model_update_flow(const struct model *model, struct model_flow *flow,
		       unsigned int removed_host)
{
	uint64_t lost = get_lost_hosts(model, SLOTLB_CLASS_CLIENT, removed_host);

	flow->was_host_down |= flow->host == model->down_host;
	if (ONLY(flow->host) & get_lost_hosts(model, flow->class, removed_host)) {
		flow->host = 0;
		flow->expiry = (struct interval){};
	}
	if (flow->client->hosts & lost) {
		flow->client->hosts &= ~lost;
		flow->client->expiry.from = 0;
	}
}

static uint64_t allow_new_flow(const struct model *model, const struct model_flow *flow,
			       struct interval when)
{
	const struct model_slot *slot = &model->slots[flow->slot];
	const struct model_client *client = flow->client;
	uint64_t allowed = get_bases(model, slot, SLOTLB_CLASS_CLIENT, when);

	if (flow->class == SLOTLB_CLASS_UDP) {
		uint64_t bases = get_bases(model, slot, SLOTLB_CLASS_UDP, when);

		allowed =
			bases & ONLY(slot->owner) ? (bases & ~ONLY(slot->owner)) | allowed : bases;
	}
	if (!model->has_affinity)
		return allowed;
	if (when.to < client->expiry.from && !model->records_full) {
		model_coverage.affinity += !(client->hosts & ONLY(slot->owner));
		return client->hosts;
	}
	return allowed | (when.from < client->expiry.to ? client->hosts : 0);
}

/* A flood of SYNs can push the fingerprint of an unrecorded one out of the cache. */
static uint64_t allow_syn(const struct model *model, struct model_flow *flow, struct interval when)
{
	const struct model_slot *slot = &model->slots[flow->slot];
	uint64_t bases = get_bases(model, slot, SLOTLB_CLASS_TCP, when), allowed;
	bool is_retransmission = flow->sequence == flow->last_sequence;

	flow->last_sequence = flow->sequence;
	if (is_retransmission && when.to < flow->expiry.from && !flow->was_host_down &&
	    !model->records_full) {
		if (flow->was_syn_recorded)
			model_coverage.recorded_syns += flow->host != slot->owner;
		else
			model_coverage.unrecorded_syns += flow->host != slot->owner;
		return ONLY(flow->host);
	}
	allowed = allow_new_flow(model, flow, when);
	if (is_retransmission || model->records_full)
		allowed |= bases | ONLY(slot->owner);
	if (is_retransmission && when.from < flow->expiry.to)
		allowed |= ONLY(flow->host);
	flow->was_syn_recorded = !(bases & ONLY(slot->owner));
	model_coverage.down_bases += !!(bases & ONLY(model->down_host));
	return allowed & ~ONLY(model->down_host);
}

static uint64_t allow_packet(const struct model *model, struct model_flow *flow,
			     const struct model_packet *packet)
{
	const struct model_slot *slot = &model->slots[flow->slot];
	uint64_t tcp_bases = get_bases(model, slot, SLOTLB_CLASS_TCP, packet->when), allowed;
	bool is_tcp = flow->class == SLOTLB_CLASS_TCP;

	if (packet->type == SYN)
		return allow_syn(model, flow, packet->when);
	/* With a full table, a flow that has no record can lose a failed base, or follow its
	 * client. */
	if (packet->when.to < flow->expiry.from &&
	    !(model->records_full && (is_tcp ? flow->was_host_down : model->has_affinity))) {
		model_coverage.live_flows += flow->host != slot->owner;
		return ONLY(flow->host);
	}
	allowed = is_tcp ? tcp_bases : allow_new_flow(model, flow, packet->when);
	if (packet->when.from < flow->expiry.to)
		return allowed | ONLY(flow->host);
	model_coverage.bases += !(allowed & ONLY(slot->owner));
	model_coverage.udp_deadlines +=
		!is_tcp && allowed == ONLY(slot->owner) && !(tcp_bases & ONLY(slot->owner));
	return allowed;
}

/* Any packet renews the client's record. An RST, or one to a backend that is down, creates none. */
static void update_client(const struct model *model, struct model_client *client,
			  const struct model_packet *packet)
{
	struct interval expiry = add_timeout(packet->when, SLOTLB_CLASS_CLIENT);

	if (packet->when.from >= client->expiry.to)
		client->hosts = 0;
	/* With a full table the client may have no record, which this packet then creates. */
	if (packet->when.to >= client->expiry.from || model->records_full) {
		if (packet->type == RESET || packet->host == model->down_host)
			expiry.from = 0;
		if (packet->host != model->down_host)
			client->hosts |= ONLY(packet->host);
	} else if (packet->type == RESET || packet->host == model->down_host) {
		expiry.from = client->expiry.from;
	}
	client->expiry = expiry;
}

static void update_flow(const struct model *model, struct model_flow *flow,
			const struct model_packet *packet)
{
	/* An RST makes no record, but may keep one alive. */
	if (packet->type == RESET) {
		if (packet->when.from < flow->expiry.to)
			flow->expiry.to = add_timeout(packet->when, flow->class).to;
		return;
	}
	flow->host = packet->host;
	flow->expiry = add_timeout(packet->when, flow->class);
	flow->was_host_down = flow->host == model->down_host;
}

bool model_packet(const struct model *model, struct model_flow *flow,
		  const struct model_packet *packet)
{
	const struct model_slot *slot = &model->slots[flow->slot];
	uint64_t allowed = allow_packet(model, flow, packet);
	int64_t now = packet->when.to;

	model_coverage.packets++;
	if (!packet->host || !(allowed & ONLY(packet->host))) {
		printf("# packet of type %d went to %u, not to one of %#" PRIx64 "; %u is down\n"
		       "# the flow was on %u, for %" PRId64 " ms more\n"
		       "# its client was on %#" PRIx64 ", for %" PRId64 " ms more\n"
		       "# slot %u: owner %u, bases %#" PRIx64 ", deadline in %" PRId64 " ms\n",
		       packet->type, packet->host, allowed, model->down_host, flow->host,
		       flow->expiry.from - now, flow->client->hosts,
		       flow->client->expiry.from - now, flow->slot, slot->owner,
		       slot->bases[flow->class], slot->deadlines[flow->class].from - now);
		return false;
	}
	if (packet->type != RELATED) {
		update_client(model, flow->client, packet);
		update_flow(model, flow, packet);
	}
	return true;
}

void model_print_coverage(void)
{
	const struct model_coverage *coverage = &model_coverage;

	printf("# %u packets. Away from the owner: %u of live flows, %u to a base, %u recorded and "
	       "%u unrecorded SYNs, %u by affinity\n"
	       "# %u UDP before TCP's deadline, %u SYNs with the base down\n",
	       coverage->packets, coverage->live_flows, coverage->bases, coverage->recorded_syns,
	       coverage->unrecorded_syns, coverage->affinity, coverage->udp_deadlines,
	       coverage->down_bases);
}
