// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <unistd.h>

#include "cli/record/recording.h"

static const char help[] =
	"Usage: itrace record [OPTION...] -- CMD [ARG...]\n"
	"       itrace record [OPTION...] -p PID[,PID...]\n"
	"Record what a command, or running processes, execute. Needs root, and loads the module.\n"
	"\n"
	"  -o, --output FILE       default: " DEFAULT_FILE "; - is standard output. An earlier\n"
	"                          file is kept as FILE.old\n"
	PLAN_TARGET_HELP
	"      --mode step|branch  every instruction with its accesses (default), or taken branches\n"
	"      --engine fast|interpret|trap\n"
	"                          compile hot code (default), add no code, or only step\n"
	"      --no-values         record addresses and sizes, but not the data\n"
	"      --no-inherit        do not follow child processes\n"
	"  -k, --kernel            follow system calls into the kernel; the trace can then hold\n"
	"                          other users' secrets\n"
	"      --syscalls LIST     follow only these, by name or number; implies --kernel\n"
	"      --buffer-size SIZE  for each CPU, as 512K or 64M (default: 8M)\n"
	"      --on-full wait|drop|overwrite\n"
	"                          what a task does when its buffer is full (default: wait)\n"
	"\n"
	"What to trace. Those that name something can be repeated; globs and NAME@OBJECT work:\n"
	"      --function NAME     from each entry of NAME to its return, callees included\n"
	"      --start EVENT       from sym:NAME, sdt:PROVIDER:NAME, addr:0x... or app\n"
	"      --stop EVENT        up to, but not including, such an event\n"
	"      --range WHAT        record only START-END, a function or an object\n"
	"      --exclude WHAT      record all but that\n"
	"      --skip N            leave out the first N instructions of each window\n"
	"      --count N           then record N instructions\n"
	"      --period N          and do that again every N instructions\n"
	"      --nth N             only the Nth window\n"
	"      --ring SIZE         keep the last SIZE bytes of each CPU, and save them at a --stop\n"
	"                          event, a fatal signal or the end\n"
	"      --sdt PROVIDER:NAME record these markers with their arguments; globs work\n"
	"      --watch VAR,...     record the values of these global variables\n"
	"      --gs-tag            take each thread's GS base as its tag\n"
	"      --dry-run           print the places that the names stand for, and run nothing\n"
	"\n"
	"Recording ends when every target has ended, followed children included, or at\n"
	"--duration, Ctrl-C or SIGTERM. With -p it also ends with CMD, or with the window\n"
	"that --nth names. The exit status is that of CMD.\n"
	"\n"
	"Examples:\n"
	"  itrace record -- gzip -k notes.txt\n"
	"  itrace record -p \"$(pidof nginx)\" --mode branch --duration 2\n"
	"  itrace record --function deflate@libz --nth 3 -- ./server\n"
	"  itrace record --start sdt:python:gc__start --stop sdt:python:gc__done -p 1234\n"
	"  itrace record --ring 64M --watch state -- ./crashes\n";

static const struct option options[] = {
	PLAN_OPTIONS,
	{ "output", required_argument, NULL, 'o' },
	{ "mode", required_argument, NULL, OPTION_MODE },
	{ "no-values", no_argument, NULL, OPTION_NO_VALUES },
	{ "buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE },
	{ "on-full", required_argument, NULL, OPTION_ON_FULL },
	{ "range", required_argument, NULL, OPTION_RULE + ACTION_INCLUDE },
	{ "exclude", required_argument, NULL, OPTION_RULE + ACTION_EXCLUDE },
	{ "sdt", required_argument, NULL, OPTION_RULE + ACTION_MARKER },
	{ "watch", required_argument, NULL, OPTION_RULE + ACTION_WATCH },
	{ "skip", required_argument, NULL, OPTION_SKIP },
	{ "count", required_argument, NULL, OPTION_COUNT },
	{ "period", required_argument, NULL, OPTION_PERIOD },
	{ "ring", required_argument, NULL, OPTION_RING },
	{ "gs-tag", no_argument, NULL, OPTION_GS_TAG },
	{ "dry-run", no_argument, NULL, OPTION_DRY_RUN },
	{}
};

static void summarize(void *context, struct itrace_session *session)
{
	const struct plan *plan = context;
	uint64_t instructions;

	if (isatty(STDERR_FILENO) && !itrace_session_stat(session, "instructions", &instructions))
		say("recorded %" PRIu64 " instructions in %s", instructions, plan->output);
}

static int run(int argc, char **argv)
{
	struct plan plan = { .output = DEFAULT_FILE };
	int option;

	while ((option = next_option(argc, argv, PLAN_LETTERS "o:", options)) != -1)
		plan_take(&plan, option, argc, argv);
	plan_finish(&plan, argc, argv);
	return recording_run(&plan, &(struct observer){ .conclude = summarize, .context = &plan });
}

const struct command command_record = {
	"record", "record a command or running processes", help, run,
};
