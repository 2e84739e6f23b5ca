// SPDX-License-Identifier: GPL-2.0
/* The exec check: a program of the user's, which passes by exiting with 0. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/file.h"
#include "health/attempt.h"

enum { MAX_CHILDREN = 256 };
enum { BACKEND, PORT, SERVICE_ADDRESS, FACTS };

static const struct {
	const char *placeholder, *variable;
} names[FACTS] = {
	[BACKEND] = { "{backend}", "SLOTLB_BACKEND" },
	[PORT] = { "{port}", "SLOTLB_PORT" },
	[SERVICE_ADDRESS] = { "{service-address}", "SLOTLB_SERVICE_ADDRESS" },
};

struct words {
	char **items;
	size_t count;
};

static void words_free(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->items[i]);
	free(words->items);
}

static char *fill_in(const char *word, const char *const facts[FACTS])
{
	struct buffer text = {};

	while (*word) {
		size_t i = 0;

		while (i < FACTS &&
		       strncmp(word, names[i].placeholder, strlen(names[i].placeholder)) != 0)
			i++;
		buffer_add(&text, i < FACTS ? facts[i] : word, i < FACTS ? strlen(facts[i]) : 1);
		word += i < FACTS ? strlen(names[i].placeholder) : 1;
	}
	return text.data ?: xstrdup("");
}

/* The controller's own environment may hold the store's password, so only PATH is passed on. */
static void describe(const struct probe *probe, struct words *arguments, struct words *variables)
{
	struct address_text backend = ip_text(&probe->target.backend);
	struct address_text service = ip_text(&probe->target.service);
	AUTOFREE char *port = xasprintf("%.0u", probe->target.port);
	const char *const facts[FACTS] = { probe->host ?: backend.s, port,
					   ip_is_unicast(&probe->target.service) ? service.s : "" };

	for (size_t i = 0; i < probe->check->word_count; i++)
		*APPEND(arguments->items, arguments->count) =
			fill_in(probe->check->command[i], facts);
	for (size_t i = 0; i < FACTS; i++)
		*APPEND(variables->items, variables->count) =
			xasprintf("%s=%s", names[i].variable, facts[i]);
	*APPEND(variables->items, variables->count) =
		xasprintf("PATH=%s", getenv("PATH") ?: "/usr/bin:/bin");
	(void)APPEND(arguments->items, arguments->count);
	(void)APPEND(variables->items, variables->count);
}

static int spawn(struct probe *probe)
{
	CLEANUP(words_free) struct words arguments = {}, variables = {};
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t files;
	CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	sigset_t all;

	describe(probe, &arguments, &variables);
	posix_spawn_file_actions_init(&files);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
	return posix_spawnp(&probe->child, arguments.items[0], &files, &attributes, arguments.items,
			    variables.items);
}

static void on_exit_of_child(int fd, UNUSED short what, void *probe)
{
	siginfo_t end = {};

	/* It stays a zombie until stop(), so that its group's id cannot be reused before then. */
	waitid(P_PIDFD, fd, &end, WEXITED | WNOWAIT);
	if (end.si_code != CLD_EXITED)
		probe_fail(probe, "it died of signal %d", end.si_status);
	else if (end.si_status)
		probe_fail(probe, "it exited with status %d", end.si_status);
	else
		probe_pass(probe);
}

static void launch(struct probe *probe)
{
	int error = spawn(probe);

	if (error) {
		probe->child = 0;
		if (error == EAGAIN || error == ENOMEM)
			probe_fail_errno(probe, error);
		else
			probe_fail(probe, "cannot run '%s': %s", probe->check->command[0],
				   strerror(error));
		return;
	}
	probe->prober->children++;
	probe->fd = pidfd_open(probe->child, 0);
	if (probe->fd < 0)
		probe_fail_errno(probe, errno);
	else
		probe_await(probe, EV_READ, on_exit_of_child);
}

static void leave_queue(struct probe *probe)
{
	if (probe->queued)
		TAILQ_REMOVE(&probe->prober->queue, probe, in_queue);
	probe->queued = false;
}

static void admit(struct prober *prober)
{
	while (prober->children < MAX_CHILDREN && !TAILQ_EMPTY(&prober->queue)) {
		struct probe *probe = TAILQ_FIRST(&prober->queue);

		leave_queue(probe);
		probe_allow_time(probe);
		launch(probe);
	}
}

/* Probes keep their phase, so one that was turned away would be turned away every time. */
static void start(struct probe *probe)
{
	if (!probe->prober->runs_programs) {
		probe_fail(probe, NO_PROGRAMS);
		return;
	}
	event_del(probe->timer);
	TAILQ_INSERT_TAIL(&probe->prober->queue, probe, in_queue);
	probe->queued = true;
	admit(probe->prober);
}

static void reap(int fd, UNUSED short what, void *context)
{
	struct prober *prober = context;
	siginfo_t end;

	waitid(P_PIDFD, fd, &end, WEXITED);
	close(fd);
	prober->children--;
	admit(prober);
}

/* A child that is stuck in the kernel may take any time to die, so the loop does the waiting. */
static void stop(struct probe *probe)
{
	leave_queue(probe);
	if (!probe->child)
		return;
	kill(-probe->child, SIGKILL);
	if (probe->fd < 0 ||
	    event_base_once(probe->prober->base, probe->fd, EV_READ, reap, probe->prober, NULL)) {
		waitpid(probe->child, NULL, 0);
		probe->prober->children--;
	} else {
		probe->fd = -1;
	}
	probe->child = 0;
}

const struct probe_kind probe_exec = { .start = start, .stop = stop };
