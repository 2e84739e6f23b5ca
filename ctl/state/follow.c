// SPDX-License-Identifier: LGPL-2.1
/* The thread that keeps a director's copy of a shared store up to date. */
#include <stdlib.h>
#include <unistd.h>
#include "base/thread.h"
#include "state/shared.h"

/* A watch that has stalled looks like a store at rest, so the head is also read this often. */
enum { PROBE_MS = 1000, MAX_PROBLEM = 1 << 20 };

char *store_problem(const struct store *store)
{
	AUTOFREE char *path = store_path(store, "problem");
	struct buffer text = {};

	if (!file_read(path, MAX_PROBLEM, &text) && text.size)
		return text.data;
	buffer_free(&text);
	return NULL;
}

/* The words up to the first colon tell one kind of trouble from another. Each is logged once. */
static void set_problem(struct store *store, const char *problem)
{
	AUTOFREE char *path = store_path(store, "problem");
	AUTOFREE char *text = problem ? xstrdup(problem) : NULL;
	char **old = &store->shared->problem;

	if (text && *old ? !strncmp(text, *old, strcspn(text, ":") + 1) : text == *old)
		return;
	if (text) {
		report("%s", text);
		file_replace(path, text, strlen(text));
	} else {
		report("following the store again");
		unlink(path);
	}
	free(*old);
	*old = text ? xstrdup(text) : NULL;
}

/* Returns whether there was news. */
static bool refresh(struct store *store)
{
	struct shared *shared = store->shared;
	CLEANUP(head_free) struct head head = {};
	int result = head_read(shared->follower, &head);
	bool news = !result && (head.value.size != shared->seen.size ||
				(head.value.size &&
				 memcmp(head.value.data, shared->seen.data, head.value.size) != 0));

	if (!result && (news || shared->problem || !shared->seen.data))
		result = shared_take(store, shared->follower);
	if (head.value.data) {
		shared->seen.size = 0;
		buffer_add(&shared->seen, head.value.data, head.value.size);
	}
	if (!etcd_is_interrupted(shared->follower))
		set_problem(store, result ? failure() : NULL);
	return news;
}

static void *follow(void *context)
{
	struct store *store = context;
	struct etcd *etcd = store->shared->follower;

	while (!etcd_is_interrupted(etcd)) {
		bool told = etcd_wait(etcd, HEAD_KEY, PROBE_MS);

		if (refresh(store) && !told)
			etcd_wait_reset(etcd);
	}
	return NULL;
}

int shared_follow(struct store *store)
{
	struct shared *shared = store->shared;
	AUTOFREE char *old_problem = store_path(store, "problem");

	shared->follower = etcd_open(store->url);
	if (!shared->follower)
		return -1;
	/* What a follower reads is the copy, also on a machine that has no device. */
	store->keeps_copy = true;
	unlink(old_problem);
	/* A director that starts from an old copy would take the wrong backends for the bases. */
	refresh(store);
	if (!thread_start(&shared->thread, follow, store))
		return 0;
	etcd_close(shared->follower);
	shared->follower = NULL;
	return -1;
}

void shared_unfollow(struct store *store)
{
	struct shared *shared = store->shared;

	if (shared->follower) {
		etcd_interrupt(shared->follower);
		pthread_join(shared->thread, NULL);
	}
	etcd_close(shared->follower);
	buffer_free(&shared->seen);
	free(shared->problem);
}
