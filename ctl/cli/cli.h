/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frame of slotctl. A command registers itself, and one table drives dispatch and help:
 *
 *	COMMAND(remove, .name = "remove", .arguments = "SERVICE ADDRESS...",
 *		.summary = "Take backends away", .group = GROUP_BACKENDS,
 *		.min_args = 2, .max_args = ANY_ARGS, .options = remove_options, .run = run_remove);
 */
#ifndef SLOTLB_CLI_CLI_H
#define SLOTLB_CLI_CLI_H

#include <limits.h>
#include "base/registry.h"
#include "base/util.h"

enum { EXIT_USAGE = 2, ANY_ARGS = INT_MAX };

/* In the order of the help. */
enum command_group {
	GROUP_DIRECTOR,
	GROUP_SERVICES,
	GROUP_BACKENDS,
	GROUP_INSPECT,
	GROUP_CONFIG,
	GROUP_SHARDS,
	GROUP_FLEET,
	GROUP_HOST,
	GROUP_COUNT,
};

/* A table of these ends with an empty one. */
struct cli_option {
	const char *name;  /* without the dashes */
	const char *value; /* what the help calls its argument; NULL for a flag */
	const char *help;
	char letter;
};

struct given_option {
	const char *name;
	const char *value; /* "" for a flag */
};

struct call {
	const struct command *command;
	const char *device; /* -d, or NULL */
	const char *file;   /* -f, or NULL */
	const char *store;  /* --store or SLOTLB_STORE, or NULL */
	bool json, verbose;
	char **args; /* what follows the command's name, without the options */
	int arg_count;
	struct given_option *options; /* in the order given */
	size_t option_count;
};

struct command {
	const char *name; /* one word or two */
	const char *arguments;
	const char *summary; /* one line, with no full stop */
	const char *details; /* optional, for the command's own help */
	enum command_group group;
	int order; /* within the group; ties go by name */
	int min_args, max_args;
	bool takes_file; /* others refuse -f, lest a change meant for a file reach a device */
	const struct cli_option *options;
	const struct cli_option *(*more_options)(void); /* a table that is built at run time */
	/* Returns 0; -1 from fail(), which the frame prints; or an exit status. */
	int (*run)(const struct call *call);
};

#define COMMAND(id, ...)                                            \
	static const struct command command_##id = { __VA_ARGS__ }; \
	REGISTER(slotlb_commands, const struct command, command_##id)

/* Prints the current failure and the command's usage, and returns EXIT_USAGE. */
int cli_usage(const struct call *call);
#define fail_usage(call, ...) (failure_set(0, false, __VA_ARGS__), cli_usage(call))

/* The last value given for an option, or NULL. */
const char *cli_value(const struct call *call, const char *name);
bool cli_flag(const struct call *call, const char *name);
/* These leave the result alone if the option was not given. On failure, return cli_usage(). */
int cli_number(const struct call *call, const char *name, uint64_t min, uint64_t max,
	       uint64_t *value);
int cli_duration(const struct call *call, const char *name, int64_t *ms);

#endif
