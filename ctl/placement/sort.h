/* SPDX-License-Identifier: LGPL-2.1 */
#ifndef SLOTLB_PLACEMENT_SORT_H
#define SLOTLB_PLACEMENT_SORT_H

#include <stdint.h>
#include <stdlib.h>

static inline int compare_numbers(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static inline void sort_numbers(uint64_t *numbers, size_t count)
{
	qsort(numbers, count, sizeof(*numbers), compare_numbers);
}

#endif
