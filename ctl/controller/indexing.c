// SPDX-License-Identifier: GPL-2.0
/* Keeps the index in step with the tables. Most changes leave it alone. */
#include "controller/agenda.h"

#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>
#include "kernel/directory.h"
#include "kernel/host_identity.h"

uint64_t service_index_stamp(const struct service *service, uint32_t cookie)
{
	uint64_t stamp = (uint64_t)cookie << 1 | (service->hash == HASH_SOURCE);

	for (size_t i = 0; i < service->listener_count; i++) {
		struct address_text text = listener_text(&service->listeners[i]);

		stamp = XXH3_64bits_withSeed(text.s, strlen(text.s), stamp);
	}
	return stamp | 1;
}

/* Returns the stored settings of table @number, or NULL if they are undecodable or differ. */
static const struct service *get_published_settings(const struct agenda *agenda, uint32_t number)
{
	const struct slotlb_listing *listing = &agenda->listings[number];
	size_t index = state_find(agenda->state, listing->name);
	const struct service *service = state_settings(agenda->state, index);

	return service && service_index_stamp(service, listing->cookie) == listing->index_stamp ?
		       service :
		       NULL;
}

static bool has_listener(const struct directory *directory, const struct listener *listener)
{
	uint32_t selector = slotlb_selector(
		listener->port ? SLOTLB_MATCH_PORT : SLOTLB_MATCH_ALL_PORTS,
		!ip_is_v4(&listener->address), listener->protocol, to_be16(listener->port));

	for (size_t i = 0; i < directory->count; i++)
		if (directory->entries[i].selector == selector &&
		    !ip_compare(&directory->entries[i].address, &listener->address))
			return true;
	return false;
}

/* Indexes table @number by its own listeners, except those that another service has taken over. */
static int add_live_listeners(const struct agenda *agenda, struct directory *directory,
			      uint32_t number)
{
	AUTO_LIVE struct live live = {};

	if (live_open(&live, agenda->round.director, number))
		return errno == ENOENT ? 0 : -1;
	for (size_t i = 0; i < live.notes->listener_count; i++)
		if (!has_listener(directory, &live.listeners[i]))
			directory_add(directory, &live.listeners[i], number,
				      agenda->listings[number].cookie,
				      live.notes->hash == HASH_SOURCE);
	return 0;
}

static int fill_directory(const struct agenda *agenda, struct directory *directory)
{
	AUTOFREE uint32_t *stale_numbers = NULL;
	size_t stale_count = 0;

	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++) {
		const struct slotlb_listing *listing = &agenda->listings[number];
		const struct service *service;

		if (!listing->index_stamp)
			continue;
		service = get_published_settings(agenda, number);
		if (!service)
			*APPEND(stale_numbers, stale_count) = number;
		for (size_t i = 0; service && i < service->listener_count; i++)
			directory_add(directory, &service->listeners[i], number, listing->cookie,
				      service->hash == HASH_SOURCE);
	}
	for (size_t i = 0; i < stale_count; i++)
		if (add_live_listeners(agenda, directory, stale_numbers[i]))
			return -1;
	return 0;
}

int agenda_update_index(struct agenda *agenda)
{
	AUTO_NETLINK struct nl_sock *socket = netlink_open(NETLINK_ROUTE);
	struct director *director = agenda->round.director;
	AUTOFREE struct slotlb_ip *own = NULL;
	struct directory directory = {};
	uint64_t stamp;
	int result;

	if (!socket || netdev_own_addresses(socket, &own, &directory.own_count))
		return -1;
	directory.own = own;
	for (size_t i = 0; i < agenda->unwanted_count; i++) {
		agenda->listings[agenda->unwanted[i]].stamp = 0;
		agenda->listings[agenda->unwanted[i]].index_stamp = 0;
	}
	stamp = XXH3_64bits(own, directory.own_count * sizeof(*own));
	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++)
		stamp += agenda->listings[number].index_stamp;
	if (stamp == director->device->index_stamp)
		return agenda->round.how->host_is_unchanged ?
			       0 :
			       host_update_routed_addresses(director);
	result = fill_directory(agenda, &directory) ?:
						      directory_publish(&directory, director, stamp);
	free(directory.entries);
	return result ?: host_update_routed_addresses(director);
}
