// SPDX-License-Identifier: GPL-2.0
/* Chooses the thread and the position that --origin asks about. */
#include "analysis/crash/find.h"
#include "cli/common/origin.h"
#include "cli/dump/dump.h"
#include "support/list.h"

static bool is_selected(uint32_t pid, uint32_t tid)
{
	const struct itrace_selection *selection = trace_selection();

	return (!selection->pid_count || selection->pids[0] == pid) &&
	       (!selection->tid_count || selection->tids[0] == tid);
}

/* Leaves @at alone if nothing that is selected has crashed. */
static void go_to_crash(struct itrace_reader *reader, struct itrace_history *history,
			struct instant *at)
{
	struct vector crashes = {};
	const struct crash *crash;
	struct stage stage;

	stage_open(&stage, reader, history);
	crashes_find(&stage, &crashes);
	for_each_item(crash, &crashes) {
		if (!at->tid && is_selected(crash->at.pid, crash->at.tid))
			*at = crash->at;
	}
	free(crashes.items);
	stage_close(&stage);
}

/* The selected thread that runs at @position, or else ran last; or 0 if any will do */
static uint32_t thread_at(struct itrace_history *history, uint64_t position, uint64_t length)
{
	const struct itrace_selection *selection = trace_selection();
	struct itrace_search search = {
		.size = sizeof(search),
		.what = ITRACE_FIND_INSN,
		.backwards = true,
		.from = MIN(position + 1, length),
		.pid = selection->pid_count ? selection->pids[0] : 0,
		.tid = selection->tid_count ? selection->tids[0] : 0,
	};
	struct itrace_hit hit = { .size = sizeof(hit) };

	if (narrowing_option() &&
	    (!check(itrace_search(history, &search, &hit)) || !is_selected(hit.pid, hit.tid)))
		die("no such thread has run by that position; 'itrace info' lists the threads");
	return hit.tid;
}

static void check_options(const struct dump *dump)
{
	const struct itrace_selection *selection = trace_selection();

	if (selection->pid_count > 1 || selection->tid_count > 1 || selection->object ||
	    selection->first_window || selection->skip || selection->count ||
	    dump->scope.patterns.count || sought_is_set(&dump->sought) || dump->last ||
	    dump->context || dump->style.regs)
		usage_error("--origin goes only with --at, --json, one --pid and one --tid");
}

int dump_origin(struct dump *dump, int argc, char **argv)
{
	struct itrace_reader *first, *reader;
	struct itrace_history *history;
	struct instant at = {};

	check_options(dump);
	first = open_trace(argc, argv, 0);
	reader = open_trace_again(first, STAGE_READ_FLAGS);
	history = need_history(reader, ITRACE_HISTORY_STACKS);
	at.position = position_in(reader, dump->at);
	if (!dump->at.given)
		go_to_crash(reader, history, &at);
	if (!at.tid)
		at.tid = thread_at(history, at.position, position_in(reader, (struct typed_position){}));
	show_origin(reader, history, dump->origin, at.position, at.tid, dump->style.json);
	itrace_history_close(history);
	itrace_close(reader);
	itrace_close(first);
	return EXIT_SUCCESS;
}
