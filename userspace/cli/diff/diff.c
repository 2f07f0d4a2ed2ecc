// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/diff/diff.h"
#include "lib/read/borrow.h"

static const char help[] =
	"Usage: itrace diff [OPTION...] A B\n"
	"       itrace diff [OPTION...] --windows N,M [FILE]\n"
	"Find the first place where two runs part, with ASLR taken out, or compare their counts.\n"
	"The exit status is 0 if they are the same, 1 if they differ, and 2 on trouble\n"
	"or if the traces cannot tell.\n"
	"\n"
	"      --data            compare data addresses as well as control flow\n"
	"  -k, --kernel          compare the kernel's instructions too\n"
	"      --loader          and the dynamic loader's, which vary with the stack's alignment\n"
	"      --threads TID,TID only this thread of A, with that one of B\n"
	"      --windows N,M     only window N of A, with window M of B or of the same trace\n"
	"\n"
	"      --counts          compare the instructions that each function ran\n"
	"      --by KEY[,KEY...] or each of these, as for report\n"
	"      --threshold PERCENT\n"
	"                        differ only if the total or a row grew by more than this much of\n"
	"                        A's total\n"
	"      --json            the rows that changed, as a JSON array\n"
	"\n"
	SCOPING_HELP
	SELECTING_HELP
	FINDING_HELP
	"\n"
	"Each of A and B is one file, or - for standard input. With --counts, both may be\n"
	"results of 'itrace stat --json'.\n"
	"\n"
	"Examples:\n"
	"  itrace diff works.itrace fails.itrace\n"
	"  itrace diff --data --function verify right.itrace wrong.itrace\n"
	"  itrace diff --counts --threshold 2% main.itrace branch.itrace\n"
	"  itrace diff --counts --threshold 2% main.json branch.json\n"
	"  itrace diff --counts --windows 3,7 server.itrace\n";

enum {
	OPTION_DATA = OPTION_AFTER_SCOPING,
	OPTION_LOADER,
	OPTION_THREADS,
	OPTION_WINDOWS,
	OPTION_COUNTS,
	OPTION_BY,
	OPTION_THRESHOLD,
	OPTION_JSON,
};

static const struct option options[] = {
	{ "data", no_argument, NULL, OPTION_DATA },
	{ "kernel", no_argument, NULL, 'k' },
	{ "loader", no_argument, NULL, OPTION_LOADER },
	{ "threads", required_argument, NULL, OPTION_THREADS },
	{ "windows", required_argument, NULL, OPTION_WINDOWS },
	{ "counts", no_argument, NULL, OPTION_COUNTS },
	{ "by", required_argument, NULL, OPTION_BY },
	{ "threshold", required_argument, NULL, OPTION_THRESHOLD },
	{ "json", no_argument, NULL, OPTION_JSON },
	SCOPING_OPTIONS,
	SELECTING_OPTIONS,
	READING_OPTIONS,
	{}
};

struct itrace_reader *open_side(const struct diff *diff, int side, uint64_t flags, bool told)
{
	const struct window_extent *window = &diff->windows[side];
	struct itrace_selection selection = *trace_selection();
	struct itrace_reader *reader;

	warnings_muted = !told;
	reader = open_files((const char *const *)&diff->paths[side], 1, flags);
	check(reader_borrow_symbols(reader, diff->lenders[!side]));
	if (window->number) {
		selection.first_window = window->number;
		check(itrace_select(reader, &selection));
		/* Data and some keys are named by what was mapped or allocated earlier. */
		check(window_confine(window, reader, !diff->rules.data && !diff->plan.key_count));
	}
	return reader;
}

bool side_has_gaps(const struct diff *diff, int side, struct itrace_reader *reader)
{
	if (diff->windows[side].number)
		return diff->windows[side].has_gaps;
	return itrace_totals(reader)->lost || !itrace_complete(reader);
}

