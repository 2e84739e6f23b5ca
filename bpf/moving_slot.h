/* SPDX-License-Identifier: GPL-2.0 */
/* Selects the backend in a slot that has a new owner. docs/draining.md gives the rules. */
#ifndef SLOTLB_BPF_MOVING_SLOT_H
#define SLOTLB_BPF_MOVING_SLOT_H

#include "records.h"
#include "syn_history.h"

/* One packet in a moving slot. */
struct move_context {
	struct slotlb_move *move;
	__u32 now;
};

static __always_inline const struct slotlb_backend *backend_of(struct job job, __u32 id)
{
	return SLOTLB_AT(job.table, job.wide, backends, id);
}

static __always_inline void decide(struct job job, __u32 backend, enum slotlb_reason reason)
{
	job.choice->backend = backend;
	job.choice->reason = reason;
}

static __always_inline bool is_udp(const struct packet *packet)
{
	return packet->flow.protocol == IPPROTO_UDP;
}

/* These follow their flow, but do not show that it is alive. */
static __always_inline bool is_related_packet(const struct packet *packet)
{
	return packet->traits & (ICMP_ERROR | LATER_PIECE);
}

/* Anything after an RST undoes it: the backend ignores one that was forged or out of date. */
static __always_inline enum slotlb_state next_state(enum slotlb_state state,
						    const struct packet *packet)
{
	if (likely(!(packet->tcp_control & (TCP_FIN | TCP_SYN | TCP_RST))))
		return state == SLOTLB_CLOSED ? state : SLOTLB_OPEN;
	if (packet->tcp_control & TCP_SYN || state == SLOTLB_CLOSED)
		return state;
	return packet->tcp_control & TCP_RST ? SLOTLB_RESET : SLOTLB_CLOSED;
}

static __always_inline __u16 get_base(struct job job, struct move_context context,
				      const enum slotlb_class class)
{
	return slotlb_get_base(context.move, class, backend_of(job, context.move->bases[class]),
			       context.now);
}

/* Returns whether the packet has a record of @class that names a backend which can take it. */
static __always_inline bool read_valid_record(struct job job, struct move_context context,
					      const enum slotlb_class class,
					      struct record_copy *record)
{
	slotlb_lookup_init(&record->lookup, job.table, &job.packet->flow, class,
			   device.record_secret);
	record->now = context.now;
	return record_read(record) &&
	       slotlb_record_holds(record->generation, backend_of(job, record->backend), class,
				   context.now);
}

static __always_inline __u32 get_stamp_timeout(struct job job, const enum slotlb_class class,
					       enum slotlb_state state)
{
	__u32 timeout = job.table->timeouts[class];

	return state == SLOTLB_OPEN ? timeout : slotlb_get_transient_timeout(timeout);
}

/* Sets @record to @state, from now. Returns when it will expire. */
static __always_inline __u32 set_record_state(struct job job, const enum slotlb_class class,
					      struct record_copy *record, enum slotlb_state state)
{
	__u32 expiry = get_renewed_expiry(job.table->timeouts[class], record->now);

	record->stamp.key = record->lookup.key | state;
	/* A transient stamp has no slack, since it also tells for how long the flow has been
	 * silent. */
	record->stamp.expires = state == SLOTLB_OPEN ?
					expiry :
					record->now + get_stamp_timeout(job, class, state) + 1;
	if (state != SLOTLB_CLOSED)
		return record->stamp.expires;
	record->value_type = SLOTLB_VALUE_EXPIRY;
	record->value = expiry;
	return expiry;
}

/* The move has to outlast every record that names another backend than the owner. */
static __always_inline void extend_move(struct move_context context, const enum slotlb_class class,
					__u32 backend, __u32 expiry)
{
	if (backend != context.move->owner)
		slotlb_raise_tick(&context.move->ends[class], expiry);
}

