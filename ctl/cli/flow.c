// SPDX-License-Identifier: GPL-2.0
#include "cli/flow.h"

#include <inttypes.h>
#include <stdlib.h>
#include "cli/keys.h"
#include "cli/live.h"
#include "controller/preview.h"

struct source {
	const struct call *call;
	struct director *director; /* NULL for a preview */
	struct live live;
	struct address_text *labels; /* by id */
	size_t rows;
};

struct answer {
	struct slotlb_flow flow;
	uint64_t hash;
	uint32_t slot, now;
	struct slot_view view;
	enum slotlb_class class; /* whose base applies to the flow */
	struct record record;
	uint16_t backend;
	enum slotlb_reason reason;
};

static void source_close(struct source *source)
{
	live_close(&source->live);
	director_close(source->director);
	free(source->labels);
}

static int source_open(struct source *source, const struct call *call,
		       const struct service *service)
{
	struct live *live = &source->live;

	source->call = call;
	source->director = service ? NULL : cli_director(call);
	if (service ? preview(live, service) :
		      !source->director || live_open_named(live, source->director, call->args[0]))
		return -1;
	source->labels = xcalloc(live->notes->id_count, sizeof(*source->labels));
	for (uint32_t id = 0; id < live->notes->id_count; id++)
		source->labels[id] = backend_label(live, id);
	return 0;
}

static const char *label_or_null(const struct source *source, uint16_t id)
{
	return id == SLOTLB_NOBODY ? NULL : source->labels[id].s;
}

/* Of a slot's subslots, the first that is moving. */
static struct slot_view view_slot(const struct live *live, uint32_t slot, uint32_t now)
{
	struct slot_view view = {};

	for (uint32_t part = 0; part < live->notes->subslots && !view.move; part++)
		view = live_slot(live, slot * live->notes->subslots + part, now);
	return view;
}

int flow_table(const struct call *call, const struct service *service)
{
	CLEANUP(source_close) struct source source = {};
	uint32_t now = ticks_now();
	enum slotlb_class class;

	if (source_open(&source, call, service))
		return -1;
	class = source.live.notes->tcp ? SLOTLB_CLASS_TCP : SLOTLB_CLASS_UDP;
	for (uint32_t slot = 0; slot < live_get_slot_count(&source.live); slot++) {
		struct slot_view view = view_slot(&source.live, slot, now);

		if (call->json)
			json_list_add(&source.rows,
				      json_pack("{si ss? ss*}", "slot", slot, "owner",
						label_or_null(&source, view.owner), "base",
						view.move ?
							label_or_null(&source, view.bases[class]) :
							NULL));
		else
			printf("%u\t%s\n", slot, source.labels[view.owner].s);
	}
	if (call->json)
		json_list_end(source.rows);
	return 0;
}

static bool listener_takes(const struct listener *listener, const struct listener *destination)
{
	return !ip_compare(&listener->address, &destination->address) &&
	       listener->protocol == destination->protocol &&
	       (!listener->port || listener->port == destination->port);
}

/* The listener that @text names, or else the first of the client's family. */
static int parse_destination(const struct source *source, const char *text, bool ipv4,
			     struct listener *destination)
{
	if (text && listener_parse(text, destination))
		return -1;
	for (size_t i = 0; i < source->live.notes->listener_count; i++) {
		const struct listener *listener = &source->live.listeners[i];

		if (ip_is_v4(&listener->address) != ipv4)
			continue;
		if (!text)
			*destination = *listener;
		if (listener_takes(listener, destination))
			return 0;
	}
	if (text)
		return fail("the service does not listen on '%s' for an IPv%d client", text,
			    ipv4 ? 4 : 6);
	return fail("the service has no IPv%d address", ipv4 ? 4 : 6);
}

