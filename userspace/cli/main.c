// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>

#include <itrace/version.h>

#include "cli/commands.h"

static const struct command *const commands[] = {
	&command_record, &command_dump, &command_info, &command_report, &command_diff,
	&command_calls, &command_crash, &command_check, &command_debug, &command_gdbserver,
	&command_convert, &command_import, &command_verify, &command_stat, &command_sdt,
	&command_doctor,
};

static void print_help(FILE *out)
{
	fputs("Usage: itrace COMMAND [OPTION...]\n"
	      "Record exactly what processes execute, and read the traces.\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExample:\n"
	      "  sudo itrace record -- ls\n"
	      "  sudo itrace report\n\n"
	      "'itrace COMMAND --help' lists a command's options.\n", out);
}

/* Or a trace file could become standard error. They stay closed for a recorded command. */
static void fill_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			exit(EXIT_FAILURE);
	}
}

int main(int argc, char **argv)
{
	static char message_buffer[BUFSIZ];
	const struct command *command = NULL;
	bool wants_help;
	const char *name;

	fill_standard_descriptors();
	setvbuf(stderr, message_buffer, _IOLBF, sizeof(message_buffer));
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("itrace " ITRACE_VERSION);
		finish(EXIT_SUCCESS);
	}
	wants_help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
	if (wants_help && argc == 2) {
		print_help(stdout);
		finish(EXIT_SUCCESS);
	}

	name = argv[1 + wants_help];
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i]->name, name))
			command = commands[i];
	}
	if (!command)
		usage_error("unknown command '%s'", name);
	if (!wants_help)
		run_subcommand(command, argc - 1, argv + 1);
	fputs(command->help, stdout);
	finish(EXIT_SUCCESS);
}