static __always_inline void refresh_record(struct job job, struct move_context context,
					   const enum slotlb_class class,
					   struct record_copy *record)
{
	enum slotlb_state old_state = slotlb_get_state(record->stamp.key);
	enum slotlb_state state =
		class == SLOTLB_CLASS_TCP ? next_state(old_state, job.packet) : SLOTLB_OPEN;

	if (is_related_packet(job.packet) ||
	    likely(state == old_state &&
		   record->stamp.expires > context.now + get_stamp_timeout(job, class, state)))
		return;
	extend_move(context, class, record->backend, set_record_state(job, class, record, state));
	record_renew(record);
}

/* Records the backend that was selected. Returns false if there is no cell for the record. */
static __always_inline bool create_record(struct job job, struct move_context context,
					  const enum slotlb_class class, struct record_copy *record,
					  enum slotlb_state state)
{
	enum record_priority priority = PRIORITY_REQUIRED;
	bool has_cell = record->stamp.whole;
	__u32 expiry;

	record->backend = job.choice->backend;
	record->generation = backend_of(job, record->backend)->generation[class];
	record->value_type = SLOTLB_VALUE_SEQUENCE;
	record->value = state == SLOTLB_HALF_OPEN ? job.packet->sequence : 0;
	if (record->backend == get_base(job, context, class) && state != SLOTLB_HALF_OPEN) {
		priority = class == SLOTLB_CLASS_TCP ? PRIORITY_TCP_BASE : PRIORITY_BASE;
		record->value_type = SLOTLB_VALUE_SLOT_HASH;
		record->value = slotlb_hash(job.table, &job.packet->flow) >> 32;
	}
	expiry = set_record_state(job, class, record, state);
	if (!(has_cell && record_replace(record)) && !record_insert(record, priority))
		return false;
	extend_move(context, class, record->backend, expiry);
	return true;
}

static __always_inline void report_pause(struct job job, struct move_context context,
					 enum slotlb_outcome event)
{
	__u32 until = context.now + SLOTLB_PAUSE_REPORT;

	count(event);
	slotlb_raise_tick(&context.move->paused_until, until);
	slotlb_raise_tick(&SLOTLB_WRAPPED(device.listings, job.table->service).paused_until, until);
}

/* A flow on the base that has no record needs the base to stay until the flow is seen again. */
static __always_inline void extend_deadline(struct job job, struct move_context context,
					    const enum slotlb_class class)
{
	slotlb_extend_deadline(context.move, class, context.now + job.table->timeouts[class] + 1);
}

/* New UDP flows and new clients go to the base until the deadline, so extending it is a pause. */
static __always_inline void handle_full_table(struct job job, struct move_context context,
					      const enum slotlb_class class)
{
	__u16 base = get_base(job, context, class);

	if (job.choice->backend != base || base == context.move->owner)
		return;
	extend_deadline(job, context, class);
	if (class == SLOTLB_CLASS_TCP)
		count(SLOTLB_EXTENDED);
	else
		report_pause(job, context, SLOTLB_PAUSED);
}

/*
 * The later packets of a connection that has no record will go to the base, so its SYN has to go
 * there too. If the base has failed, the owner becomes the base instead.
 */
static __always_inline void handle_unrecorded_syn(struct job job, struct move_context context)
{
	__u16 base = get_base(job, context, SLOTLB_CLASS_TCP), owner = context.move->owner;

	if (base != owner && !slotlb_is_usable(backend_of(job, base), context.now)) {
		context.move->bases[SLOTLB_CLASS_TCP] = owner;
		decide(job, owner, SLOTLB_BECAUSE_NEW);
		report_pause(job, context, SLOTLB_BASE_ABANDONED);
		return;
	}
	if (base != owner)
		extend_deadline(job, context, SLOTLB_CLASS_TCP);
	if (job.choice->backend != base) {
		decide(job, base, SLOTLB_BECAUSE_PAUSED);
		report_pause(job, context, SLOTLB_PAUSED);
	}
}

