// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "cli/live.h"

struct listing {
	const struct call *call;
	struct live *lives; /* by service number; closed for those that are not wanted */
	struct slotlb_ip backend;
	const char *backend_name; /* as it was given, or NULL */
	uint32_t now;
	size_t count;
};

static bool is_wanted(const struct listing *listing, const struct backend_note *note)
{
	return !listing->backend_name || !strcmp(note->name, listing->backend_name) ||
	       !ip_compare(&note->address, &listing->backend);
}

static int keep_open(struct live *live, void *context)
{
	struct listing *listing = context;
	bool known = !listing->backend_name;

	for (uint32_t id = 1; id < live->notes->id_count; id++)
		known |= live->backends[id].role && is_wanted(listing, &live->backends[id]);
	if (!known)
		return fail("service '%s' has no backend '%s'", live->notes->name,
			    listing->backend_name);
	if (live->notes->has_moves) {
		listing->lives[live->table->service] = *live;
		*live = (struct live){};
	}
	return 0;
}

static void print_record(const struct record *record, void *context)
{
	struct listing *listing = context;
	const struct live *live = &listing->lives[record_service(record)];
	int64_t left = ticks_left_ms(record_get_expiry(record), listing->now);
	uint16_t id = slotlb_get_backend_id(&record->body);
	struct address_text backend, destination;
	struct slotlb_flow flow;

	if (!live->table || !record_holds(live, record, listing->now) ||
	    !is_wanted(listing, &live->backends[id]) || !record_flow(live, record, &flow))
		return;
	backend = backend_label(live, id);
	destination = flow.protocol ? destination_text(&flow) : (struct address_text){ "*" };
	if (listing->call->json)
		json_list_add(&listing->count,
			      json_pack("{ss ss ss ss ss sI}", "service", live->notes->name,
					"client", client_text(&flow).s, "listen", destination.s,
					"backend", backend.s, "state", record_state_name(record),
					"expires_in_ms", (json_int_t)left));
	else
		printf("%s\t%s\t%s\t%s\t%s\t%jd\n", live->notes->name, client_text(&flow).s,
		       destination.s, backend.s, record_state_name(record),
		       (intmax_t)DIV_ROUND_UP(left, 1000));
}

static int run_flows(const struct call *call)
{
	AUTOFREE struct live *lives = xcalloc(SLOTLB_SERVICES, sizeof(*lives));
	struct listing listing = { call, lives,
				   .backend_name = call->arg_count > 1 ? call->args[1] : NULL,
				   .now = ticks_now() };
	AUTO_DIRECTOR struct director *director = NULL;
	int result;

	if (listing.backend_name && ip_parse(listing.backend_name, &listing.backend))
		listing.backend = (struct slotlb_ip){};
	director = cli_director(call);
	if (!director)
		return -1;
	result =
		for_each_live(director, call->arg_count ? call->args[0] : NULL, keep_open, &listing) ?:
			records_walk(director, listing.now, print_record, &listing);
	if (!result && call->json)
		json_list_end(listing.count);
	for (int number = 0; number < SLOTLB_SERVICES; number++)
		live_close(&lives[number]);
	return result;
}

COMMAND(flows, .name = "flows", .arguments = "[SERVICE [BACKEND]]",
	.summary = "List the flow records of moving slots",
	.details =
		"Prints SERVICE, CLIENT, LISTEN, BACKEND, STATE and the seconds to expiry, with tabs.\n"
		"Flows in settled slots have no record.",
	.group = GROUP_INSPECT, .order = 4, .max_args = 2, .run = run_flows);
