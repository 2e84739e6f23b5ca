/* SPDX-License-Identifier: GPL-2.0 */
/* The table of commands and their options, for dispatch and help. */
#ifndef SLOTLB_CLI_HELP_H
#define SLOTLB_CLI_HELP_H

#include <stdio.h>
#include "cli/cli.h"

extern const struct cli_option global_options[];

/* Every command, in the order of the help. */
const struct command *const *commands_sorted(size_t *count);
/* The command's own options, ended by an empty one. The caller frees them. */
struct cli_option *command_options(const struct command *command);
/* Whether @word is the first of the command's two. */
bool command_is_under(const struct command *command, const char *word);

/* Lists the commands under @word, or all if it is NULL. */
void help_commands(FILE *out, const char *word);
void help_command(const struct command *command);

#endif
