/* SPDX-License-Identifier: GPL-2.0 */
/* Keys from a file or a pipe, in constant memory. */
#ifndef SLOTLB_CLI_KEYS_H
#define SLOTLB_CLI_KEYS_H

#include "cli/cli.h"

#define KEYS_NULL_OPTION \
	{ "null", NULL, "Keys end with a NUL byte, not a newline, and may hold any other", '0' }

typedef int key_fn(void *context, const char *key, size_t size);

struct key_reader {
	key_fn *each;
	int (*before_waiting)(void *context); /* optional: the moment to flush answers */
	void *context;
	bool null; /* else lines, less a byte order mark and carriage returns at their ends */
};

/* "-" is standard input. */
int keys_read(const char *path, const struct key_reader *reader);

#endif
