/* SPDX-License-Identifier: LGPL-2.1 */
/* Errors, memory and clocks. */
#ifndef SLOTLB_BASE_UTIL_H
#define SLOTLB_BASE_UTIL_H

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define DIV_ROUND_UP(n, d) (((n) + (d) - 1) / (d))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define UNUSED __attribute__((unused))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTOFREE CLEANUP(free_indirect)

/*
 * A function that can fail returns -1 (or NULL) and leaves a message for the user in a buffer of
 * its thread. Callers add what they know with fail_within(); the top of the stack prints it.
 */
void failure_set(int error, bool keep, const char *format, ...) PRINTF(3, 4);
const char *failure(void);

#define fail(...) (failure_set(0, false, __VA_ARGS__), -1)
/* Appends ": " and strerror() of @error, which may have either sign. */
#define fail_errno(error, ...) (failure_set(error, false, __VA_ARGS__), -1)
/* Puts the text and ": " before the current message. */
#define fail_within(...) (failure_set(0, true, __VA_ARGS__), -1)

/* For the callers that act on a failure's cause. fail() forgets it, and fail_within() keeps it. */
enum failure_kind { FAILURE_OTHER, FAILURE_DAMAGED, FAILURE_REFUSED, FAILURE_UNREACHABLE };

void failure_mark(enum failure_kind kind);
bool failure_is(enum failure_kind kind);

#define fail_as(kind, ...) (failure_set(0, false, __VA_ARGS__), failure_mark(kind), -1)

/* One line on standard error, with control characters escaped. */
void report(const char *format, ...) PRINTF(1, 2);

/* Returns what an allocator returned, or aborts if that is NULL. */
void *must_allocate(void *memory) __attribute__((returns_nonnull));
/* These zero what they add, and abort likewise. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *data, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
void *array_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Adds a zeroed element to an array that only APPEND() has sized, and points to it. */
#define APPEND(array, count) \
	((array) = array_grow(array, count, sizeof(*(array))), &(array)[(count)++])

void free_indirect(void *pointer);
void close_indirect(const int *fd);

int64_t wall_ms(void);
int64_t monotonic_ms(void);

#endif
