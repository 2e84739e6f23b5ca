/* SPDX-License-Identifier: GPL-2.0 */
/* Building the index, which takes a packet's destination to its service. */
#ifndef SLOTLB_KERNEL_DIRECTORY_H
#define SLOTLB_KERNEL_DIRECTORY_H

#include "kernel/director.h"

struct directory {
	struct slotlb_entry *entries;
	size_t count;
	const struct slotlb_ip *own; /* the host's addresses, sorted */
	size_t own_count;
	bool has_all_ports; /* some listener takes every port */
};

void directory_add(struct directory *directory, const struct listener *listener, uint32_t number,
		   uint32_t cookie, bool by_source);
/* Puts a new index in force, and notes its @stamp once no packet uses the old. The caller frees the
 * entries. */
int directory_publish(struct directory *directory, const struct director *director, uint64_t stamp);

#endif
