// SPDX-License-Identifier: LGPL-2.1
#include "state/shared.h"

#include <stdlib.h>
#include <unistd.h>
#include "state/trust.h"

enum { CONTENTION_MS = 60 * 1000, MAX_BACKOFF_MS = 250, READ_TRIES = 5 };

/* A damaged copy is as good as none: the store will replace it. */
static struct state *read_copy(struct store *store)
{
	struct state *copy = store->keeps_copy ? store_read_file(store) : NULL;

	return copy ? copy : state_new();
}

/* Commands and the controller race to do this, and the copy only moves forwards. */
static int write_copy(struct store *store, const struct state *state, const struct buffer *text)
{
	CLEANUP(close_indirect) int lock = -1;
	CLEANUP(state_free_indirect) struct state *copy = NULL;

	if (!store->keeps_copy || !state->origin)
		return 0;
	lock = store_lock_file(store);
	if (lock < 0)
		return -1;
	copy = read_copy(store);
	if (state_descends(copy, state) || state_check_trust(state, copy))
		return 0;
	return file_replace(store->path, text->data, text->size);
}

static struct state *assemble(struct etcd *etcd, const struct head *head,
			      const struct buffer *known)
{
	CLEANUP(buffer_free) struct buffer text = {};
	struct state *state;

	if (head->value.size && chunks_read(etcd, head, known, &text))
		return NULL;
	state = head->value.size ? state_parse(&text) : state_new();
	if (state)
		state->shared = true;
	else
		(void)fail_within("cannot use the state in etcd");
	return state;
}

/* Chunks that @known has are not read, so only without it is a lost one sure to be noticed. */
static struct state *fetch(struct etcd *etcd, struct head *head, const struct state *known)
{
	const struct buffer *cache = known ? &known->text : &(struct buffer){};
	struct state *state = NULL;

	/* A compaction can come between reading the head and reading its chunks. */
	for (int i = 0; !state && i < READ_TRIES && (!i || strstr(failure(), "compacted")); i++)
		state = head_read(etcd, head) ? NULL : assemble(etcd, head, cache);
	if (!state && failure_is(FAILURE_DAMAGED)) {
		AUTOFREE char *cause = xstrdup(failure());

		(void)fail_as(
			FAILURE_DAMAGED,
			"%s; 'slotctl fleet restore' on a director, or 'slotctl apply --prune FILE', mends it",
			cause);
	}
	return state;
}

int shared_take(struct store *store, struct etcd *etcd)
{
	/* The copy is read first, so that it cannot be ahead of the store for a good reason. */
	CLEANUP(state_free_indirect) struct state *copy = read_copy(store);
	CLEANUP(head_free) struct head head = {};
	CLEANUP(state_free_indirect) struct state *state = fetch(etcd, &head, copy);

	return !state || state_check_trust(state, copy) ? -1 :
							  write_copy(store, state, &state->text);
}

static struct state *read_shared(struct store *store)
{
	CLEANUP(state_free_indirect) struct state *copy = NULL;
	CLEANUP(head_free) struct head head = {};
	struct state *state;

	if (store->shared->follower)
		return store_read_local(store);
	copy = read_copy(store);
	state = fetch(store->shared->etcd, &head, copy);
	if (state ? !state_check_trust(state, copy) : !copy->origin || !failure_is(FAILURE_DAMAGED))
		return state;
	report("%s", failure());
	state_free(state);
	return store_read_local(store);
}

struct attempt {
	struct store_update *update;
	const struct state *copy;
};

/* An adoption is a change in itself where this director would refuse the store without one. */
static int edit(struct state *state, void *context)
{
	const struct attempt *attempt = context;

	state->changed |= attempt->update->adopt && state_check_trust(state, attempt->copy);
	return attempt->update->edit(state, attempt->update->edit_context);
}

static int vet(struct state *state, void *context)
{
	const struct attempt *attempt = context;
	const struct store_update *update = attempt->update;

	if (state_check_trust(state, attempt->copy))
		return -1;
	return update->vet ? update->vet(state, update->vet_context) : 0;
}

/* An adoption replaces a damaged store whole. A director's copy then supplies the drains. */
static struct state *fetch_to_adopt(struct store *store, struct head *head)
{
	struct state *state = fetch(store->shared->etcd, head, NULL);

	if (state || !failure_is(FAILURE_DAMAGED))
		return state;
	head->value.size = 0;
	state = read_copy(store);
	state->shared = state->changed = true;
	state_note(state, "the state in etcd was damaged, and has been written anew");
	return state;
}

