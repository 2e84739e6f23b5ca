// SPDX-License-Identifier: LGPL-2.1
/* A service as a whole: finding its backends, and what makes it valid. */
#include "state/service.h"

#include <stdlib.h>
#include "base/units.h"
#include "state/history.h"
#include "state/setting.h"

const struct service_part *const service_parts[] = { &core_part, &timeouts_part, &shard_part,
						     &check_part, NULL };

void backend_release(struct backend *backend)
{
	for (const struct service_part *const *part = service_parts; *part; part++)
		if ((*part)->release_backend)
			(*part)->release_backend(backend);
	free(backend->written);
}

void service_free(struct service *service)
{
	if (!service)
		return;
	for (const struct service_part *const *part = service_parts; *part; part++)
		if ((*part)->release)
			(*part)->release(service);
	for (size_t i = 0; i < service->backend_count; i++)
		backend_release(&service->backends[i]);
	history_free(service);
	free(service->leavers);
	free(service->backends);
	free(service->listeners);
	free(service);
}

void service_free_indirect(struct service **service)
{
	service_free(*service);
}

int service_check_name(const char *name)
{
	size_t length = strspn(name, ALNUM "_-.:@");

	if (!length || name[length] || strchr("-.", *name))
		return fail(
			"'%.80s' cannot name a service: use letters, digits and _-.:@, and do not start with - or .",
			name);
	if (length >= NAME_SIZE)
		return fail("the name '%.80s' is longer than %d characters", name, NAME_SIZE - 1);
	return 0;
}

bool service_has_protocol(const struct service *service, uint8_t protocol)
{
	for (size_t i = 0; i < service->listener_count; i++)
		if (service->listeners[i].protocol == protocol)
			return true;
	return false;
}

uint32_t get_common_slot_count(uint32_t a, uint32_t b)
{
	uint32_t step = MAX(a, b);

	for (uint32_t count = step; count <= MAX_SLOTS; count += step)
		if (count % MIN(a, b) == 0)
			return count;
	return 0;
}

const struct backend **service_sorted_backends(const struct service *service)
{
	const struct backend **sorted = xcalloc(service->backend_count, sizeof(void *));

	for (size_t i = 0; i < service->backend_count; i++)
		sorted[i] = &service->backends[i];
	qsort(sorted, service->backend_count, sizeof(void *), backend_compare_indirect);
	return sorted;
}

ssize_t service_find_backend(const struct service *service, const char *text)
{
	CLEANUP(backend_release) struct backend wanted = {};

	if (!backend_parse_address(service, text, &wanted))
		for (size_t i = 0; i < service->backend_count; i++)
			if (!backend_compare(&service->backends[i], &wanted))
				return (ssize_t)i;
	for (size_t i = 0; *text && i < service->backend_count; i++)
		if (!strcmp(service->backends[i].name, text))
			return (ssize_t)i;
	return -1;
}

void service_delete_backend(struct service *service, size_t index)
{
	struct backend *backend = &service->backends[index];

	backend_release(backend);
	memmove(backend, backend + 1, (--service->backend_count - index) * sizeof(*backend));
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const struct backend *const *)a)->name,
		      (*(const struct backend *const *)b)->name);
}

static int check_distinct(const struct service *service, size_t *culprit)
{
	AUTOFREE const struct backend **sorted = service_sorted_backends(service);
	size_t count = service->backend_count;

	for (size_t i = 1; i < count; i++) {
		if (backend_compare(sorted[i - 1], sorted[i]))
			continue;
		*culprit = MAX(sorted[i - 1], sorted[i]) - service->backends;
		return fail("duplicate backend '%s'", backend_text(&service->backends[*culprit]).s);
	}
	qsort(sorted, count, sizeof(void *), by_name);
	for (size_t i = 1; i < count; i++) {
		if (!*sorted[i]->name || by_name(&sorted[i - 1], &sorted[i]))
			continue;
		*culprit = MAX(sorted[i - 1], sorted[i]) - service->backends;
		return fail("two backends are named '%s'", sorted[i]->name);
	}
	return 0;
}

static int check_listening(const struct service *service, size_t *culprit)
{
	if (service->hash > HASH_ROUND_ROBIN)
		return fail(
			"hash '%s' places keys, not packets: it is for a shard map, which has no 'listen'",
			hash_names[service->hash]);
	if (service->hash == HASH_ROUND_ROBIN && service_has_protocol(service, IPPROTO_TCP))
		return fail(
			"hash 'round-robin' would scatter the packets of a TCP connection; it is for UDP");
	for (size_t i = 0; i < service->backend_count; i++) {
		const struct slotlb_ip *address = &service->backends[i].address;

		for (size_t j = 0; j < service->listener_count; j++) {
			if (ip_compare(address, &service->listeners[j].address))
				continue;
			*culprit = i;
			return fail("'%s' is the service's address; a backend needs its own",
				    ip_text(address).s);
		}
	}
	return 0;
}

int service_validate(const struct service *service, size_t *culprit)
{
	if (service->backend_count > MAX_BACKENDS)
		return fail("%zu backends are over the limit of %d", service->backend_count,
			    MAX_BACKENDS);
	if (service->leaver_count > MAX_LEAVING)
		return fail(
			"%zu backends would be leaving at once, over the limit of %d; wait for drain-timeout, or use --force",
			service->leaver_count, MAX_LEAVING);
	if (check_distinct(service, culprit))
		return -1;
	if (service->listener_count && check_listening(service, culprit))
		return -1;
	for (const struct service_part *const *part = service_parts; *part; part++)
		if ((*part)->validate && (*part)->validate(service))
			return -1;
	return 0;
}
