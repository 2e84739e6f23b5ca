// SPDX-License-Identifier: LGPL-2.1
#include "state/undecodable.h"

#include "state/snapshot.h"

struct listener_list {
	struct listener *items;
	size_t count;
};

static int append_listener(void *context, const char *text)
{
	struct listener_list *list = context;
	struct listener listener;

	if (!listener_parse(text, &listener))
		*APPEND(list->items, list->count) = listener;
	return 0;
}

/* Never fails, so that an @item of an unknown type does not hide the items after it. */
static int append_listen_item(void *list, const json_t *item)
{
	return json_is_string(item) ? value_each_word(item, append_listener, list) : 0;
}

struct listener *state_copy_listeners(struct state *state, size_t index, size_t *count)
{
	const struct service *service = state_settings(state, index);
	json_auto_t *mapping = service ? NULL : entry_load_json(state->entries[index], false);
	struct listener_list list = {};

	if (service) {
		*count = service->listener_count;
		return xmemdup(service->listeners, *count * sizeof(*service->listeners));
	}
	(void)value_each(json_object_get(mapping, "listen"), append_listen_item, &list);
	*count = list.count;
	return list.items;
}

bool state_can_listen(struct state *state, size_t index)
{
	const struct service *service = state_settings(state, index);
	json_auto_t *mapping = service ? NULL : entry_load_json(state->entries[index], false);

	if (service)
		return service->listener_count;
	return !mapping || json_object_get(mapping, "listen");
}

bool state_can_have_backend(const struct state *state, size_t index,
			    const struct slotlb_ip *address)
{
	json_auto_t *mapping = entry_load_json(state->entries[index], true);
	const json_t *backends = json_object_get(mapping, "backends"), *item;
	size_t i;

	json_array_foreach(backends, i, item) {
		const char *text = json_string_value(json_object_get(item, "address") ?: item);
		struct endpoint endpoint;

		if (!text || endpoint_parse(text, &endpoint) ||
		    !ip_compare(&endpoint.address, address))
			return true;
	}
	return !mapping || (backends && !json_is_array(backends));
}

bool state_warn_if_undecodable(struct state *state, size_t index)
{
	if (state_service(state, index))
		return false;
	report("warning: skipping service '%s': %s", state_name(state, index), failure());
	return true;
}
