// SPDX-License-Identifier: GPL-2.0
#include "cli/keys.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include "base/file.h"

enum { READ_SIZE = 1 << 16, MAX_KEY_MB = 64 };

#define UTF8_MARK "\xef\xbb\xbf"

struct key_stream {
	const struct key_reader *reader;
	struct buffer pending; /* the start of a key whose end has not come */
	bool started;
};

static bool is_utf16(const char *line, size_t size)
{
	return size > 2 && (!memcmp(line, "\xff\xfe", 2) || !memcmp(line, "\xfe\xff", 2)) &&
	       memchr(line, '\0', size);
}

static int take_key(struct key_stream *stream, const char *key, size_t size)
{
	const struct key_reader *reader = stream->reader;

	if (reader->null)
		return reader->each(reader->context, key, size);
	if (!stream->started) {
		if (is_utf16(key, size))
			return fail("the keys are in UTF-16; save them as UTF-8");
		if (size >= strlen(UTF8_MARK) && !memcmp(key, UTF8_MARK, strlen(UTF8_MARK))) {
			key += strlen(UTF8_MARK);
			size -= strlen(UTF8_MARK);
		}
		stream->started = true;
	}
	return reader->each(reader->context, key, size - (size && key[size - 1] == '\r'));
}

/* Takes the keys that end within the last @fresh bytes. */
static int take_keys(struct key_stream *stream, size_t fresh)
{
	struct buffer *pending = &stream->pending;
	const char *key = pending->data, *end = key + pending->size, *stop = end - fresh;
	char separator = stream->reader->null ? '\0' : '\n';

	for (; (stop = memchr(stop, separator, end - stop)); key = ++stop)
		if (take_key(stream, key, stop - key))
			return -1;
	pending->size = end - key;
	if (key != pending->data)
		memmove(pending->data, key, pending->size);
	if (pending->size > (size_t)MAX_KEY_MB << 20)
		return fail("a key is longer than the limit of %d MB", MAX_KEY_MB);
	return 0;
}

static int take_last_key(struct key_stream *stream)
{
	const struct buffer *pending = &stream->pending;

	if (!pending->size)
		return 0;
	if (!stream->started && !stream->reader->null &&
	    memchr(pending->data, '\r', pending->size - 1))
		return fail("the keys are separated by carriage returns; use newlines");
	return take_key(stream, pending->data, pending->size);
}

static int read_stream(struct key_stream *stream, int fd, const char *path)
{
	const struct key_reader *reader = stream->reader;
	struct buffer *pending = &stream->pending;

	for (;;) {
		ssize_t size;

		if (reader->before_waiting && reader->before_waiting(reader->context))
			return -1;
		size = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(pending, READ_SIZE), READ_SIZE));
		if (size < 0)
			return fail_errno(errno, "cannot read '%s'", path);
		if (!size)
			return take_last_key(stream);
		pending->size += size;
		if (take_keys(stream, size))
			return -1;
	}
}

int keys_read(const char *path, const struct key_reader *reader)
{
	CLEANUP(close_indirect) int fd = file_open(path);
	struct key_stream stream = { .reader = reader };
	int result;

	if (fd < 0)
		return fail_errno(errno, "cannot read '%s'", path);
	result = read_stream(&stream, fd, path);
	buffer_free(&stream.pending);
	return result;
}
