/* SPDX-License-Identifier: GPL-2.0 */
/* What the subcommands share. */
#ifndef CLI_COMMON_CLI_H
#define CLI_COMMON_CLI_H

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <itrace/itrace.h>

#include "support/message.h"
#include "support/need.h"

#define DEFAULT_FILE	"itrace.data"
/* What may stand between the items of an option's list */
#define SEPARATORS	", \t\r\n"

struct command {
	const char *name;
	const char *summary;
	const char *help;
	int (*run)(int argc, char **argv);
};

/* For a trace that is read more than once: keeps back the reader's warnings. */
extern bool warnings_muted;

/* There is a file for each CPU, and there may be thousands. */
void raise_file_limit(void);

/* Exits, or dies if standard output could not be written. */
_Noreturn void finish(int status);
_Noreturn void run_subcommand(const struct command *command, int argc, char **argv);

/* getopt_long() that deals with -h, --help and mistakes itself. @letters must hold ":h". */
int next_option(int argc, char **argv, const char *letters, const struct option *options);
/* An option's value, as 5000, 5,000, 5e3 or 5k */
uint64_t count_of(const char *option, const char *text, unsigned int lowest);
/* Returns the first item of a list that must have one; strtok(NULL, ...) gives the others. */
char *first_item(const char *option, char *list);
/* An item that names a process or a thread. @lowest is 0 or 1. */
uint32_t id_of(const char *option, const char *text, uint32_t lowest, uint32_t highest);

/* The options of every command that reads a trace */
enum {
	OPTION_KALLSYMS = 256,
	OPTION_SYSROOT,
	OPTION_VMLINUX,
	OPTION_SELECT_PID,
	OPTION_SELECT_TID,
	OPTION_SELECT_OBJECT,
	OPTION_SELECT_WINDOW,
	OPTION_SELECT_SKIP,
	OPTION_SELECT_COUNT,
	OPTION_OWN
};

#define READING_OPTIONS \
	{ "kallsyms", required_argument, NULL, OPTION_KALLSYMS }, \
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT }, \
	{ "vmlinux", required_argument, NULL, OPTION_VMLINUX }, \
	{ "help", no_argument, NULL, 'h' }
#define FINDING_HELP \
	"      --sysroot DIR     look for programs, libraries and debug files under DIR first\n" \
	"      --vmlinux FILE    take the kernel's source lines from FILE\n" \
	"      --kallsyms FILE   name kernel code from a copy of the traced boot's /proc/kallsyms\n"
#define READING_HELP \
	FINDING_HELP \
	"\n" \
	"FILE is a recorded file, raw per-CPU files in any order, or - for standard input.\n" \
	"The default is " DEFAULT_FILE ".\n"

/* Those of the commands that can read a part of it. Their help goes before READING_HELP. */
#define SELECTING_OPTIONS \
	{ "pid", required_argument, NULL, OPTION_SELECT_PID }, \
	{ "tid", required_argument, NULL, OPTION_SELECT_TID }, \
	{ "object", required_argument, NULL, OPTION_SELECT_OBJECT }, \
	{ "window", required_argument, NULL, OPTION_SELECT_WINDOW }, \
	{ "skip", required_argument, NULL, OPTION_SELECT_SKIP }, \
	{ "count", required_argument, NULL, OPTION_SELECT_COUNT }
#define SELECTING_HELP \
	"      --pid PID,...     only these processes\n" \
	"      --tid TID,...     only these threads\n" \
	"      --object PATH     only instructions of this program or library\n" \
	"      --window N[-M]    only these windows of the recording\n" \
	"      --skip N          leave out the first N of the instructions that remain\n" \
	"      --count N         and stop after N more\n"

/* For next_option(): returns whether it is one of those above. */
bool take_reading_option(int option, char *value);
/* The last to apply of the selecting options that were given, or NULL */
const char *narrowing_option(void);

/* These apply those options, or die. open_trace() takes the files that follow the options. */
struct itrace_reader *open_files(const char *const *paths, size_t count, uint64_t flags);
struct itrace_reader *open_trace(int argc, char **argv, uint64_t flags);
/* Another reader of that trace, with no selection. Close it first. */
struct itrace_reader *open_trace_again(struct itrace_reader *first, uint64_t flags);
const struct itrace_selection *trace_selection(void);
/* After reading to the end. Dies if the options selected nothing. */
void close_trace(struct itrace_reader *reader);

/* Dies if the output @path is one of the files that follow the options. */
void refuse_to_replace_input(int argc, char **argv, const char *path);

#endif
