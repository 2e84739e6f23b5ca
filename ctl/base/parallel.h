/* SPDX-License-Identifier: LGPL-2.1 */
#ifndef SLOTLB_BASE_PARALLEL_H
#define SLOTLB_BASE_PARALLEL_H

#include "base/util.h"

/*
 * Calls @step for each index below @count, in up to @threads threads. A step that fails does not
 * stop the others; the call then fails with the message of the first.
 */
int parallel_for(size_t count, unsigned int threads, int (*step)(size_t index, void *context),
		 void *context);

#endif
