/* SPDX-License-Identifier: GPL-2.0 */
/* What the subcommands share. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <itrace/itrace.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define __printf(string, first)	__attribute__((format(printf, string, first)))

#define DEFAULT_FILE	"itrace.data"
#define EXIT_USAGE	2
/* What may stand between the items of an option's list */
#define SEPARATORS	", \t\r\n"

struct command {
	const char *name;
	const char *summary;
	const char *help;
	int (*run)(int argc, char **argv);
};

extern const struct command command_record, command_dump, command_info, command_convert,
			    command_report, command_sdt;

/* Messages go to standard error, with control characters escaped. */
void say(const char *format, ...) __printf(1, 2);
_Noreturn void die(const char *format, ...) __printf(1, 2);
_Noreturn void usage_error(const char *format, ...) __printf(1, 2);
/* Dies with itrace_error() if a library call failed. */
int check(int result);
/* Dies if an allocation failed. */
void *need(void *memory);
/* sprintf() into new memory */
char *text_of(const char *format, ...) __printf(1, 2);
/* There is a file for each CPU, and there may be thousands. */
void raise_file_limit(void);

/* getopt_long() that deals with -h, --help and mistakes itself. @letters must hold ":h". */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* The options of every command that reads a trace */
enum { OPTION_KALLSYMS = 256, OPTION_OWN };
#define READING_OPTIONS \
	{ "kallsyms", required_argument, NULL, OPTION_KALLSYMS }, { "help", no_argument, NULL, 'h' }
#define READING_HELP \
	"      --kallsyms FILE   name kernel code from a copy of the traced boot's /proc/kallsyms\n" \
	"\n" \
	"FILE is a recorded file, raw per-CPU files in any order, or - for standard input.\n" \
	"The default is " DEFAULT_FILE ".\n"

/* Opens the files that are left after the options, or dies. */
struct itrace_reader *open_trace(int argc, char **argv, uint64_t flags);

struct format;

/* Converts the files that are left after the options. @path and @object may be NULL. */
int convert(int argc, char **argv, const struct format *format, const char *path,
	    const char *object);

#endif
