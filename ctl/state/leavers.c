// SPDX-License-Identifier: LGPL-2.1
#include "state/leavers.h"

#include <stdlib.h>

void service_add_leaver(struct service *service, const struct backend *backend)
{
	struct leaver *leaver;

	if (!service->listener_count || !service->drain_ms)
		return;
	leaver = APPEND(service->leavers, service->leaver_count);
	leaver->address = backend->address;
	leaver->since_ms = wall_ms();
	memcpy(leaver->name, backend->name, sizeof(leaver->name));
}

ssize_t service_find_leaver(const struct service *service, const char *text)
{
	struct endpoint endpoint;
	bool is_address = !endpoint_parse(text, &endpoint) && !endpoint.port;

	for (size_t i = 0; *text && i < service->leaver_count; i++) {
		const struct leaver *leaver = &service->leavers[i];

		if (is_address ? !ip_compare(&leaver->address, &endpoint.address) :
				 !strcmp(leaver->name, text))
			return (ssize_t)i;
	}
	return -1;
}

void service_delete_leaver(struct service *service, size_t index)
{
	struct leaver *leaver = &service->leavers[index];

	memmove(leaver, leaver + 1, (--service->leaver_count - index) * sizeof(*leaver));
}

void leavers_take_back(struct service *service)
{
	AUTOFREE const struct backend **sorted = service_sorted_backends(service);

	for (size_t i = service->leaver_count; i-- > 0;) {
		const struct backend *key =
			&(struct backend){ .address = service->leavers[i].address };

		if (bsearch(&key, sorted, service->backend_count, sizeof(void *),
			    backend_compare_indirect))
			service_delete_leaver(service, i);
	}
}

void leavers_expire(struct service *service, int64_t now_ms)
{
	for (size_t i = service->leaver_count; i-- > 0;)
		if (service->leavers[i].since_ms <= now_ms - service->drain_ms)
			service_delete_leaver(service, i);
}

void leavers_copy(struct service *service, const struct service *from)
{
	for (size_t i = 0; i < from->leaver_count; i++)
		*APPEND(service->leavers, service->leaver_count) = from->leavers[i];
}

void leavers_encode(const struct service *service, json_t *mapping)
{
	json_auto_t *leavers = json_array();

	for (size_t i = 0; i < service->leaver_count; i++) {
		const struct leaver *leaver = &service->leavers[i];

		json_array_append_new(leavers,
				      json_pack("[Iss]", (json_int_t)leaver->since_ms,
						ip_text(&leaver->address).s, leaver->name));
	}
	if (service->leaver_count)
		json_object_set(mapping, "leavers", leavers);
}

static int decode_leaver(struct leaver *leaver, json_t *item)
{
	const char *address, *name;
	json_int_t since_ms;

	if (json_unpack(item, "[Iss!]", &since_ms, &address, &name) || since_ms < 0)
		return fail("a leaving backend is malformed");
	leaver->since_ms = since_ms;
	snprintf(leaver->name, sizeof(leaver->name), "%s", name);
	return ip_parse(address, &leaver->address);
}

int leavers_decode(struct service *service, const json_t *mapping)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(mapping, "leavers"), i, item)
		if (decode_leaver(APPEND(service->leavers, service->leaver_count), item))
			return -1;
	return 0;
}
