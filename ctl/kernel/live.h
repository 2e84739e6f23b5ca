/* SPDX-License-Identifier: GPL-2.0 */
/* A service's table as the kernel has it. */
#ifndef SLOTLB_KERNEL_LIVE_H
#define SLOTLB_KERNEL_LIVE_H

#include "kernel/inner.h"

enum health_state {
	HEALTH_UP,
	HEALTH_DOWN,
	HEALTH_PENDING, /* new, and yet to pass its first check */
};

struct health {
	uint8_t state; /* enum health_state */
	uint8_t ramp;  /* the percentage of its slots that a backend which is up gets: 1 to 100 */
};

enum role { ROLE_FREE, ROLE_ACTIVE, ROLE_DRAINING, ROLE_LEAVING };

/*
 * The notes follow the moves in a table's detail: these, the listeners, and a note for each
 * backend id. They let `show` and the next change work from the kernel alone, whichever store fed
 * it. SLOTLB_LAYOUT covers them.
 */
struct table_notes {
	char name[64];
	uint64_t digest; /* of key to slot to owner: equal on directors that agree */
	uint64_t inputs; /* a hash of all that the table was made from */
	int64_t drain_ms;
	uint64_t table_id;
	uint32_t epoch;
	uint32_t opening_until; /* in a fleet, when the first checks of a new table will be over */
	uint32_t horizon; /* no record made under an earlier, longer idle timeout outlives this */
	uint32_t setup_until; /* before this tick, a service without traffic tracks no change */
	uint32_t subslots;    /* the table's entries to each of the service's slots; usually 1 */
	uint32_t listener_count, id_count;
	uint16_t last_generation;
	uint8_t forward, hash;
	bool tcp, udp;
	bool all_down;	     /* every check fails, so health is ignored */
	bool may_have_flows; /* as of when this table was made */
	bool has_moves;	     /* likewise; they may have ended since */
};

struct backend_note {
	struct slotlb_ip address;
	char name[64];
	struct slotlb_counter earlier; /* the traffic of those that had the id before */
	uint32_t weight, slots;
	uint8_t role;
	uint8_t reach; /* enum reach */
	struct health health;
	uint32_t unused;
};

struct live {
	const struct director *director; /* NULL for a preview */
	bool wide;
	struct slotlb_table *table;
	const struct slotlb_move *moves;
	const struct table_notes *notes;
	const struct listener *listeners;
	const struct backend_note *backends; /* by id */
	struct inner maps[2];
	struct inner segments[SLOTLB_SEGMENTS]; /* of the records, once one has been looked up */
};

#define AUTO_LIVE CLEANUP(live_close)

/* Both leave errno at ENOENT if there is no such table. A zeroed struct may be closed. */
int live_open(struct live *live, const struct director *director, uint32_t number);
int live_open_named(struct live *live, const struct director *director, const char *name);
/* Takes over a table and a detail that were never installed. */
void live_adopt(struct live *live, struct inner *table, struct inner *detail, bool wide);
void live_close(struct live *live);

/* The numbers of the services, in the order of their names. The caller frees them. */
uint32_t *live_numbers(const struct director *director, size_t *count);

/* Where the parts of a detail start, in bytes. */
struct detail_layout {
	size_t notes, listeners, backends, end;
};

struct detail_layout detail_layout(uint32_t move_count, uint32_t listener_count, uint32_t id_count);

struct slot_view {
	uint16_t owner;
	uint16_t bases[SLOTLB_CLASS_COUNT]; /* the effective ones */
	bool paused;
	const struct slotlb_move *move; /* NULL unless the slot is moving */
};

/* The number of slots as the service has it. The table has notes->subslots entries for each. */
static inline uint32_t live_get_slot_count(const struct live *live)
{
	return live->table->slot_count / live->notes->subslots;
}

/*
 * The index of the move of entry @slot, or -1 if that holds a backend's id. The data path may
 * replace a move by an id at any time, but never an id.
 */
static inline ssize_t table_find_move(const struct slotlb_table *table, bool wide, uint32_t slot)
{
	uint32_t value = slotlb_slot(table, wide, slot);

	return value < slotlb_mark(wide) ? -1 :
					   (ssize_t)slotlb_move_index(table, wide, slot, value);
}

/* These take the @index of an entry of the table. The move may have ended, or be NULL. */
const struct slotlb_move *live_get_move(const struct live *live, uint32_t index);
struct slot_view live_slot(const struct live *live, uint32_t index, uint32_t now);
const struct slotlb_backend *live_backend(const struct live *live, uint32_t id);
const struct slotlb_hop *live_hop(const struct live *live, uint32_t id);
/* The id of the backend at @address, or SLOTLB_NOBODY. */
uint32_t live_find_backend(const struct live *live, const struct slotlb_ip *address);

/*
 * Sums the counters of the first @count ids over the CPUs. They are raw: a backend's own traffic
 * is what exceeds its note's `earlier`. SLOTLB_NOBODY's packets were dropped for want of a backend.
 */
int counters_read(const struct director *director, uint32_t number, struct slotlb_counter *counters,
		  uint32_t count);

#endif
