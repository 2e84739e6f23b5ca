/* SPDX-License-Identifier: GPL-2.0 */
/* The inner maps: made, filled through a mapping, and swapped into one of the director's. */
#ifndef SLOTLB_KERNEL_INNER_H
#define SLOTLB_KERNEL_INNER_H

#include "kernel/director.h"

/* Each installation sleeps through an RCU grace period, so there are more threads than CPUs. */
enum { SWAP_THREADS = 32 };

/* All zeros is a closed one. */
struct inner {
	int fd;
	void *data; /* NULL for counters, which cannot be mapped */
	size_t size;
};

#define AUTO_INNER CLEANUP(inner_close)

/* A zeroed map of @count elements that fits @outer. */
int inner_create(struct inner *inner, enum director_map outer, uint32_t count);
/* The same, in memory that the kernel knows nothing of. */
int inner_create_private(struct inner *inner, enum director_map outer, uint32_t count);
/* These three leave errno at ENOENT if there is none. The first returns a descriptor. */
int inner_open_fd(const struct director *director, enum director_map outer, uint32_t key);
int inner_open_in(struct inner *inner, int outer_fd, const char *name, uint32_t key);
int inner_open(struct inner *inner, const struct director *director, enum director_map outer,
	       uint32_t key);
void inner_close(struct inner *inner);

bool inner_exists(const struct director *director, enum director_map outer, uint32_t key);

/* Both return once no packet can still be using what was there: an RCU grace period. */
int inner_install(const struct inner *inner, const struct director *director,
		  enum director_map outer, uint32_t key);
void inner_remove(const struct director *director, enum director_map outer, uint32_t key);

/* Installs a zeroed map. */
int inner_install_new(const struct director *director, enum director_map outer, uint32_t key,
		      uint32_t count);
/* Returns once no packet is left that entered the program before the call. */
int inner_await_packets(const struct director *director);

#endif