/* For a flow with no valid record, once its backend is selected. @record may be an invalid one. */
static __always_inline void track_new_flow(struct job job, struct move_context context,
					   const enum slotlb_class class,
					   struct record_copy *record)
{
	bool syn = class == SLOTLB_CLASS_TCP && is_syn(job.packet);
	enum slotlb_state state = syn ? SLOTLB_HALF_OPEN : next_state(SLOTLB_OPEN, job.packet);

	if (job.choice->backend == SLOTLB_NOBODY || state == SLOTLB_RESET ||
	    is_related_packet(job.packet))
		return;
	if (!slotlb_is_recording(context.move, class, context.now) &&
	    job.choice->backend == get_base(job, context, class)) {
		if (record->stamp.whole) {
			record->stamp.whole = 0;
			record_renew(record);
		}
	} else if (create_record(job, context, class, record, state)) {
		job.choice->has_record = true;
	} else if (syn) {
		handle_unrecorded_syn(job, context);
	} else {
		handle_full_table(job, context, class);
	}
}

static __always_inline void select_for_new_flow(struct job job, struct move_context context,
						const bool udp)
{
	const __u16 bases[SLOTLB_CLASS_COUNT] = {
		[SLOTLB_CLASS_UDP] = udp ? get_base(job, context, SLOTLB_CLASS_UDP) : SLOTLB_NOBODY,
		[SLOTLB_CLASS_CLIENT] = get_base(job, context, SLOTLB_CLASS_CLIENT),
	};
	__u16 owner = context.move->owner, client_backend = job.choice->client_backend;
	__u16 backend = slotlb_select_new_flow(bases, owner, client_backend, udp);

	if (client_backend != SLOTLB_NOBODY)
		decide(job, backend, SLOTLB_BECAUSE_AFFINITY);
	else
		decide(job, backend,
		       udp || backend != owner ? SLOTLB_BECAUSE_BASE : SLOTLB_BECAUSE_NEW);
}

static __always_inline void follow_record(struct job job, struct move_context context,
					  const enum slotlb_class class, struct record_copy *record)
{
	decide(job, record->backend, SLOTLB_BECAUSE_RECORD);
	job.choice->has_record = true;
	refresh_record(job, context, class, record);
}

/* A handshake with a backend that has failed since is better started again on another. */
static __always_inline bool is_syn_of_record(struct job job, struct move_context context,
					     const struct record_copy *record)
{
	return record->value_type == SLOTLB_VALUE_SEQUENCE &&
	       record->value == job.packet->sequence &&
	       (slotlb_get_state(record->stamp.key) != SLOTLB_HALF_OPEN ||
		slotlb_is_usable(backend_of(job, record->backend), context.now));
}

static __always_inline void select_for_tcp(struct job job, struct move_context context)
{
	struct record_copy record;
	__u16 base;

	if (read_valid_record(job, context, SLOTLB_CLASS_TCP, &record) &&
	    (!is_syn(job.packet) || is_syn_of_record(job, context, &record))) {
		follow_record(job, context, SLOTLB_CLASS_TCP, &record);
		return;
	}
	base = get_base(job, context, SLOTLB_CLASS_TCP);
	if (!is_syn(job.packet) ||
	    (job.choice->is_retransmission && slotlb_is_usable(backend_of(job, base), context.now)))
		decide(job, base, SLOTLB_BECAUSE_BASE);
	else
		select_for_new_flow(job, context, false);
	track_new_flow(job, context, SLOTLB_CLASS_TCP, &record);
}

static __always_inline void select_for_udp(struct job job, struct move_context context)
{
	struct record_copy record;

	if (!job.table->timeouts[SLOTLB_CLASS_UDP]) {
		select_for_new_flow(job, context, true);
	} else if (read_valid_record(job, context, SLOTLB_CLASS_UDP, &record)) {
		follow_record(job, context, SLOTLB_CLASS_UDP, &record);
	} else {
		select_for_new_flow(job, context, true);
		track_new_flow(job, context, SLOTLB_CLASS_UDP, &record);
	}
}

