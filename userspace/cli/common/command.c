// SPDX-License-Identifier: GPL-2.0
/* Runs a subcommand, and reads its options. */
#include "cli/common/cli.h"

static const char *help;

void finish(int status)
{
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		die("cannot write to standard output: %m");
	exit(status);
}

void run_subcommand(const struct command *command, int argc, char **argv)
{
	command_name = command->name;
	help = command->help;
	finish(command->run(argc, argv));
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	for (;;) {
		int option = getopt_long(argc, argv, letters, options, NULL);

		switch (option) {
		case 'h':
			fputs(help, stdout);
			finish(EXIT_SUCCESS);
		case ':':
			usage_error("%s needs a value", argv[optind - 1]);
		case '?':
			if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
				usage_error("unknown option -%c", optopt);
			usage_error("unknown or misused option %s", argv[optind - 1]);
		default:
			if (!take_reading_option(option, optarg))
				return option;
		}
	}
}
