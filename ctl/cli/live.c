// SPDX-License-Identifier: GPL-2.0
#include "cli/live.h"

#include <errno.h>
#include "cli/source.h"
#include "controller/preview.h"
#include "kernel/bpf_loader.h"
#include "state/undecodable.h"

struct director *cli_director(const struct call *call)
{
	char device[IF_NAMESIZE];

	loader_set_verbose(call->verbose);
	return cli_device(call, device) ? NULL : director_open(device);
}

bool cli_previews(const struct call *call)
{
	char device[IF_NAMESIZE];

	return call->file ||
	       (call->store && cli_device(call, device) && (errno == ENODEV || errno == EPERM));
}

int for_each_live(const struct director *director, const char *name,
		  int (*visit)(struct live *live, void *context), void *context)
{
	AUTOFREE uint32_t *numbers = NULL;
	size_t count;

	if (name) {
		AUTO_LIVE struct live live = {};

		return live_open_named(&live, director, name) ?: visit(&live, context);
	}
	numbers = live_numbers(director, &count);
	for (size_t i = 0; i < count; i++) {
		AUTO_LIVE struct live live = {};

		/* One that is being added or removed just now has no table. */
		if (live_open(&live, director, numbers[i]) ? errno != ENOENT :
							     visit(&live, context))
			return -1;
	}
	return 0;
}

static int visit_preview(const struct service *service,
			 int (*visit)(struct live *live, void *context), void *context)
{
	AUTO_LIVE struct live live = {};

	return preview(&live, service) || visit(&live, context) ? -1 : 0;
}

int for_each_preview(struct state *state, const char *name,
		     int (*visit)(struct live *live, void *context), void *context)
{
	const struct service *service;

	if (name) {
		service = state_lookup(state, name);
		if (!service)
			return -1;
		return service->listener_count ? visit_preview(service, visit, context) :
						 fail(NOT_LISTENING, name);
	}
	for (size_t i = 0; i < state_count(state); i++) {
		service = state_warn_if_undecodable(state, i) ? NULL : state_service(state, i);
		if (service && service->listener_count && visit_preview(service, visit, context))
			return -1;
	}
	return 0;
}

struct address_text backend_label(const struct live *live, uint32_t id)
{
	if (id == SLOTLB_NOBODY || id >= live->notes->id_count)
		return (struct address_text){ "-" };
	return ip_text(&live->backends[id].address);
}

struct address_text client_text(const struct slotlb_flow *flow)
{
	return endpoint_text(&(struct endpoint){ flow->client, from_be16(flow->client_port) });
}

struct address_text destination_text(const struct slotlb_flow *flow)
{
	struct listener listener = { flow->service, from_be16(flow->service_port), flow->protocol };

	if (flow->protocol == IPPROTO_TCP || flow->protocol == IPPROTO_UDP)
		return listener_text(&listener);
	return ip_text(&flow->service);
}

const char *record_state_name(const struct record *record)
{
	static const char *const names[] = {
		[SLOTLB_OPEN] = "open",
		[SLOTLB_HALF_OPEN] = "half-open",
		[SLOTLB_CLOSED] = "closed",
		[SLOTLB_RESET] = "reset",
	};

	if (slotlb_get_class(record->stamp.key) == SLOTLB_CLASS_CLIENT)
		return "affinity";
	return names[slotlb_get_state(record->stamp.key)];
}

struct unit_text countdown_text(uint32_t tick, uint32_t now)
{
	return duration_text(roundup(ticks_left_ms(tick, now), 1000));
}

void json_list_add(size_t *count, json_t *element)
{
	fputs((*count)++ ? ",\n" : "[\n", stdout);
	json_dumpf(element, stdout, 0);
	json_decref(element);
}

void json_list_end(size_t count)
{
	puts(count ? "\n]" : "[]");
}