/* Sets @client_backend from the client's record, and renews the record. */
static __always_inline void read_affinity(struct job job, struct move_context context)
{
	struct record_copy record;

	if (!read_valid_record(job, context, SLOTLB_CLASS_CLIENT, &record))
		return;
	job.choice->client_backend = record.backend;
	refresh_record(job, context, SLOTLB_CLASS_CLIENT, &record);
}

/*
 * Clients on the owner get a record too. Otherwise an old connection that ends its silence would
 * draw the client's next flows away from the backend of its present ones.
 */
static __always_inline void create_affinity(struct job job, struct move_context context)
{
	struct record_copy record;

	if (is_related_packet(job.packet) || job.packet->tcp_control & TCP_RST ||
	    !slotlb_is_usable(backend_of(job, job.choice->backend), context.now) ||
	    read_valid_record(job, context, SLOTLB_CLASS_CLIENT, &record))
		return;
	if (!create_record(job, context, SLOTLB_CLASS_CLIENT, &record, SLOTLB_OPEN))
		handle_full_table(job, context, SLOTLB_CLASS_CLIENT);
}

/*
 * Each step is a global function for each table width. The verifier then adds up their paths
 * instead of multiplying them, and only one record at a time is on the stack.
 */
#define DEFINE_STEP_FOR(step, width, is_wide)                                           \
	GLOBAL int step##_##width(struct slotlb_##width *table, struct workspace *work, \
				  struct slotlb_move *move, __u32 now)                  \
	{                                                                               \
		if (table && work && move)                                              \
			step(job_in(NULL, &table->head, work, is_wide),                 \
			     (struct move_context){ move, now });                       \
		return 0;                                                               \
	}
