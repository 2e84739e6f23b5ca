// SPDX-License-Identifier: GPL-2.0
/* From the command line to a command, and from its result to an exit status. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include "base/units.h"
#include "cli/help.h"
#include "cli/output.h"

/* getopt_long() returns this plus its index for a long option. */
enum { LONG_OPTION = 256 };

struct parser {
	struct cli_option *specs;
	size_t count;
	struct option *longs;
	char *letters;
};

const char *cli_value(const struct call *call, const char *name)
{
	for (size_t i = call->option_count; i-- > 0;)
		if (!strcmp(call->options[i].name, name))
			return call->options[i].value;
	return NULL;
}

bool cli_flag(const struct call *call, const char *name)
{
	return cli_value(call, name);
}

int cli_number(const struct call *call, const char *name, uint64_t min, uint64_t max,
	       uint64_t *value)
{
	const char *text = cli_value(call, name);

	return text && number_parse(text, min, max, value) ? fail_within("--%s", name) : 0;
}

int cli_duration(const struct call *call, const char *name, int64_t *ms)
{
	const char *text = cli_value(call, name);

	return text && duration_parse(text, ms) ? fail_within("--%s", name) : 0;
}

static void parser_add(struct parser *parser, const struct cli_option *table)
{
	for (; table && table->name; table++)
		*APPEND(parser->specs, parser->count) = *table;
}

/* Until the command is known, parsing stops at the first word that is not an option. */
static void parser_init(struct parser *parser, const struct command *command)
{
	AUTOFREE struct cli_option *own = command ? command_options(command) : NULL;
	char *letter;

	parser_add(parser, own);
	parser_add(parser, global_options);
	parser->longs = xcalloc(parser->count + 1, sizeof(*parser->longs));
	parser->letters = xcalloc(2 * parser->count + 3, 1);
	letter = stpcpy(parser->letters, command ? "-:" : "+:");
	for (size_t i = 0; i < parser->count; i++) {
		const struct cli_option *spec = &parser->specs[i];

		parser->longs[i] =
			(struct option){ spec->name, !!spec->value, NULL, LONG_OPTION + (int)i };
		if (spec->letter)
			letter += sprintf(letter, "%c%s", spec->letter, spec->value ? ":" : "");
	}
}

static void parser_free(struct parser *parser)
{
	free(parser->specs);
	free(parser->longs);
	free(parser->letters);
}

static const struct cli_option *parser_find(const struct parser *parser, int code)
{
	for (size_t i = 0; i < parser->count; i++)
		if (code == LONG_OPTION + (int)i || code == parser->specs[i].letter)
			return &parser->specs[i];
	return NULL;
}

/* Reads what follows argv[0]. Returns the index of the first word that it left. */
static int parse_options(struct call *call, int argc, char **argv)
{
	CLEANUP(parser_free) struct parser parser = {};

	parser_init(&parser, call->command);
	for (optind = 0;;) {
		const char *word = argv[MAX(optind, 1)];
		int code = getopt_long(argc, argv, parser.letters, parser.longs, NULL);
		const struct cli_option *spec = parser_find(&parser, code);

		if (code == -1)
			return optind;
		if (code == 1)
			call->args[call->arg_count++] = optarg;
		else if (code == ':')
			return fail("'%s' needs a value", word);
		else if (!spec)
			return fail("unknown option '%s'", word);
		else
			*APPEND(call->options, call->option_count) =
				(struct given_option){ spec->name, spec->value ? optarg : "" };
	}
}

static const struct command *find_command(const char *first, const char *second)
{
	const struct command *found = NULL;
	size_t count;
	const struct command *const *all = commands_sorted(&count);

	for (size_t i = 0; i < count; i++) {
		if (second && command_is_under(all[i], first) &&
		    !strcmp(all[i]->name + strlen(first) + 1, second))
			return all[i];
		if (!strcmp(all[i]->name, first) && !strchr(first, ' '))
			found = all[i];
	}
	return found;
}

static bool has_subcommands(const char *word)
{
	size_t count;
	const struct command *const *all = commands_sorted(&count);

	for (size_t i = 0; i < count; i++)
		if (command_is_under(all[i], word))
			return true;
	return false;
}

/* Leaves in @words what follows the leading options. It may find no command there. */
static int parse(struct call *call, int argc, char **argv, char ***words)
{
	int next = parse_options(call, argc, argv);

	if (next < 0)
		return -1;
	if (argv[next] && !strcmp(argv[next], "help")) {
		*APPEND(call->options, call->option_count) = (struct given_option){ "help", "" };
		next++;
	}
	*words = argv + next;
	call->command = argv[next] ? find_command(argv[next], argv[next + 1]) : NULL;
	if (!call->command)
		return 0;

	next += !!strchr(call->command->name, ' ');
	argv += next;
	next = parse_options(call, argc - next, argv);
	if (next < 0)
		return -1;
	while (argv[next])
		call->args[call->arg_count++] = argv[next++];
	return 0;
}

static int without_command(const struct call *call, char **words)
{
	const char *second = words[0] ? words[1] : NULL;
	bool help = cli_flag(call, "help");

	if (words[0] && !has_subcommands(words[0]))
		return fail_usage(call, "unknown command '%s'", words[0]);
	if (second && (!strcmp(second, "--help") || !strcmp(second, "-h")))
		help = true;
	else if (second)
		report("unknown command '%s %s'", words[0], second);
	help_commands(help ? stdout : stderr, words[0]);
	return help ? 0 : EXIT_USAGE;
}

static int run(struct call *call)
{
	const struct command *command = call->command;
	const char *store = getenv("SLOTLB_STORE");

	call->device = cli_value(call, "device");
	call->file = cli_value(call, "file");
	call->store = cli_value(call, "store");
	if (!call->store && store && *store)
		call->store = store;
	call->json = cli_flag(call, "json");
	call->verbose = cli_flag(call, "verbose");

	if (call->arg_count < command->min_args)
		return fail_usage(call, "'%s' needs more arguments", command->name);
	if (call->arg_count > command->max_args)
		return fail_usage(call, "unexpected argument '%s'", call->args[command->max_args]);
	if (call->file && !command->takes_file)
		return fail_usage(call, "'%s' does not work on a file (-f)", command->name);
	return command->run(call);
}

static int dispatch(struct call *call, int argc, char **argv)
{
	char **words;

	if (parse(call, argc, argv, &words))
		return cli_usage(call);
	if (cli_flag(call, "version") && cli_flag(call, "json"))
		return print_json(json_pack("{ss}", "version", SLOTLB_VERSION));
	if (cli_flag(call, "version")) {
		printf("slotctl %s\n", SLOTLB_VERSION);
		return 0;
	}
	if (!call->command)
		return without_command(call, words);
	if (!cli_flag(call, "help"))
		return run(call);
	help_command(call->command);
	return 0;
}

int main(int argc, char **argv)
{
	struct call call = { .args = xcalloc(argc + 1, sizeof(*call.args)) };
	int status = dispatch(&call, argc, argv);

	/* Output that was cut short, as by a full disk, must not pass for the whole. */
	if ((fflush(stdout) || ferror(stdout)) && !status)
		status = fail_errno(errno ? errno : EIO, "cannot write the output");
	if (status < 0)
		report("%s", failure());
	free(call.args);
	free(call.options);
	return status < 0 ? EXIT_FAILURE : status;
}
