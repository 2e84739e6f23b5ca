/* SPDX-License-Identifier: GPL-2.0 */
/* A device that runs slotlb, and its maps. */
#ifndef SLOTLB_KERNEL_DIRECTOR_H
#define SLOTLB_KERNEL_DIRECTOR_H

#include "device.h"
#include "kernel/netdev.h"

enum director_map {
	MAP_DEVICE,
	MAP_STATS,
	MAP_NARROWS,
	MAP_WIDES,
	MAP_DETAILS,
	MAP_RECORDS,
	MAP_COUNTERS,
	MAP_PIECES,
	MAP_TRACE,
	MAP_COUNT,
};

extern const char *const director_map_names[MAP_COUNT];

struct director {
	struct netdev netdev; /* as it was when opened; xdp_id tells whether it still is */
	int program;
	uint8_t tag[8]; /* the kernel's hash of its code */
	int maps[MAP_COUNT];
	uint32_t layout;
	struct slotlb_device *device; /* mapped; write to it only under the lock */
	int lock;
	bool is_controller; /* this process is the device's controller */
};

/*
 * Names the only device that runs slotlb. This and director_open() leave errno at ENODEV if there
 * is no slotlb to be found, and at something else for any other failure.
 */
int director_find(char device[IF_NAMESIZE]);

/* Leaves errno at EPROTO if the program's layout is not SLOTLB_LAYOUT. */
struct director *director_open(const char *device);
/* Also opens a program of another layout, whose @device is then NULL. */
struct director *director_open_any_layout(const char *device);
/* Sets the failure that says how to replace such a program. Returns -1. */
int director_fail_for_layout(const struct director *director);
/* For a program that is loaded and about to be attached. The caller keeps @program_fd. */
struct director *director_open_unattached(const struct netdev *netdev, int program_fd);
/* Returns a new descriptor for the program's map @name, or fails. */
int director_open_map(const struct director *director, const char *name);
void director_close(struct director *director);
void director_close_indirect(struct director **director);
#define AUTO_DIRECTOR CLEANUP(director_close_indirect)

/* Sets the secrets and the clock of a new program. director_lock() calls it. */
void director_initialise(struct director *director);

/* Orders the writers of one device. Readers need no lock. */
int director_lock(struct director *director);
void director_unlock(struct director *director);
/* The same lock without a director. Returns a descriptor, and closing it unlocks. */
int device_lock(int ifindex);

/* Makes the caller the device's only "controller" or "tracer" until it closes the descriptor. */
int director_claim(const struct director *director, const char *role);
bool director_has_controller(const struct director *director);

/* The service number of the table of that name, or -1. */
int director_find_service(const struct director *director, const char *name);
/* Sums over the CPUs. The usual outcomes are not counted here, and read 0. */
int director_outcomes(const struct director *director, uint64_t counts[SLOTLB_OUTCOME_COUNT]);

struct label {
	const char *name, *text;
};

extern const struct label outcome_labels[SLOTLB_OUTCOME_COUNT], reason_labels[SLOTLB_REASON_COUNT];

/* The data path's clock. */
uint32_t ticks_now(void);
/* The tick of a wall-clock time, held within the clock's range. */
uint32_t ticks_at(int64_t wall);
/* 0 if @tick has passed. */
int64_t ticks_left_ms(uint32_t tick, uint32_t now);

#endif