void check_side(const struct diff *diff, int side, struct itrace_reader *reader)
{
	const struct itrace_counts *totals = itrace_totals(reader);
	uint64_t skipped = diff->windows[side].number ? diff->windows[side].skipped : totals->skipped;

	if (diff->rules.kernel && totals->syscalls && !totals->kernel_instructions)
		die("%s has none of the kernel's instructions; record with --kernel",
		    diff->names[side]);
	if (skipped)
		say("warning: %s lacks %" PRIu64 " instructions that its filters left out, which are not compared",
		    diff->names[side], skipped);
}

_Noreturn void side_is_empty(const struct diff *diff, int side)
{
	die("%s has no instructions to compare%s", diff->names[side],
	    diff->rules.scope.patterns.count ? ": no such function ran, or it has no symbol there" :
					       "");
}

/* A pipe can be read only once, so it is copied to a nameless file. */
static char *lasting_path(const char *name)
{
	static char buffer[64 * 1024];
	bool is_stdin = !strcmp(name, "-");
	struct stat status;
	int from, copy;
	ssize_t size;

	if (!is_stdin && (stat(name, &status) || !S_ISFIFO(status.st_mode)))
		return text_of("%s", name);
	from = is_stdin ? STDIN_FILENO : open(name, O_RDONLY | O_CLOEXEC);
	if (from < 0)
		die("%s: %m", name);
	copy = open(getenv("TMPDIR") ?: "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	while ((size = read(from, buffer, sizeof(buffer))) > 0) {
		if (copy < 0 || write_all(copy, buffer, size))
			die("cannot copy %s to a file in $TMPDIR: %m", name);
	}
	if (size < 0)
		die("%s: %m", name);
	return text_of("/proc/self/fd/%d", copy);
}

static void parse_threads(struct diff *diff, const char *text)
{
	int end = 0;

	if (sscanf(text, " %u%*[, ]%u %n", &diff->tids[0], &diff->tids[1], &end) != 2 ||
	    text[end] || !diff->tids[0] || !diff->tids[1])
		usage_error("--threads takes a thread id of each trace, as 187,204, not '%s'", text);
}

static void parse_threshold(struct diff *diff, const char *text)
{
	char *end;

	diff->gated = true;
	diff->threshold = strtod(text, &end);
	if (end == text || end[strspn(end, " %\r\n")] || !(diff->threshold >= 0))
		usage_error("--threshold takes a percentage such as 2 or 0.5%%, not '%s'", text);
}

static void parse_windows(struct diff *diff, char *list)
{
	char *first = first_item("--windows", list), *second = strtok(NULL, SEPARATORS);

	if (!second || strtok(NULL, SEPARATORS))
		usage_error("--windows takes the numbers of two windows, as 3,7");
	diff->windows[0].number = count_of("--windows", first, 1);
	diff->windows[1].number = count_of("--windows", second, 1);
}

/* Returns whether --counts is among them. */
static bool take_options(struct diff *diff, int argc, char **argv)
{
	bool counts = false;
	int option;

	while ((option = next_option(argc, argv, ":hk", options)) != -1) {
		diff->rules.data |= option == OPTION_DATA;
		diff->rules.kernel |= option == 'k';
		diff->rules.loader |= option == OPTION_LOADER;
		diff->json |= option == OPTION_JSON;
		counts |= option == OPTION_COUNTS;
		if (option == OPTION_THREADS)
			parse_threads(diff, optarg);
		else if (option == OPTION_WINDOWS)
			parse_windows(diff, optarg);
		else if (option == OPTION_BY)
			add_keys(&diff->plan, optarg);
		else if (option == OPTION_THRESHOLD)
			parse_threshold(diff, optarg);
		else
			take_scoping_option(&diff->rules.scope, option);
	}
	if (!counts && (diff->gated || diff->json || diff->plan.key_count))
		usage_error("--by, --threshold and --json go with --counts");
	if (counts && (diff->rules.data || diff->tids[0]))
		usage_error("--data and --threads do not go with --counts");
	if (diff->windows[0].number && (diff->tids[0] || trace_selection()->first_window))
		usage_error("--threads and --window do not go with --windows");
	return counts;
}

