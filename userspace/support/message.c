// SPDX-License-Identifier: GPL-2.0
#include "support/console.h"
#include "support/message.h"

const char *command_name;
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
	fputs("itrace: ", out);
	itrace_print_name(out, message, NULL);
	fputs("\n", out);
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
	fprintf(stderr, "Try 'itrace %s%s--help'.\n", command_name ?: "", command_name ? " " : "");
	exit(EXIT_USAGE);
}

int check(int result)
{
	if (result < 0)
		die("%s", itrace_error());
	return result;
}
