// SPDX-License-Identifier: LGPL-2.1
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 65536 };

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (buffer->size + extra >= buffer->room) {
		buffer->room = MAX(2 * buffer->room, buffer->size + extra + 1);
		buffer->data = must_allocate(realloc(buffer->data, buffer->room));
	}
	buffer->data[buffer->size] = '\0';
	return buffer->data + buffer->size;
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	char *end = buffer_reserve(buffer, size);

	if (size)
		memcpy(end, data, size);
	end[size] = '\0';
	buffer->size += size;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){};
}

int file_open(const char *path)
{
	return strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
}

const char *file_label(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

int file_read(const char *path, size_t limit, struct buffer *buffer)
{
	CLEANUP(close_indirect) int fd = file_open(path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return fail_errno(errno, "cannot read '%s'", path);
	while ((size_t)status.st_size <= limit && buffer->size <= limit) {
		size_t rest = (size_t)status.st_size - MIN((size_t)status.st_size, buffer->size);
		char *end =
			buffer_reserve(buffer, rest + (rest || !status.st_size ? READ_SIZE : 1));
		ssize_t length = read(fd, end, buffer->room - buffer->size - 1);

		if (!length)
			return 0;
		if (length < 0 && errno != EINTR)
			return fail_errno(errno, "cannot read '%s'", path);
		buffer->size += MAX(length, 0);
	}
	errno = EFBIG;
	return fail("'%s' is larger than the limit of %zu MB", path, limit >> 20);
}

/* Readers of the old file must be able to read the new. Only root may give a file away. */
static int inherit_access(int fd, const char *model)
{
	struct stat old;

	if (stat(model, &old))
		return 0;
	if (fchown(fd, old.st_uid, old.st_gid) && errno != EPERM)
		return -1;
	return fchmod(fd, old.st_mode & ACCESSPERMS);
}

static int write_synced(const char *path, const char *model, const char *data, size_t size)
{
	CLEANUP(close_indirect)
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0 || inherit_access(fd, model))
		return -1;
	for (size_t done = 0; done < size;) {
		ssize_t length = write(fd, data + done, size - done);

		if (length < 0 && errno != EINTR)
			return -1;
		done += MAX(length, 0);
	}
	return fsync(fd);
}

static int sync_parent(const char *path)
{
	AUTOFREE char *copy = xstrdup(path);
	CLEANUP(close_indirect) int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || fsync(fd))
		return fail_errno(errno, "cannot sync the directory of '%s'", path);
	return 0;
}

int file_replace(const char *path, const void *data, size_t size)
{
	AUTOFREE char *draft = xasprintf("%s.slotlb-draft", path);

	if (write_synced(draft, path, data, size) || rename(draft, path)) {
		(void)fail_errno(errno, "cannot write '%s'", path);
		unlink(draft);
		return -1;
	}
	return sync_parent(path);
}

int file_make_parents(const char *path)
{
	AUTOFREE char *copy = xstrdup(path);

	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (!access(copy, F_OK))
			continue;
		if (mkdir(copy, 0755) && errno != EEXIST)
			return fail_errno(errno, "cannot create '%s'", copy);
		if (sync_parent(copy))
			return -1;
	}
	return 0;
}

int file_lock(const char *path)
{
	int fd;

	if (file_make_parents(path))
		return -1;
	fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0 && !TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)))
		return fd;
	close_indirect(&fd);
	return fail_errno(errno, "cannot lock '%s'", path);
}
