/* SPDX-License-Identifier: LGPL-2.1 */
#ifndef SLOTLB_BASE_THREAD_H
#define SLOTLB_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>
#include "base/util.h"

/* Starts a thread in the background, which leaves every signal to the main one. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all, old;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return error ? fail_errno(error, "cannot start a thread") : 0;
}

#endif
