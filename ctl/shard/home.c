// SPDX-License-Identifier: GPL-2.0
#include "shard/home.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "state/config.h"
#include "state/document.h"

static bool is_locked(const char *path)
{
	CLEANUP(close_indirect) int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB);
}

/*
 * Hooks inherit the lock. If we are killed, the next run then waits for a hook that is still
 * copying, which could otherwise overwrite newer data after the commit.
 */
static int take_lock(struct home *home)
{
	struct stat status = {};

	if (is_locked(home->lock_path))
		report("waiting for another migration, or its hook, to end");
	/* The last holder removes the file, so a lock on a file with no name is no lock. */
	while (!status.st_nlink) {
		close_indirect(&home->lock);
		home->lock = file_lock(home->lock_path);
		if (home->lock < 0)
			return -1;
		if (fstat(home->lock, &status) || fcntl(home->lock, F_SETFD, 0))
			return fail_errno(errno, "cannot lock '%s'", home->lock_path);
	}
	return 0;
}

int home_open(struct home *home, const char *path, struct store *store)
{
	*home = (struct home){ .store = store, .lock = -1 };
	if (path) {
		home->path = realpath(path, NULL);
		if (!home->path)
			return fail_errno(errno, "cannot find '%s'", path);
	}
	home->lock_path =
		path ? xasprintf("%s.migrating", home->path) : store_path(store, "migrating");
	return take_lock(home);
}

void home_close(struct home *home)
{
	if (home->lock >= 0)
		unlink(home->lock_path);
	close_indirect(&home->lock);
	free(home->lock_path);
	free(home->path);
}

struct state *home_read(const struct home *home)
{
	return home->path ? config_read(home->path) : store_read(home->store);
}

/* The caller frees the text. */
static char *config_text(const char *path, struct state *state)
{
	json_auto_t *root = config_export(state);
	const char *suffix = strrchr(path, '.');
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	bool failed = !root || !out;

	if (!failed && suffix && !strcmp(suffix, ".json"))
		failed = json_dumpf(root, out, JSON_INDENT(2)) || fputc('\n', out) == EOF;
	else if (!failed)
		failed = document_write(root, out);
	if (out && !fclose(out) && !failed)
		return text;
	free(text);
	(void)fail("cannot write out the map for '%s'", path);
	return NULL;
}

/* Rewriting drops comments and anchors, so a file that a person has written is kept beside it. */
static int keep_original(const char *path, const struct buffer *text, struct state *state)
{
	AUTOFREE char *plain = config_text(path, state), *copy = xasprintf("%s.orig", path);

	if (!plain)
		return -1;
	return strcmp(plain, text->data) != 0 ? file_replace(copy, text->data, text->size) : 0;
}

static int update_file(const char *path, state_fn *edit, void *context)
{
	CLEANUP(state_free_indirect) struct state *state = NULL, *reread = NULL;
	CLEANUP(buffer_free) struct buffer old = {};
	AUTOFREE char *new = NULL;

	if (file_read(path, MAX_CONFIG_SIZE, &old))
		return -1;
	state = config_parse(path, old.data, old.size);
	if (!state || keep_original(path, &old, state) || edit(state, context))
		return -1;
	new = config_text(path, state);
	if (!new)
		return -1;
	/* JSON leaves bare a few characters, such as DEL, that the reader takes only escaped. */
	reread = config_parse(path, new, strlen(new));
	return reread ? file_replace(path, new, strlen(new)) :
			fail_within("clients could not read the map once rewritten");
}

int home_update(const struct home *home, state_fn *edit, void *context)
{
	struct store_update update = { .edit = edit, .edit_context = context };
	CLEANUP(state_free_indirect) struct state *state = NULL;

	if (home->path)
		return update_file(home->path, edit, context);
	state = store_update(home->store, &update);
	return state ? 0 : -1;
}