/* Returns 1 if another writer got in first. @state goes in as the last try, if there was one. */
static int try_update(struct store *store, struct store_update *update, const struct state *copy,
		      struct state **state)
{
	CLEANUP(state_free_indirect) struct state *last = *state;
	struct attempt attempt = { update, copy };
	struct store_update wrapped = *update;
	CLEANUP(head_free) struct head head = {};
	CLEANUP(buffer_free) struct buffer text = {};
	int result = 0;

	wrapped.edit = edit;
	wrapped.vet = vet;
	wrapped.edit_context = wrapped.vet_context = &attempt;
	*state = update->adopt ? fetch_to_adopt(store, &head) :
				 fetch(store->shared->etcd, &head, last ? last : copy);
	if (!*state)
		return -1;
	/* A write whose reply was lost is sent again, and then loses to itself. */
	if (!last || !state_descends(*state, last)) {
		if (store_edit(*state, &wrapped, &text))
			return -1;
		update->changed = wrapped.changed;
		result = update->changed ? chunks_write(store->shared->etcd, &head, &text) : 0;
	}
	if (result < 0 && !failure_is(FAILURE_REFUSED))
		return fail_within("the change may or may not be stored, and is safe to repeat");
	if (!result && write_copy(store, *state, text.size ? &text : &(*state)->text))
		report("the change is stored, but not in this director's copy: %s", failure());
	return result;
}

static struct state *update_shared(struct store *store, struct store_update *update)
{
	CLEANUP(state_free_indirect) struct state *copy = read_copy(store);
	int64_t deadline = monotonic_ms() + CONTENTION_MS;
	unsigned int backoff_ms = 8;
	struct state *state = NULL;
	int result;

	while ((result = try_update(store, update, copy, &state)) > 0 &&
	       monotonic_ms() < deadline) {
		backoff_ms = MIN(2 * backoff_ms, MAX_BACKOFF_MS);
		usleep(arc4random_uniform(backoff_ms * 1000));
	}
	if (!result)
		return state;
	if (result > 0)
		(void)fail(
			"other writers kept changing the store for a minute; nothing was changed");
	state_free(state);
	return NULL;
}

void store_keep_copy(struct store *store, const char *stem)
{
	if (!store->shared)
		return;
	free(store->stem);
	free(store->path);
	store->stem = xasprintf("%s%s", strchr(stem, '/') ? "" : "./", stem);
	store->path = store_path(store, "shared");
}

struct etcd *store_etcd(const struct store *store)
{
	return store->shared->etcd;
}

struct state *store_read_header(struct store *store)
{
	CLEANUP(head_free) struct head head = {};
	struct state *state;

	if (head_read(store->shared->etcd, &head))
		return NULL;
	state = head.value.size ? state_parse_header(&head.value) : state_new();
	if (!state && failure_is(FAILURE_DAMAGED))
		return state_new();
	if (!state)
		(void)fail_within("cannot use the state in etcd");
	return state;
}

int store_restore(struct store *store)
{
	CLEANUP(state_free_indirect) struct state *copy = read_copy(store);
	CLEANUP(state_free_indirect) struct state *stored = NULL;
	CLEANUP(head_free) struct head head = {};
	CLEANUP(buffer_free) struct buffer text = {};
	int result;

	if (!copy->origin)
		return fail("there is no copy of the state here; run this on a director");
	stored = fetch(store->shared->etcd, &head, NULL);
	if (!stored && !failure_is(FAILURE_DAMAGED))
		return -1;
	if (stored && !state_check_trust(stored, copy))
		return 0;
	copy->shared = true;
	copy->adoption = MAX(copy->adoption + 1, (uint64_t)wall_ms());
	store_mark_write(copy);
	state_format(copy, &text);
	/* No chunk of a damaged store is to be relied on. */
	head.value.size = 0;
	result = chunks_write(store->shared->etcd, &head, &text);
	if (result > 0)
		return fail("the store changed meanwhile; look at it again");
	return result || write_copy(store, copy, &text) ? -1 : 1;
}

static void close_shared(struct store *store)
{
	shared_unfollow(store);
	etcd_close(store->shared->etcd);
	free(store->shared);
}

int shared_open(struct store *store)
{
	static const struct store_ops ops = { read_shared, update_shared, shared_follow,
					      close_shared };

	store->ops = &ops;
	store->shared = xcalloc(1, sizeof(*store->shared));
	store->shared->etcd = etcd_open(store->url);
	return store->shared->etcd ? 0 : -1;
}
