/* SPDX-License-Identifier: LGPL-2.1 */
/* Whole files, in and out of memory. */
#ifndef SLOTLB_BASE_FILE_H
#define SLOTLB_BASE_FILE_H

#include "base/util.h"

/* Unless it is empty, a terminator follows the data. */
struct buffer {
	char *data;
	size_t size, room;
};

/* Makes room for @extra more bytes, and returns where they go. */
char *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_free(struct buffer *buffer);

/* For reading; "-" is standard input. Returns a descriptor to close, or -1 and errno. */
int file_open(const char *path);
/* What a message calls @path. */
const char *file_label(const char *path);
/* Appends the file, or standard input for "-". On failure errno says why. */
int file_read(const char *path, size_t limit, struct buffer *buffer);
/*
 * After a crash the file is whole, old or new. It keeps its owner and mode; a new one is private.
 * Writers of one path must exclude each other.
 */
int file_replace(const char *path, const void *data, size_t size);
/* Makes the directories above @path. */
int file_make_parents(const char *path);
/* Waits for an exclusive lock on @path, which it creates. Closing the descriptor releases it. */
int file_lock(const char *path);

#endif