/* CLIENT:PORT[,ADDRESS:PORT/PROTOCOL] */
static int parse_flow(const struct source *source, char *text, struct slotlb_flow *flow)
{
	struct listener destination;
	struct endpoint client;

	if (endpoint_parse(strsep(&text, ","), &client) ||
	    parse_destination(source, text, ip_is_v4(&client.address), &destination))
		return -1;
	if (source->live.table->key == SLOTLB_KEY_FLOW && !client.port)
		return fail("the client needs a port");
	if (source->live.table->key == SLOTLB_KEY_FLOW && !destination.port)
		return fail(
			"the service listens on all ports, so write CLIENT:PORT,ADDRESS:PORT/PROTOCOL");
	*flow = (struct slotlb_flow){
		.client = client.address,
		.service = destination.address,
		.client_port = to_be16(client.port),
		.service_port = to_be16(destination.port),
		.protocol = destination.protocol,
		.ipv6 = !ip_is_v4(&client.address),
	};
	return 0;
}

/* Returns 1 if the flow has a valid record of @class, which then decides; 0 if not; or fails. */
static int follow_record(struct source *source, struct answer *answer, enum slotlb_class class)
{
	int found = records_find(&source->live, &answer->flow, class, answer->now, &answer->record);

	if (found <= 0 || !record_holds(&source->live, &answer->record, answer->now))
		return MIN(found, 0);
	answer->backend = slotlb_get_backend_id(&answer->record.body);
	answer->reason =
		class == SLOTLB_CLASS_CLIENT ? SLOTLB_BECAUSE_AFFINITY : SLOTLB_BECAUSE_RECORD;
	return 1;
}

/* A client that is given without a port stands for its next connection. */
static int select_backend_in_move(struct source *source, struct answer *answer)
{
	bool has_affinity = source->live.table->timeouts[SLOTLB_CLASS_CLIENT];
	const struct slot_view *view = &answer->view;
	bool udp = answer->class == SLOTLB_CLASS_UDP;
	int found;

	answer->backend = view->bases[answer->class];
	answer->reason = SLOTLB_BECAUSE_BASE;
	found = follow_record(source, answer, answer->class);
	if (found || !has_affinity || (!udp && answer->flow.client_port))
		return MIN(found, 0);
	answer->backend = slotlb_select_new_flow(view->bases, view->owner, SLOTLB_NOBODY, udp);
	if (!udp || answer->backend != view->bases[SLOTLB_CLASS_UDP])
		answer->class = SLOTLB_CLASS_CLIENT;
	return follow_record(source, answer, SLOTLB_CLASS_CLIENT) < 0 ? -1 : 0;
}

/* Where the flow's next packet would go, unless that is the SYN of a new connection. */
static int decide(struct source *source, struct answer *answer)
{
	const struct slotlb_table *table = source->live.table;
	bool udp = answer->flow.protocol == IPPROTO_UDP;
	uint32_t index;

	/* The clock is a system call for each key, and only moves depend on it. */
	answer->now = table->move_count ? ticks_now() : 0;
	answer->hash = slotlb_hash(table, &answer->flow);
	index = slotlb_scale(answer->hash, table->slot_count);
	answer->slot = index / source->live.notes->subslots;
	answer->view = live_slot(&source->live, index, answer->now);
	answer->class = udp ? SLOTLB_CLASS_UDP : SLOTLB_CLASS_TCP;
	answer->backend = answer->view.owner;
	answer->reason = SLOTLB_BECAUSE_SETTLED;
	if (answer->view.move &&
	    !slotlb_is_tracked(table, answer->view.move, answer->class,
			       from_be16(answer->flow.service_port), answer->now)) {
		answer->view.move = NULL;
		answer->view.bases[answer->class] = answer->backend;
	}
	return answer->view.move ? select_backend_in_move(source, answer) : 0;
}

static bool has_record(const struct answer *answer)
{
	return answer->reason == SLOTLB_BECAUSE_RECORD || answer->reason == SLOTLB_BECAUSE_AFFINITY;
}

