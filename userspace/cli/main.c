// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <unistd.h>

#include <itrace/version.h>

#include "cli/common/cli.h"
#include "cli/common/console.h"
#include "formats/print.h"

static const struct command *const commands[] = {
	&command_record, &command_dump, &command_info, &command_report, &command_diff,
	&command_convert, &command_stat, &command_sdt, &command_doctor,
};

static const struct command *command;
int failure_status = EXIT_FAILURE;

static __printf(1, 0) void vsay(const char *format, va_list args)
{
	/* An escape takes up to four bytes. */
	char message[8192], line[4 * sizeof(message) + sizeof("itrace: ") + 1];
	FILE *out;

	vsnprintf(message, sizeof(message), format, args);
	out = fmemopen(line, sizeof(line), "w");
	if (!out) {
		console_write("itrace: out of memory\n");
		return;
	}
	print(out, "itrace: ");
	print_name(out, message);
	print(out, "\n");
	fclose(out);
	console_write(line);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
	exit(failure_status);
}

void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
	fprintf(stderr, "Try 'itrace %s%s--help'.\n", command ? command->name : "",
		command ? " " : "");
	exit(EXIT_USAGE);
}

int check(int result)
{
	if (result < 0)
		die("%s", itrace_error());
	return result;
}

void *need(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

static _Noreturn void finish(int status)
{
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		die("cannot write to standard output: %m");
	exit(status);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	for (;;) {
		int option = getopt_long(argc, argv, letters, options, NULL);

		switch (option) {
		case 'h':
			fputs(command->help, stdout);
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

void raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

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
	name = argv[1 + wants_help];
	if (!name) {
		print_help(stdout);
		finish(EXIT_SUCCESS);
	}

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i]->name, name))
			command = commands[i];
	}
	if (!command)
		usage_error("unknown command '%s'", name);
	if (wants_help)
		fputs(command->help, stdout);
	finish(wants_help ? EXIT_SUCCESS : command->run(argc - 1, argv + 1));
}
