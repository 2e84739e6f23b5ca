// SPDX-License-Identifier: LGPL-2.1
#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MESSAGE_MAX = 1024 };

static thread_local char message[MESSAGE_MAX];
static thread_local enum failure_kind marked;

void failure_set(int error, bool keep, const char *format, ...)
{
	const char *cause = error ? strerror(abs(error)) : message;
	char text[MESSAGE_MAX];
	int saved = errno;
	va_list args;
	size_t length;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	length = strlen(text);
	if ((error || keep) && length + 3 < sizeof(text))
		snprintf(text + length, sizeof(text) - length, ": %.*s",
			 (int)(sizeof(text) - length - 3), cause);
	memcpy(message, text, sizeof(message));
	if (!keep)
		marked = FAILURE_OTHER;
	errno = saved;
}

const char *failure(void)
{
	return message;
}

void failure_mark(enum failure_kind kind)
{
	marked = kind;
}

bool failure_is(enum failure_kind kind)
{
	return marked == kind;
}

void report(const char *format, ...)
{
	char text[2 * MESSAGE_MAX], line[4 * sizeof(text)], *end = line;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		if (iscntrl(*c))
			end += sprintf(end, "\\x%02x", *c);
		else
			*end++ = (char)*c;
	fprintf(stderr, "%s: %.*s\n", program_invocation_short_name, (int)(end - line), line);
}

void *must_allocate(void *memory)
{
	if (!memory) {
		report("out of memory");
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return must_allocate(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xmemdup(const void *data, size_t size)
{
	return size ? memcpy(must_allocate(malloc(size)), data, size) : xcalloc(1, 1);
}

char *xstrdup(const char *text)
{
	return must_allocate(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return must_allocate(length < 0 ? NULL : text);
}

/* The capacity is the power of two at or above the count, so it need not be stored. */
void *array_grow(void *array, size_t count, size_t size)
{
	if (powerof2(count))
		array = must_allocate(reallocarray(array, count ? 2 * count : 1, size));
	memset((char *)array + count * size, 0, size);
	return array;
}

void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

void close_indirect(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static int64_t clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int64_t wall_ms(void)
{
	return clock_ms(CLOCK_REALTIME);
}

int64_t monotonic_ms(void)
{
	return clock_ms(CLOCK_MONOTONIC);
}