static void explain(const struct source *source, const struct answer *answer)
{
	const struct slot_view *view = &answer->view;

	printf("  flow    %s to %s\n", client_text(&answer->flow).s,
	       destination_text(&answer->flow).s);
	printf("  hash    %016" PRIx64 "\n", answer->hash);
	printf("  slot    %u of %u, %s\n", answer->slot, live_get_slot_count(&source->live),
	       view->paused ? "paused" :
	       view->move   ? "moving" :
			      "settled");
	printf("  owner   %s%s\n", source->labels[view->owner].s,
	       view->move ? ", which gets new TCP connections" : "");
	printf("  base    %s", source->labels[view->bases[answer->class]].s);
	if (view->move && view->bases[answer->class] != view->owner)
		printf(", for another %s",
		       countdown_text(view->move->deadlines[answer->class], answer->now).s);
	if (has_record(answer))
		printf("\n  record  %s, %s, expires in %s\n", source->labels[answer->backend].s,
		       record_state_name(&answer->record),
		       countdown_text(record_get_expiry(&answer->record), answer->now).s);
	else
		puts("\n  record  none");
	printf("  reason  %s\n", reason_labels[answer->reason].text);
}

static json_t *explanation_json(const struct source *source, const struct answer *answer)
{
	AUTOFREE char *hash = xasprintf("%016" PRIx64, answer->hash);
	json_t *record = NULL;

	if (has_record(answer))
		record = json_pack(
			"{ss ss sI}", "backend", source->labels[answer->backend].s, "state",
			record_state_name(&answer->record), "expires_in_ms",
			(json_int_t)ticks_left_ms(record_get_expiry(&answer->record), answer->now));
	return json_pack("{ss ss sb ss? ss? so? ss}", "listen", destination_text(&answer->flow).s,
			 "hash", hash, "moving", answer->view.move != NULL, "owner",
			 label_or_null(source, answer->view.owner), "base",
			 label_or_null(source, answer->view.bases[answer->class]), "record", record,
			 "reason", reason_labels[answer->reason].name);
}

static int locate_one(void *context, const char *key, size_t size)
{
	struct source *source = context;
	bool explaining = cli_flag(source->call, "explain");
	char text[2 * sizeof(struct address_text)];
	struct answer answer;
	json_t *row;

	if (!size)
		return 0;
	if (size >= sizeof(text) || memchr(key, '\0', size))
		return fail("'%.64s' is not a client's ADDRESS:PORT", key);
	*(char *)mempcpy(text, key, size) = '\0';
	if (parse_flow(source, text, &answer.flow))
		return fail_within("key '%.*s'", (int)size, key);
	if (decide(source, &answer))
		return -1;
	if (!source->call->json) {
		printf("%.*s\t%u\t%s\n", (int)size, key, answer.slot,
		       source->labels[answer.backend].s);
		if (explaining)
			explain(source, &answer);
		return 0;
	}
	row = json_pack("{ss% si ss?}", "key", key, size, "slot", answer.slot, "backend",
			label_or_null(source, answer.backend));
	if (explaining)
		json_object_update_new(row, explanation_json(source, &answer));
	json_list_add(&source->rows, row);
	return 0;
}

static int flush_answers(UNUSED void *context)
{
	return fflush(stdout) ? fail("cannot write the output") : 0;
}

int flow_locate(const struct call *call, const struct service *service)
{
	CLEANUP(source_close) struct source source = {};
	struct key_reader reader = { locate_one, flush_answers, &source, false };

	if (source_open(&source, call, service))
		return -1;
	if (source.live.table->key == SLOTLB_KEY_TURN)
		return fail("under round-robin a datagram's backend does not depend on its client");
	for (int i = 1; i < call->arg_count; i++) {
		const char *key = call->args[i];

		if (strcmp(key, "-") ? locate_one(&source, key, strlen(key)) :
				       keys_read(key, &reader))
			return -1;
	}
	if (call->json)
		json_list_end(source.rows);
	return 0;
}
