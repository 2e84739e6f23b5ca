// SPDX-License-Identifier: GPL-2.0
#include "cli/help.h"

#include <stdlib.h>
#include <string.h>

REGISTRY(slotlb_commands, const struct command, commands, commands_end);

const struct cli_option global_options[] = {
	{ "device", "DEVICE", "The director's device; optional if only one runs slotlb", 'd' },
	{ "file", "FILE", "Read a configuration file instead of a device", 'f' },
	{ "store", "URL", "Shared state: etcd://HOST:PORT[,HOST:PORT...] (or SLOTLB_STORE)", 0 },
	{ "json", NULL, "Print JSON", 0 },
	{ "verbose", NULL, "Also print what the libraries say", 'v' },
	{ "help", NULL, "Describe slotctl, or a command", 'h' },
	{ "version", NULL, "Print the version", 'V' },
	{},
};

static const char *const group_titles[GROUP_COUNT] = {
	[GROUP_DIRECTOR] = "The director", [GROUP_SERVICES] = "Services",
	[GROUP_BACKENDS] = "Backends",	   [GROUP_INSPECT] = "Looking inside",
	[GROUP_CONFIG] = "Configuration",  [GROUP_SHARDS] = "Shard maps",
	[GROUP_FLEET] = "Fleets",	   [GROUP_HOST] = "On a backend",
};

static int by_help_order(const void *left, const void *right)
{
	const struct command *a = *(const struct command *const *)left;
	const struct command *b = *(const struct command *const *)right;

	if (a->group != b->group)
		return (int)a->group - (int)b->group;
	return a->order != b->order ? a->order - b->order : strcmp(a->name, b->name);
}

const struct command *const *commands_sorted(size_t *count)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.PointerSub): they bound one section. */
	*count = commands_end - commands;
	if (*count)
		qsort(commands, *count, sizeof(void *), by_help_order);
	return commands;
}

struct cli_option *command_options(const struct command *command)
{
	const struct cli_option *tables[] = {
		command->options,
		command->more_options ? command->more_options() : NULL,
	};
	struct cli_option *options = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct cli_option *option = tables[i]; option && option->name; option++)
			*APPEND(options, count) = *option;
	return array_grow(options, count, sizeof(*options));
}

bool command_is_under(const struct command *command, const char *word)
{
	size_t length = strlen(word);

	return !strncmp(command->name, word, length) && command->name[length] == ' ';
}

static void print_options(FILE *out, const char *title, const struct cli_option *option)
{
	if (option->name)
		fprintf(out, "\n%s:\n", title);
	for (; option->name; option++) {
		char letter[] = { '-', option->letter, ',', '\0' };
		AUTOFREE char *left = xasprintf("%3s --%s %s", option->letter ? letter : "",
						option->name, option->value ? option->value : "");

		fprintf(out, "  %-30s %s\n", left, option->help);
	}
}

void help_commands(FILE *out, const char *word)
{
	enum command_group group = GROUP_COUNT;
	size_t count;
	const struct command *const *all = commands_sorted(&count);

	fprintf(out, "Usage: slotctl [OPTION...] COMMAND [ARGUMENT...]\n");
	for (size_t i = 0; i < count; i++) {
		if (word && !command_is_under(all[i], word))
			continue;
		if (all[i]->group != group)
			fprintf(out, "\n%s:\n", group_titles[all[i]->group]);
		group = all[i]->group;
		fprintf(out, "  %-18s %s\n", all[i]->name, all[i]->summary);
	}
	print_options(out, "Options, before or after the command", global_options);
	fprintf(out, "\n'slotctl COMMAND --help' describes a command.\n");
}

static void print_usage(FILE *out, const struct command *command)
{
	fprintf(out, "Usage: slotctl %s [OPTION...]%s%s\n", command->name,
		command->arguments ? " " : "", command->arguments ? command->arguments : "");
}

void help_command(const struct command *command)
{
	AUTOFREE struct cli_option *options = command_options(command);

	print_usage(stdout, command);
	printf("\n%s.\n", command->summary);
	if (command->details)
		printf("\n%s\n", command->details);
	print_options(stdout, "Options", options);
	print_options(stdout, "Options of every command", global_options);
}

int cli_usage(const struct call *call)
{
	report("%s", failure());
	if (call->command)
		print_usage(stderr, call->command);
	else
		fprintf(stderr, "'slotctl --help' lists the commands.\n");
	return EXIT_USAGE;
}
