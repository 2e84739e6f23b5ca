// SPDX-License-Identifier: GPL-2.0
#include "kernel/live.h"

#include <errno.h>
#include <stdlib.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

enum { TABLE, DETAIL };
enum { OPEN_ATTEMPTS = 100 };

struct detail_layout detail_layout(uint32_t move_count, uint32_t listener_count, uint32_t id_count)
{
	struct detail_layout layout = { .notes = move_count * sizeof(struct slotlb_move) };

	layout.listeners = layout.notes + sizeof(struct table_notes);
	layout.backends = layout.listeners + listener_count * sizeof(struct listener);
	layout.end = layout.backends + id_count * sizeof(struct backend_note);
	return layout;
}

/* Returns false if the detail is not the table's, as after two swaps since the table was opened. */
static bool read_detail(struct live *live)
{
	const char *detail = live->maps[DETAIL].data;
	uint32_t moves = live->table->move_count;
	struct detail_layout layout = detail_layout(moves, 0, 0);

	if (layout.end > live->maps[DETAIL].size)
		return false;
	live->moves = live->maps[DETAIL].data;
	live->notes = (const void *)(detail + layout.notes);
	layout = detail_layout(moves, live->notes->listener_count, live->notes->id_count);
	if (layout.end > live->maps[DETAIL].size || live->notes->table_id != live->table->id)
		return false;
	live->listeners = (const void *)(detail + layout.listeners);
	live->backends = (const void *)(detail + layout.backends);
	return true;
}

static int open_once(struct live *live, const struct director *director, uint32_t number)
{
	*live = (struct live){ .director = director };
	if (inner_open(&live->maps[TABLE], director, MAP_NARROWS, number)) {
		live->wide = true;
		if (errno != ENOENT || inner_open(&live->maps[TABLE], director, MAP_WIDES, number))
			return -1;
	}
	live->table = live->maps[TABLE].data;
	if (inner_open(&live->maps[DETAIL], director, MAP_DETAILS, live->table->detail))
		return -1;
	if (!read_detail(live)) {
		errno = ENOENT;
		return fail("table %u keeps changing", number);
	}
	return 0;
}

/* Readers take no lock, so a part may be swapped away between two of the steps. */
int live_open(struct live *live, const struct director *director, uint32_t number)
{
	for (int attempt = 1; open_once(live, director, number); attempt++) {
		int error = errno;
		bool again = error == ENOENT && attempt < OPEN_ATTEMPTS &&
			     (inner_exists(director, MAP_NARROWS, number) ||
			      inner_exists(director, MAP_WIDES, number));

		live_close(live);
		errno = error;
		if (!again)
			return -1;
	}
	return 0;
}

int live_open_named(struct live *live, const struct director *director, const char *name)
{
	int number = director_find_service(director, name);

	if (number >= 0 && !live_open(live, director, number))
		return 0;
	if (number >= 0 && errno != ENOENT)
		return -1;
	errno = ENOENT;
	return fail("%s has no service \"%s\"", director->netdev.name, name);
}

void live_adopt(struct live *live, struct inner *table, struct inner *detail, bool wide)
{
	*live = (struct live){ .wide = wide, .table = table->data, .maps = { *table, *detail } };
	*table = *detail = (struct inner){};
	read_detail(live);
}

void live_close(struct live *live)
{
	for (size_t i = 0; i < ARRAY_SIZE(live->maps); i++)
		inner_close(&live->maps[i]);
	for (size_t i = 0; i < ARRAY_SIZE(live->segments); i++)
		inner_close(&live->segments[i]);
	*live = (struct live){};
}

static int by_name(const void *a, const void *b, void *context)
{
	const struct slotlb_listing *listings = context;

	return strcmp(listings[*(const uint32_t *)a].name, listings[*(const uint32_t *)b].name);
}

uint32_t *live_numbers(const struct director *director, size_t *count)
{
	uint32_t *numbers = xcalloc(SLOTLB_SERVICES, sizeof(*numbers));

	*count = 0;
	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++)
		if (director->device->listings[number].cookie)
			numbers[(*count)++] = number;
	qsort_r(numbers, *count, sizeof(*numbers), by_name, director->device->listings);
	return numbers;
}

const struct slotlb_backend *live_backend(const struct live *live, uint32_t id)
{
	return SLOTLB_AT(live->table, live->wide, backends, id);
}

const struct slotlb_hop *live_hop(const struct live *live, uint32_t id)
{
	return SLOTLB_AT(live->table, live->wide, hops, id);
}

uint32_t live_find_backend(const struct live *live, const struct slotlb_ip *address)
{
	for (uint32_t id = 1; id < live->notes->id_count; id++)
		if (live->backends[id].role && !ip_compare(&live->backends[id].address, address))
			return id;
	return SLOTLB_NOBODY;
}

const struct slotlb_move *live_get_move(const struct live *live, uint32_t index)
{
	ssize_t move_index = table_find_move(live->table, live->wide, index);

	return move_index < 0 ? NULL : &live->moves[move_index];
}

struct slot_view live_slot(const struct live *live, uint32_t index, uint32_t now)
{
	const struct slotlb_move *move = live_get_move(live, index);
	struct slot_view view = { .owner = move ? move->owner :
						  slotlb_slot(live->table, live->wide, index) };

	if (move && now < slotlb_get_end(move)) {
		view.move = move;
		view.paused = now < move->paused_until;
	}
	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
		view.bases[class] =
			view.move ? slotlb_get_base(move, class,
						    live_backend(live, move->bases[class]), now) :
				    view.owner;
	return view;
}

int counters_read(const struct director *director, uint32_t number, struct slotlb_counter *counters,
		  uint32_t count)
{
	int cpus = libbpf_num_possible_cpus();
	AUTOFREE struct slotlb_page *pages = xcalloc(MAX(cpus, 1), sizeof(*pages));
	uint32_t zero = 0;

	memset(counters, 0, count * sizeof(*counters));
	for (uint32_t first = 0; first < count; first += SLOTLB_PAGE_IDS) {
		AUTO_INNER struct inner page = {};

		if (inner_open(&page, director, MAP_COUNTERS, slotlb_page_key(number, first))) {
			if (errno == ENOENT)
				continue;
			return -1;
		}
		if (cpus < 0 || bpf_map_lookup_elem(page.fd, &zero, pages))
			return fail_errno(errno, "cannot read the traffic counters");
		for (int cpu = 0; cpu < cpus; cpu++) {
			for (uint32_t i = 0; i < MIN(SLOTLB_PAGE_IDS, count - first); i++) {
				counters[first + i].packets += pages[cpu].counters[i].packets;
				counters[first + i].bytes += pages[cpu].counters[i].bytes;
			}
		}
	}
	return 0;
}
