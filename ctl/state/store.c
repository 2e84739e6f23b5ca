// SPDX-License-Identifier: LGPL-2.1
/* The stores' common front, and the store that is a file. */
#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>
#include "state/shared.h"
#include "state/store_ops.h"

#define STATE_DIR "/var/lib/slotlb"
#define NETNS_DIR "/run/netns"
/* No device can have this name: it is too long. */
#define NO_DEVICE "without-a-device"

enum { MAX_STATE_SIZE = 1 << 30 };

char *namespace_name(void)
{
	DIR *names = opendir(NETNS_DIR);
	int fd = names ? dirfd(names) : -1;
	struct stat ours, other;
	struct dirent *name;
	char *found = NULL;

	if (fd >= 0 && !stat("/proc/self/ns/net", &ours))
		while (!found && (name = readdir(names)))
			if (!fstatat(fd, name->d_name, &other, 0) && other.st_dev == ours.st_dev &&
			    other.st_ino == ours.st_ino)
				found = xstrdup(name->d_name);
	if (names)
		closedir(names);
	return found;
}

/* Each namespace may have an eth0. Only its name identifies it across a reboot. */
static char *default_directory(void)
{
	AUTOFREE char *name = namespace_name();

	return name ? xasprintf(STATE_DIR "/netns/%s", name) : xstrdup(STATE_DIR);
}

char *store_path(const struct store *store, const char *suffix)
{
	return xasprintf("%s.%s", store->stem, suffix);
}

struct state *store_read_file(struct store *store)
{
	CLEANUP(buffer_free) struct buffer text = {};
	struct state *state;

	if (file_read(store->path, MAX_STATE_SIZE, &text))
		return errno == ENOENT ? state_new() : NULL;
	state = state_parse(&text);
	if (!state) {
		AUTOFREE char *cause = xstrdup(failure());

		(void)fail(
			"cannot use '%s': %s. Forwarding is as it was. Restore the file, or move it away and run 'slotctl apply --prune FILE'",
			store->path, cause);
	}
	return state;
}

int store_lock_file(const struct store *store)
{
	AUTOFREE char *path = store_path(store, "state-lock");

	return file_lock(path);
}

void store_mark_write(struct state *state)
{
	while (!state->origin)
		arc4random_buf(&state->origin, sizeof(state->origin));
	state->revision++;
	if (!state->shared)
		return;
	if (state->lineage_count == LINEAGE)
		memmove(state->lineage, state->lineage + 1,
			--state->lineage_count * sizeof(*state->lineage));
	state->lineage[state->lineage_count++] = arc4random();
}

int store_edit(struct state *state, struct store_update *update, struct buffer *text)
{
	update->changed = false;
	state->forced = update->force;
	if (update->edit(state, update->edit_context) || state_seal(state))
		return -1;
	if (state->changed && state->shared && update->adopt)
		state->adoption = MAX(state->adoption + 1, (uint64_t)wall_ms());
	if (state->changed)
		store_mark_write(state);
	if (update->vet && update->vet(state, update->vet_context))
		return -1;
	update->changed = state->changed;
	if (state->changed)
		state_format(state, text);
	return 0;
}

static struct state *update_file(struct store *store, struct store_update *update)
{
	CLEANUP(close_indirect) int lock = store_lock_file(store);
	struct state *state = lock < 0 ? NULL : store_read_file(store);
	CLEANUP(buffer_free) struct buffer text = {};

	if (state && !store_edit(state, update, &text) &&
	    (!update->changed || !file_replace(store->path, text.data, text.size)))
		return state;
	state_free(state);
	return NULL;
}

static const struct store_ops file_ops = { .read = store_read_file, .update = update_file };

struct store *store_open(const char *url, const char *device)
{
	const char *given = secure_getenv("SLOTLB_STATE_DIR");
	AUTOFREE char *directory = given && *given ? xstrdup(given) : default_directory();
	struct store *store;

	if (device && (!*device || strchr(device, '/'))) {
		(void)fail("'%s' is not the name of a device", device);
		return NULL;
	}
	store = xcalloc(1, sizeof(*store));
	store->ops = &file_ops;
	store->stem = xasprintf("%s/%s", directory, device ? device : NO_DEVICE);
	store->path = store_path(store, url ? "shared" : "state");
	store->url = url ? xstrdup(url) : NULL;
	store->keeps_copy = device;
	store->watch_fd = -1;
	if (!url || !shared_open(store))
		return store;
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	if (store->ops->close)
		store->ops->close(store);
	close_indirect(&store->watch_fd);
	free(store->stem);
	free(store->path);
	free(store->url);
	free(store);
}

void store_close_indirect(struct store **store)
{
	store_close(*store);
}

struct state *store_read(struct store *store)
{
	return store->ops->read(store);
}

bool store_is_blank(const struct store *store)
{
	return !store->url && access(store->path, F_OK) && errno == ENOENT;
}

char *store_find_sibling(const struct store *store)
{
	int length = (int)(strrchr(store->stem, '/') - store->stem);
	AUTOFREE char *pattern = xasprintf("%.*s/*.state", length, store->stem);
	CLEANUP(globfree) glob_t found = {};

	return glob(pattern, 0, NULL, &found) ? NULL : xstrdup(found.gl_pathv[0]);
}

bool store_is_shared(const struct store *store)
{
	return store->url;
}

const char *store_url(const struct store *store)
{
	return store->url;
}

struct state *store_read_local(struct store *store)
{
	AUTOFREE char *copy = store_path(store, "shared");
	struct store local = *store;
	struct stat own, shared;
	struct state *state;

	/* Commands that only look work without --store, so the later of the two files decides. */
	if (!stat(copy, &shared) && (stat(store->path, &own) || own.st_mtime <= shared.st_mtime))
		local.path = copy;
	state = store_read_file(&local);
	if (state)
		state->shared = store->url || local.path == copy;
	return state;
}

struct state *store_update(struct store *store, struct store_update *update)
{
	struct state *state = store->ops->update(store, update);

	for (size_t at = 0; state && at < state->notes.size;
	     at += strlen(state->notes.data + at) + 1)
		report("%s", state->notes.data + at);
	return state;
}

int store_watch(struct store *store)
{
	AUTOFREE char *directory = xstrdup(store->path);

	if (store->watch_fd >= 0)
		return store->watch_fd;
	*strrchr(directory, '/') = '\0';
	if (file_make_parents(store->path))
		return -1;
	store->watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (store->watch_fd < 0 ||
	    inotify_add_watch(store->watch_fd, directory, IN_MOVED_TO | IN_CLOSE_WRITE) < 0)
		return fail_errno(errno, "cannot watch '%s'", directory);
	return store->ops->follow && store->ops->follow(store) ? -1 : store->watch_fd;
}

bool store_watch_clear(struct store *store)
{
	char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	const char *name = strrchr(store->path, '/') + 1;
	const struct inotify_event *event;
	bool changed = false;
	ssize_t length;

	while ((length = read(store->watch_fd, events, sizeof(events))) > 0) {
		for (char *next = events; next < events + length;
		     next += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)next;
			changed |= !event->len || !strcmp(event->name, name);
		}
	}
	return changed;
}
