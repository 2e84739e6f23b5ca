// SPDX-License-Identifier: GPL-2.0
#include "shard/hook.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/units.h"

void hook_set(struct hook *hook, const char *name, const char *value)
{
	*APPEND(hook->variables, hook->count) = xasprintf("SLOTLB_%s=%s", name, value);
}

static void set_end(struct hook *hook, const char *end, const struct backend *server)
{
	hook_set(hook, end, server->written);
	*APPEND(hook->variables, hook->count) =
		xasprintf("SLOTLB_%s_HOST=%s", end, shard_host(server).s);
	/* With no digits of precision, port 0 is the empty string. */
	*APPEND(hook->variables, hook->count) = xasprintf("SLOTLB_%s_PORT=%.0u", end, server->port);
}

void hook_set_ends(struct hook *hook, const char *map, const struct backend *from,
		   const struct backend *to)
{
	hook_set(hook, "MAP", map);
	set_end(hook, "FROM", from);
	set_end(hook, "TO", to);
}

void hook_free(struct hook *hook)
{
	for (size_t i = 0; i < hook->count; i++)
		free(hook->variables[i]);
	free(hook->variables);
}

/* The hook's variables come last, which is the place that wins in the shell. */
static char **environment(const struct hook *hook)
{
	char **all = NULL;
	size_t count = 0;

	for (char **variable = environ; *variable; variable++)
		*APPEND(all, count) = *variable;
	for (size_t i = 0; i < hook->count; i++)
		*APPEND(all, count) = hook->variables[i];
	*APPEND(all, count) = NULL;
	return all;
}

static int spawn(const struct hook *hook, const char *command, bool own_group, pid_t *pid)
{
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t files;
	CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	char *arguments[] = { "sh", "-c", (char *)command, NULL };
	AUTOFREE char **variables = environment(hook);
	sigset_t signals;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      (own_group ? POSIX_SPAWN_SETPGROUP : 0));
	return posix_spawn(pid, "/bin/sh", &files, &attributes, arguments, variables);
}

static bool ends_within(pid_t pid, int timeout_ms)
{
	CLEANUP(close_indirect) int fd = pidfd_open(pid, 0);
	struct pollfd exit = { .fd = fd, .events = POLLIN };

	return fd < 0 || TEMP_FAILURE_RETRY(poll(&exit, 1, timeout_ms));
}

int hook_run(const struct hook *hook, const char *command, int timeout_ms)
{
	bool late;
	pid_t pid;
	int status, error = spawn(hook, command, timeout_ms >= 0, &pid);

	if (error)
		return fail_errno(error, "cannot run the hook");
	late = timeout_ms >= 0 && !ends_within(pid, timeout_ms);
	if (late)
		kill(-pid, SIGKILL);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return fail_errno(errno, "cannot wait for the hook");
	if (late)
		return fail("the hook ran for over %s", duration_text(timeout_ms).s);
	if (WIFSIGNALED(status))
		return fail("the hook died of signal %d", WTERMSIG(status));
	return WEXITSTATUS(status) ? fail("the hook exited with status %d", WEXITSTATUS(status)) :
				     0;
}
