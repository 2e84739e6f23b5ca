// SPDX-License-Identifier: LGPL-2.1
#include "state/codec.h"

#include <pthread.h>
#include "state/history.h"
#include "state/leavers.h"

enum { MAX_TABLES = 8 };

static json_t *format_name(const void *target)
{
	return json_string(((const struct service *)target)->name);
}

/* These are read below, in an order that a table cannot give. */
static const struct setting frame[] = {
	{ "name", .parse = setting_skip, .format = format_name },
	{ "backends", .parse = setting_skip },
	{ "leavers", .parse = setting_skip, .stored_only = true },
	{ "history", .parse = setting_skip, .stored_only = true },
	{},
};

static const struct setting *for_services[MAX_TABLES] = { frame }, *for_backends[MAX_TABLES];
static pthread_once_t gathered = PTHREAD_ONCE_INIT;

static void gather(void)
{
	size_t services = 1, backends = 0;

	for (const struct service_part *const *part = service_parts; *part; part++) {
		if ((*part)->settings)
			for_services[services++] = (*part)->settings;
		if ((*part)->backend_settings)
			for_backends[backends++] = (*part)->backend_settings;
	}
}

const struct setting *const *service_tables(void)
{
	pthread_once(&gathered, gather);
	return for_services;
}

const struct setting *const *backend_tables(void)
{
	pthread_once(&gathered, gather);
	return for_backends;
}

int backend_decode(const struct service *service, const json_t *item, struct backend *backend,
		   enum form form)
{
	bool mapping = json_is_object(item);
	const json_t *address = mapping ? json_object_get(item, "address") : item;
	const char *text;

	backend->weight = 1;
	if (mapping && settings_parse(backend_tables(), backend, item, form))
		return -1;
	if (value_is_absent(address))
		return fail("a backend needs an 'address'");
	text = value_text(address);
	return !text || backend_parse_address(service, text, backend) ? value_blame(address) : 0;
}

json_t *backend_encode(const struct backend *backend, enum form form)
{
	return settings_format(backend_tables(), backend, form);
}

static int decode_backends(struct service *service, const json_t *list, enum form form)
{
	const json_t *item;
	size_t i;

	if (value_is_absent(list))
		return 0;
	if (!json_is_array(list))
		return fail("'backends' must be a list, with '- ' before each");
	if (json_array_size(list) > MAX_BACKENDS)
		return fail("%zu backends are over the limit of %d", json_array_size(list),
			    MAX_BACKENDS);
	json_array_foreach(list, i, item)
		if (backend_decode(service, item, APPEND(service->backends, service->backend_count),
				   form))
			return value_blame(item);
	return 0;
}

static int decode_name(struct service *service, const json_t *name)
{
	const char *text;

	if (value_is_absent(name))
		return fail("a service needs a 'name'");
	text = value_text(name);
	if (!text || service_check_name(text))
		return value_blame(name);
	snprintf(service->name, sizeof(service->name), "%s", text);
	return 0;
}

static int decode_settings(struct service *service, const json_t *mapping, enum form form)
{
	if (settings_parse(service_tables(), service, mapping, form))
		return -1;
	for (const struct service_part *const *part = service_parts; *part; part++)
		if ((*part)->complete && (*part)->complete(service))
			return -1;
	if (!service->slots)
		service->slots = service->default_slots;
	return 0;
}

static int decode(struct service *service, const json_t *mapping, enum form form)
{
	const json_t *backends = json_object_get(mapping, "backends");
	const json_t *name = json_object_get(mapping, "name");
	size_t culprit = SIZE_MAX;

	/* Without a name, a key that is misspelt is the likelier fault, so look for that first. */
	if (name && decode_name(service, name))
		return -1;
	if (decode_settings(service, mapping, form) || (!name && decode_name(service, name)))
		return -1;
	if (decode_backends(service, backends, form))
		return value_blame(backends);
	if (form == FORM_STORED)
		return leavers_decode(service, mapping) ? -1 : history_decode(service, mapping);
	if (service_validate(service, &culprit))
		return value_blame(json_array_get(backends, culprit));
	return 0;
}

struct service *service_decode(const json_t *mapping, enum form form)
{
	struct service *service = service_new();

	if (!decode(service, mapping, form))
		return service;
	value_blame(mapping);
	if (*service->name)
		(void)fail_within("service '%s'", service->name);
	service_free(service);
	return NULL;
}

json_t *service_encode(const struct service *service, enum form form)
{
	json_t *mapping = settings_format(service_tables(), service, form);
	json_auto_t *backends = json_array();

	for (size_t i = 0; i < service->backend_count; i++) {
		json_auto_t *item = backend_encode(&service->backends[i], form);
		bool bare = form == FORM_STORED && json_object_size(item) == 1;

		json_array_append(backends, bare ? json_object_get(item, "address") : item);
	}
	if (service->backend_count)
		json_object_set(mapping, "backends", backends);
	if (form == FORM_STORED) {
		leavers_encode(service, mapping);
		history_encode(service, mapping);
	}
	return mapping;
}
