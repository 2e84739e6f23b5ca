// SPDX-License-Identifier: LGPL-2.1
#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct team {
	int (*step)(size_t index, void *context);
	void *context;
	size_t count;
	atomic_size_t next;
	atomic_bool failed;
	char *message;
};

static void *work(void *argument)
{
	struct team *team = argument;
	size_t index;

	while ((index = atomic_fetch_add(&team->next, 1)) < team->count)
		if (team->step(index, team->context) && !atomic_exchange(&team->failed, true))
			team->message = xstrdup(failure());
	return NULL;
}

int parallel_for(size_t count, unsigned int threads, int (*step)(size_t index, void *context),
		 void *context)
{
	struct team team = { .step = step, .context = context, .count = count };
	AUTOFREE pthread_t *others = xcalloc(threads, sizeof(*others));
	size_t started = 0;
	int result;

	/* This thread works too, so the job gets done even if no other can start. */
	while (started + 1 < MIN(threads, count) &&
	       !pthread_create(&others[started], NULL, work, &team))
		started++;
	work(&team);
	while (started)
		pthread_join(others[--started], NULL);
	result = team.message ? fail("%s", team.message) : 0;
	free(team.message);
	return result;
}