static void take_files(struct diff *diff, int count, char **names)
{
	if (count > 2 || (count < 2 && !diff->windows[0].number))
		usage_error("name two traces, or one with --windows N,M; join a raw trace's per-CPU files with cat");
	if (count == 2 && !strcmp(names[0], "-") && !strcmp(names[1], "-"))
		usage_error("only one trace can come from standard input");
	for (int side = 0; side < 2; side++) {
		diff->names[side] = text_of("%s", count ? names[MIN(side, count - 1)] : DEFAULT_FILE);
		diff->paths[side] = side && count < 2 ? text_of("%s", diff->paths[0]) :
							lasting_path(diff->names[side]);
	}
}

/* Returns whether both sides are results of stat. */
static bool read_stat_files(const struct diff *diff, bool counts, struct stat_file files[2])
{
	bool is_stat[2];

	for (int side = 0; side < 2; side++)
		is_stat[side] = stat_file_read(&files[side], diff->paths[side], diff->names[side]);
	if (is_stat[0] != is_stat[1])
		die("%s is JSON and %s is not; give two traces, or two results of 'itrace stat --json'",
		    diff->names[is_stat[1]], diff->names[is_stat[0]]);
	if (is_stat[0] && !counts)
		usage_error("results of 'itrace stat' can be compared only with --counts");
	if (is_stat[0] && (diff->plan.key_count || diff->rules.scope.patterns.count ||
			   diff->windows[0].number || narrowing_option()))
		usage_error("results of 'itrace stat' have only sums, so --by and the selecting options need traces");
	return is_stat[0];
}

static void find_windows(struct diff *diff)
{
	int together = strcmp(diff->paths[0], diff->paths[1]) ? 1 : 2;

	for (int side = 0; side < 2; side += together) {
		struct itrace_reader *reader = open_trace_again(diff->lenders[side],
								ITRACE_READ_NO_INSNS);

		check(windows_find(reader, &diff->windows[side], together));
		itrace_close(reader);
	}
	for (int side = 0; side < 2; side++) {
		const struct window_extent *window = &diff->windows[side];
		char *file = diff->names[side];

		if (!window->tid)
			die("%s has no window %" PRIu64 "; 'itrace record --function' makes windows, and 'itrace report --by window' lists them",
			    file, window->number);
		diff->names[side] = text_of("window %" PRIu64 " of %s", window->number, file);
		free(file);
		if (!window->has_opening)
			die("the start of %s was overwritten or lost", diff->names[side]);
		diff->tids[side] = window->tid;
	}
}

static int compare_traces(struct diff *diff, bool counts)
{
	int status;

	warnings_muted = true;
	for (int side = 0; side < 2; side++)
		diff->lenders[side] = open_files((const char *const *)&diff->paths[side], 1, 0);
	if (diff->windows[0].number)
		find_windows(diff);
	status = counts ? diff_counts(diff) : diff_steps(diff);
	for (int side = 0; side < 2; side++)
		itrace_close(diff->lenders[side]);
	return status;
}

static int run(int argc, char **argv)
{
	struct stat_file files[2] = {};
	struct diff diff = {};
	bool counts;
	int status;

	failure_status = DIFF_TROUBLE;
	counts = take_options(&diff, argc, argv);
	take_files(&diff, argc - optind, argv + optind);
	status = read_stat_files(&diff, counts, files) ? diff_sums(&diff, files) :
							 compare_traces(&diff, counts);
	scope_clear(&diff.rules.scope);
	for (int side = 0; side < 2; side++) {
		free(diff.names[side]);
		free(diff.paths[side]);
	}
	return status;
}

const struct command command_diff = { "diff", "find where two runs part", help, run };
