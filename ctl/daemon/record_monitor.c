// SPDX-License-Identifier: GPL-2.0
#include "daemon/record_monitor.h"

#include <inttypes.h>
#include <unistd.h>
#include "controller/readiness.h"
#include "kernel/records.h"

enum {
	/* Leaves time to grow before one service of several has used up its share. */
	GROWTH_THRESHOLD_PERCENT = 60,
	/* Each step adds a segment, of which there are four. */
	GROWTH_FACTOR = 4,
	MEMORY_DIVISOR = 16,
	RETRY_MS = 60000,
};

static uint64_t get_max_capacity(void)
{
	uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MEMORY_DIVISOR;

	return bytes / sizeof(struct slotlb_block) * SLOTLB_BLOCK_ROOM;
}

/* Returns the capacity that the table should grow to, or 0 if it should stay as it is. */
static uint64_t get_next_capacity(const struct director *director, uint64_t *used_count)
{
	uint64_t capacity = records_room(director);
	uint64_t next_capacity = MIN(GROWTH_FACTOR * capacity, get_max_capacity());

	if (next_capacity <= capacity || !records_can_grow(director))
		return 0;
	*used_count = records_estimate_used(director);
	return 100 * *used_count >= GROWTH_THRESHOLD_PERCENT * capacity ? next_capacity : 0;
}

/* Decides again under the lock, since a command may have grown or freed the table. */
static int grow_records(struct director *director)
{
	uint64_t capacity, used_count;
	int result;

	if (!get_next_capacity(director, &used_count))
		return 0;
	if (director_lock(director))
		return -1;
	capacity = get_next_capacity(director, &used_count);
	result = records_reserve(director, capacity);
	if (capacity && !result) {
		director->device->record_limit = capacity;
		report("the table of flow records has grown to %" PRIu64 ": about %" PRIu64
		       " are in use",
		       capacity, used_count);
	}
	director_unlock(director);
	return result;
}

static void log_pauses(struct record_monitor *monitor, const struct director *director)
{
	uint32_t now = ticks_now();

	for (uint32_t number = 0; number < SLOTLB_SERVICES; number++) {
		const struct slotlb_listing *listing = &director->device->listings[number];
		bool is_paused = now < listing->paused_until;

		if (is_paused && !monitor->is_paused[number])
			report("warning: %s: " PAUSE_WARNING, listing->name);
		else if (!is_paused && monitor->is_paused[number] && listing->cookie)
			report("%s: moves are no longer paused", listing->name);
		monitor->is_paused[number] = is_paused;
	}
}

void record_monitor_run(struct record_monitor *monitor, struct director *director, bool can_grow)
{
	log_pauses(monitor, director);
	if (!can_grow || monotonic_ms() < monitor->retry_at_ms || !grow_records(director))
		return;
	report("warning: the table of flow records cannot grow: %s", failure());
	monitor->retry_at_ms = monotonic_ms() + RETRY_MS;
}
