// SPDX-License-Identifier: GPL-2.0
/* Opening a trace, with the options that all reading commands share. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/common/progress.h"
#include "lib/read/seek.h"

bool warnings_muted;
/* Two readers of one trace would each give the same warnings. */
static bool has_twin;
static struct table said;
static const char *kallsyms, *sysroot, *vmlinux;
static struct itrace_selection selection = { .size = sizeof(selection), .in_both_lists = true };

static void select_ids(const char *option, char *list, const uint32_t **ids, size_t *count)
{
	for (char *item = first_item(option, list); item; item = strtok(NULL, SEPARATORS)) {
		uint32_t *all = need(reallocarray((void *)*ids, *count + 1, sizeof(*all)));

		*ids = all;
		all[(*count)++] = id_of(option, item, 0, UINT32_MAX);
	}
}

/* N, N-M or N- */
static void set_windows(char *text)
{
	char *dash = strchr(text + !!*text, '-');

	if (dash)
		*dash = '\0';
	selection.first_window = count_of("--window", text, 1);
	selection.last_window = selection.first_window;
	if (dash)
		selection.last_window = dash[1] ? count_of("--window", dash + 1, 1) : UINT64_MAX;
	if (selection.last_window < selection.first_window)
		usage_error("--window takes the lower number first");
}

bool take_reading_option(int option, char *value)
{
	switch (option) {
	case OPTION_KALLSYMS:
		kallsyms = value;
		return true;
	case OPTION_SYSROOT:
		sysroot = value;
		return true;
	case OPTION_VMLINUX:
		vmlinux = value;
		return true;
	case OPTION_SELECT_PID:
		select_ids("--pid", value, &selection.pids, &selection.pid_count);
		return true;
	case OPTION_SELECT_TID:
		select_ids("--tid", value, &selection.tids, &selection.tid_count);
		return true;
	case OPTION_SELECT_OBJECT:
		selection.object = value;
		return true;
	case OPTION_SELECT_WINDOW:
		set_windows(value);
		return true;
	case OPTION_SELECT_SKIP:
		selection.skip = count_of("--skip", value, 0);
		return true;
	case OPTION_SELECT_COUNT:
		selection.count = count_of("--count", value, 1);
		return true;
	default:
		return false;
	}
}

const char *narrowing_option(void)
{
	if (selection.count)
		return "--count";
	if (selection.skip)
		return "--skip";
	if (selection.object)
		return "--object";
	if (selection.first_window)
		return "--window";
	return selection.tid_count ? "--tid" : selection.pid_count ? "--pid" : NULL;
}

void raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void warn(void *context, const char *message)
{
	if (warnings_muted || table_find(&said, message, strlen(message)))
		return;
	if (has_twin)
		need(table_add(&said, message, strlen(message), sizeof(struct bytes)));
	say("warning: %s", message);
}

struct itrace_reader *open_files(const char *const *paths, size_t count, uint64_t flags)
{
	struct itrace_options options = {
		.size = sizeof(options),
		.flags = flags,
		.warn = warn,
		.kallsyms = kallsyms,
		.sysroot = sysroot,
		.vmlinux = vmlinux,
		.progress = progress_show,
	};
	struct itrace_reader *reader;

	raise_file_limit();
	check(itrace_open(&reader, paths, count, &options));
	check(itrace_select(reader, &selection));
	return reader;
}

struct itrace_reader *open_trace(int argc, char **argv, uint64_t flags)
{
	selection.may_seek = true;
	if (optind < argc)
		return open_files((const char *const *)argv + optind, argc - optind, flags);
	if (access(DEFAULT_FILE, F_OK))
		die(DEFAULT_FILE ": %m; name a trace, or make one with 'itrace record'");
	return open_files((const char *[]){ DEFAULT_FILE }, 1, flags);
}

struct itrace_reader *open_trace_again(struct itrace_reader *first, uint64_t flags)
{
	struct itrace_reader *reader;

	check(itrace_open_again(&reader, first, flags));
	reader_speak_as(reader, first);
	has_twin = true;
	return reader;
}

const struct itrace_selection *trace_selection(void)
{
	return &selection;
}

void close_trace(struct itrace_reader *reader)
{
	check(itrace_check_selection(reader));
	itrace_close(reader);
}

void refuse_to_replace_input(int argc, char **argv, const char *path)
{
	struct stat output, input;

	if (stat(path, &output) || !S_ISREG(output.st_mode))
		return;
	for (int i = optind; i < argc || i == optind; i++) {
		const char *name = i < argc ? argv[i] : DEFAULT_FILE;

		if (!(strcmp(name, "-") ? stat(name, &input) : fstat(STDIN_FILENO, &input)) &&
		    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
			die("%s is the trace itself; choose another output", path);
	}
}
