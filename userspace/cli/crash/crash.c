// SPDX-License-Identifier: GPL-2.0
#include <sys/wait.h>

#include "analysis/core/core.h"
#include "analysis/origin/search.h"
#include "cli/common/position.h"
#include "cli/common/progress.h"
#include "cli/crash/report.h"
#include "support/list.h"

#define EXIT_NO_CRASH	1
#define EXIT_TROUBLE	2

static const char help[] =
	"Usage: itrace crash [OPTION...] [FILE...]\n"
	"Explain a crash: what went wrong, its likely cause, the stack, and the bad value's history.\n"
	"The exit status is 0 if a crash was found, 1 if nothing crashed, and 2 on trouble.\n"
	"\n"
	"      --json            print it as one JSON object\n"
	"      --pid PID         the crash of this process, and not the first one\n"
	"      --core FILE       take the memory that the trace lacks from a core file of its end\n"
	READING_HELP
	"\n"
	"Example:\n"
	"  sudo itrace record --ring 256M -p $pid    # until it crashes\n"
	"  sudo itrace crash\n";

enum { OPTION_JSON = OPTION_OWN, OPTION_PID, OPTION_CORE };

struct request {
	bool json;
	uint32_t pid;
	const char *core;
};

static struct request take_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "pid", required_argument, NULL, OPTION_PID },
		{ "core", required_argument, NULL, OPTION_CORE },
		READING_OPTIONS,
		{}
	};
	struct request request = {};
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (option == OPTION_JSON)
			request.json = true;
		else if (option == OPTION_PID)
			request.pid = id_of("--pid", optarg, 1, UINT32_MAX);
		else
			request.core = optarg;
	}
	return request;
}

static const struct crash *choose(const struct vector *crashes, uint32_t pid)
{
	const struct crash *crash;

	for_each_item(crash, crashes) {
		if (!pid || crash->at.pid == pid)
			return crash;
	}
	return NULL;
}

static struct itrace_hit find_last(struct stage *stage, uint32_t what, uint32_t pid)
{
	struct itrace_search search = { .what = what, .backwards = true, .pid = pid };

	check(itrace_length(stage->reader, &search.from));
	return find_hit(stage->history, search);
}

static bool is_complete(struct itrace_reader *reader)
{
	const struct itrace_event *event;
	uint64_t length;

	check(itrace_length(reader, &length));
	check(itrace_seek(reader, length));
	while (check(itrace_next(reader, &event)))
		;
	return itrace_complete(reader);
}

/* A trace that lacks its end may lack a crash, so that is no answer. */
static void explain_none(struct stage *stage, uint32_t pid)
{
	struct itrace_hit end = find_last(stage, ITRACE_FIND_EXIT | ITRACE_FIND_STOP, pid);
	struct itrace_event event;

	if (!find_last(stage, ITRACE_FIND_INSN, pid).what && !end.what) {
		if (pid)
			die("the trace has no process %u", pid);
		die("the trace has no instructions");
	}
	if (end.what)
		stage_event(stage, &end, ITRACE_EVENT_EXIT, &event);
	if (!is_complete(stage->reader))
		die("the trace is cut short or damaged, and what there is of it has no crash");
	if (end.what != ITRACE_FIND_EXIT)
		say("nothing crashed while it was being recorded");
	else if (WIFSIGNALED(end.number) && is_crash_signal(WTERMSIG(end.number)))
		die("process %u died of %s in code that was not recorded; see 'itrace info'", end.pid,
		    itrace_signal_name(event.machine, WTERMSIG(end.number)));
	else if (WIFSIGNALED(end.number))
		say("nothing crashed: process %u was killed by %s", end.pid,
		    itrace_signal_name(event.machine, WTERMSIG(end.number)) ?: "a signal");
	else
		say("nothing crashed: process %u exited with status %d", end.pid,
		    (int)WEXITSTATUS(end.number));
}

static void explain(struct stage *stage, const struct vector *crashes, const struct crash *crash,
		    bool json)
{
	struct diagnosis diagnosis;

	diagnose(&diagnosis, stage, crash);
	progress_give_way();
	(json ? print_crash_json : print_crash)(&diagnosis, crashes);
	diagnosis_clear(&diagnosis);
}

static int run(int argc, char **argv)
{
	struct itrace_history *history;
	struct itrace_reader *reader;
	struct vector crashes = {};
	const struct crash *crash;
	struct request request;
	struct stage stage;
	struct core *core;
	int status;

	failure_status = EXIT_TROUBLE;
	request = take_options(argc, argv);
	core = request.core ? core_open(request.core) : NULL;
	reader = open_trace(argc, argv, STAGE_READ_FLAGS);
	history = need_history(reader, ITRACE_HISTORY_STACKS);
	if (core) {
		core_attach(core, reader, history);
		request.pid = request.pid ?: core->pid;
	}
	stage_open(&stage, reader, history);

	crashes_find(&stage, &crashes);
	crash = choose(&crashes, request.pid);
	if (crash)
		explain(&stage, &crashes, crash, request.json);
	else
		explain_none(&stage, request.pid);
	status = crash ? EXIT_SUCCESS : EXIT_NO_CRASH;

	free(crashes.items);
	stage_close(&stage);
	itrace_history_close(history);
	core_close(core);
	itrace_close(reader);
	return status;
}

const struct command command_crash = { "crash", "explain a crash, and where the bad value came from",
				       help, run };
