// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/diff/diff.h"
#include "lib/read/borrow.h"

static const char help[] =
	"Usage: itrace diff [OPTION...] A B\n"
	"Find the first place where two runs part, with ASLR taken out, or compare their counts.\n"
	"The exit status is 0 if they are the same, 1 if they differ, and 2 on trouble\n"
	"or if the traces cannot tell.\n"
	"\n"
	"      --data            compare data addresses as well as control flow\n"
	"  -k, --kernel          compare the kernel's instructions too\n"
	"      --loader          and the dynamic loader's, which vary with the stack's alignment\n"
	"      --threads TID,TID only this thread of A, with that one of B\n"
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
	"Each of A and B is one file, or - for standard input.\n"
	"\n"
	"Examples:\n"
	"  itrace diff works.itrace fails.itrace\n"
	"  itrace diff --data --function verify right.itrace wrong.itrace\n"
	"  itrace diff --counts --threshold 2% main.itrace branch.itrace\n";

enum {
	OPTION_DATA = OPTION_AFTER_SCOPING,
	OPTION_LOADER,
	OPTION_THREADS,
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
	struct itrace_reader *reader;

	warnings_muted = !told;
	reader = open_files((const char *const *)&diff->paths[side], 1, flags);
	check(reader_borrow_symbols(reader, diff->lenders[!side]));
	return reader;
}

void check_side(const struct diff *diff, int side, struct itrace_reader *reader)
{
	const struct itrace_counts *totals = itrace_totals(reader);

	if (diff->rules.kernel && totals->syscalls && !totals->kernel_instructions)
		die("%s has none of the kernel's instructions; record with --kernel",
		    diff->names[side]);
	if (totals->skipped)
		say("warning: %s lacks %" PRIu64 " instructions that its filters left out, which are not compared",
		    diff->names[side], totals->skipped);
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

static int run(int argc, char **argv)
{
	struct diff diff = {};
	bool counts = false;
	int option, status;

	failure_status = DIFF_TROUBLE;
	while ((option = next_option(argc, argv, ":hk", options)) != -1) {
		diff.rules.data |= option == OPTION_DATA;
		diff.rules.kernel |= option == 'k';
		diff.rules.loader |= option == OPTION_LOADER;
		diff.json |= option == OPTION_JSON;
		counts |= option == OPTION_COUNTS;
		if (option == OPTION_THREADS)
			parse_threads(&diff, optarg);
		else if (option == OPTION_BY)
			add_keys(&diff.plan, optarg);
		else if (option == OPTION_THRESHOLD)
			parse_threshold(&diff, optarg);
		else
			take_scoping_option(&diff.rules.scope, option);
	}
	if (argc - optind != 2)
		usage_error("name two traces; join a raw trace's per-CPU files with cat");
	if (!counts && (diff.gated || diff.json || diff.plan.key_count))
		usage_error("--by, --threshold and --json go with --counts");
	if (counts && (diff.rules.data || diff.tids[0]))
		usage_error("--data and --threads do not go with --counts");
	if (!strcmp(argv[optind], "-") && !strcmp(argv[optind + 1], "-"))
		usage_error("only one trace can come from standard input");

	warnings_muted = true;
	for (int side = 0; side < 2; side++) {
		diff.names[side] = argv[optind + side];
		diff.paths[side] = lasting_path(diff.names[side]);
		diff.lenders[side] = open_files((const char *const *)&diff.paths[side], 1, 0);
	}
	status = counts ? diff_counts(&diff) : diff_steps(&diff);
	scope_clear(&diff.rules.scope);
	for (int side = 0; side < 2; side++) {
		itrace_close(diff.lenders[side]);
		free(diff.paths[side]);
	}
	return status;
}

const struct command command_diff = { "diff", "find where two runs part", help, run };
