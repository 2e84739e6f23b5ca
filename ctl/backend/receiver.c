// SPDX-License-Identifier: GPL-2.0
/* The need for the module to accept a setup's peers and its gue addresses. */
#include "backend/need.h"
#include "gue.h"

static struct module_state wanted_state(const struct setup *setup)
{
	struct module_state state = { .port = setup->gue_port ?: SLOTLB_GUE_PORT };

	for (size_t i = 0; i < setup->peers.count; i++)
		*APPEND(state.peers.items, state.peers.count) = setup->peers.items[i];
	for (size_t i = 0; i < setup->address_count; i++) {
		const struct slotlb_ip *ip = &setup->addresses[i].ip;

		if (setup->addresses[i].forward == FORWARD_GUE)
			*APPEND(state.services.items, state.services.count) =
				(struct prefix){ *ip, 8 * ip_size(ip) };
	}
	return state;
}

static bool covers(const struct prefixes *prefixes, const struct prefix *inner)
{
	for (size_t i = 0; i < prefixes->count; i++)
		if (prefixes->items[i].length <= inner->length &&
		    prefix_contains(&prefixes->items[i], &inner->address))
			return true;
	return false;
}

static int check_covered(const struct prefixes *live, const struct prefixes *wanted,
			 const char *direction)
{
	for (size_t i = 0; i < wanted->count; i++)
		if (!covers(live, &wanted->items[i]))
			return fail("the module drops packets %s %s", direction,
				    prefix_text(&wanted->items[i]).s);
	return 0;
}

static struct need_text module_command(UNUSED const struct need *need)
{
	return need_text("slotctl backend setup --forward gue --peer PREFIX ADDRESS");
}

static int module_check(UNUSED struct host *host, const struct need *need)
{
	CLEANUP(module_state_free) struct module_state wanted = wanted_state(need->setup);
	CLEANUP(module_state_free) struct module_state live = {};

	if (module_get(&live))
		return -1;
	if (!live.port)
		return fail("the slotlb module is not loaded, or not configured");
	if (live.port != wanted.port)
		return fail("the module listens on port %u, not %u", live.port, wanted.port);
	return check_covered(&live.peers, &wanted.peers, "from") ?:
		       check_covered(&live.services, &wanted.services, "for");
}

static int module_meet(UNUSED struct host *host, const struct need *need, UNUSED int *before)
{
	CLEANUP(module_state_free) struct module_state wanted = wanted_state(need->setup);

	return module_set(&wanted);
}

static int module_undo(UNUSED struct host *host, UNUSED const struct need *need, UNUSED int before)
{
	return module_clear();
}

const struct need_type need_module = {
	.command = module_command,
	.check = module_check,
	.meet = module_meet,
	.undo = module_undo,
	.always = true,
};