#define DEFINE_STEP(step) DEFINE_STEP_FOR(step, narrow, false) DEFINE_STEP_FOR(step, wide, true)
#define RUN_STEP(step, job, work, context)                                                    \
	((job).wide ? step##_wide((void *)(job).table, work, (context).move, (context).now) : \
		      step##_narrow((void *)(job).table, work, (context).move, (context).now))

/* The other backends that may hold the connection, and then the first again, which keeps it. */
static __always_inline void list_hops(struct job job, struct move_context context)
{
	struct choice *choice = job.choice;
	__u8 via = SLOTLB_AT(job.table, job.wide, hops, choice->backend)->via;

	/* The count stays in memory, where the verifier does not follow each of its values. */
	for (int i = 0; i < SLOTLB_CANDIDATES && choice->hop_count < SLOTLB_GUE_MAX_HOPS - 1; i++) {
		__u32 id = context.move->candidates[i];

		if (id == SLOTLB_NOBODY)
			break;
		if (id != choice->backend && SLOTLB_AT(job.table, job.wide, hops, id)->via == via &&
		    context.now < backend_of(job, id)->gone_at[0])
			SLOTLB_WRAPPED(choice->hops, choice->hop_count++) = id;
	}
	if (choice->hop_count)
		SLOTLB_WRAPPED(choice->hops, choice->hop_count++) = choice->backend;
}

DEFINE_STEP(read_affinity)
DEFINE_STEP(select_for_tcp)
DEFINE_STEP(select_for_udp)
DEFINE_STEP(create_affinity)
DEFINE_STEP(list_hops)

static __always_inline bool is_tracked(struct job job, struct move_context context)
{
	__be32 ports = job.packet->flow.ports;
	__u16 port;

	/* Or clang extracts the port early, also for the packets in settled slots. */
	barrier_var(ports);
	port = bpf_ntohl(ports);
	if (is_udp(job.packet))
		return slotlb_is_tracked(job.table, context.move, SLOTLB_CLASS_UDP, port,
					 context.now);
	return slotlb_is_tracked(job.table, context.move, SLOTLB_CLASS_TCP, port, context.now);
}

static __always_inline void select_tracked(struct job job, struct workspace *work,
					   struct move_context context)
{
	bool has_affinity = job.table->timeouts[SLOTLB_CLASS_CLIENT];

	if (has_affinity)
		RUN_STEP(read_affinity, job, work, context);
	if (is_udp(job.packet)) {
		RUN_STEP(select_for_udp, job, work, context);
	} else {
		job.choice->is_retransmission = is_syn(job.packet) && is_syn_remembered(job);
		RUN_STEP(select_for_tcp, job, work, context);
	}
	if (has_affinity && job.choice->client_backend == SLOTLB_NOBODY)
		RUN_STEP(create_affinity, job, work, context);
}

/* @value is the slot's. Returns false only if the table's detail is missing. */
static __always_inline bool select_in_moved_slot(struct job job, struct workspace *work,
						 __u32 value)
{
	struct move_context context = { lookup_move(job.table, job.wide, job.choice->slot, value),
					clock_now() };
	bool has_candidates;

	if (unlikely(!context.move))
		return false;
	has_candidates = context.move->candidates[0] != SLOTLB_NOBODY;
	decide(job, context.move->owner, SLOTLB_BECAUSE_SETTLED);
	if (is_tracked(job, context)) {
		select_tracked(job, work, context);
	} else if (!has_candidates && context.now >= slotlb_get_end(context.move)) {
		/* This changes no verdict, only the cost of the next packet. */
		slotlb_set_slot(job.table, job.wide, job.choice->slot, context.move->owner);
	}
	if (has_candidates && !is_udp(job.packet))
		RUN_STEP(list_hops, job, work, context);
	return true;
}

/* Selects by a record of @class, if the flow is open and the record needs no renewing. */
static __always_inline bool select_by_fresh_record(struct job job, enum slotlb_class class,
						   __u32 now)
{
	struct slotlb_lookup lookup;
	struct slotlb_block *block;
	struct slotlb_cell cell;

	slotlb_lookup_init(&lookup, job.table, &job.packet->flow, class, device.record_secret);
	block = lookup_block(&lookup, 0);
	if (!block ||
	    !slotlb_block_find(block, &lookup, now + job.table->timeouts[class], true, &cell))
		return false;
	decide(job, slotlb_get_backend_id(cell.record), SLOTLB_BECAUSE_RECORD);
	return slotlb_record_holds(cell.record->generation, backend_of(job, job.choice->backend),
				   class, now);
}

/*
 * The fast path, for the packets that change nothing. Most are of an open flow that has a record,
 * which is right whatever has become of the move, so they need not look at that. The exception is
 * UDP beside TCP, whose part of the move ends hours earlier. Returns false for any other packet,
 * and for TCP under gue, which needs the hop list.
 */
static __always_inline bool select_without_update(struct job job, __u32 value)
{
	enum slotlb_class class = is_udp(job.packet) ? SLOTLB_CLASS_UDP : SLOTLB_CLASS_TCP;
	const struct slotlb_table *table = job.table;
	struct move_context context;

	if (job.packet->tcp_control & (TCP_FIN | TCP_SYN | TCP_RST) ||
	    (table->gue_port && class == SLOTLB_CLASS_TCP))
		return false;
	context.now = clock_now();
	if (unlikely(class == SLOTLB_CLASS_UDP && table->timeouts[SLOTLB_CLASS_TCP])) {
		context.move = lookup_move(table, job.wide, job.choice->slot, value);
		if (context.move && !is_tracked(job, context)) {
			decide(job, context.move->owner, SLOTLB_BECAUSE_SETTLED);
			return true;
		}
	}
	if (unlikely(table->timeouts[SLOTLB_CLASS_CLIENT]) &&
	    !select_by_fresh_record(job, SLOTLB_CLASS_CLIENT, context.now))
		return false;
	return select_by_fresh_record(job, class, context.now);
}

#endif
