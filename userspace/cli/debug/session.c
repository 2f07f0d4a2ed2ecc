// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <unistd.h>

#include "analysis/origin/stage.h"
#include "cli/common/progress.h"
#include "cli/debug/session.h"

bool take_session_option(struct session_options *options, int option)
{
	if (option == OPTION_AT)
		options->at = position_of("--at", optarg);
	else if (option == OPTION_PROCESS)
		options->pid = id_of("--pid", optarg, 1, UINT32_MAX);
	else if (option == OPTION_CORE)
		options->core = optarg;
	return option == OPTION_AT || option == OPTION_PROCESS || option == OPTION_CORE;
}

static bool is_interrupted(void *context)
{
	struct server *server = context;

	return !link_attend(&server->link) || (server->is_moving && server->link.is_interrupted);
}

static void choose_process(struct debuggee *debuggee, uint32_t pid)
{
	debuggee->pid = pid;
	if (check(debuggee_find(debuggee, ITRACE_FIND_INSN, 0, debuggee->length, true, &debuggee->last)))
		debuggee->pid = debuggee->last.pid;
	else if (pid)
		die("the trace has no instructions of process %u; 'itrace info' lists its threads", pid);
	else
		die("the trace has no instructions");
}

/* After "record -p PID -- COMMAND" the command runs last, but the other process is meant. */
static uint32_t oldest_survivor(struct debuggee *debuggee)
{
	struct itrace_search search = { .size = sizeof(search), .what = ITRACE_FIND_STOP };
	struct itrace_hit stop = { .size = sizeof(stop) }, insn;
	uint32_t pid = 0;

	for (; check(itrace_search(debuggee->history, &search, &stop)); search.after = &stop) {
		if (stop.pid && (!pid || stop.pid < pid) &&
		    check(debuggee_find(debuggee, ITRACE_FIND_INSN, stop.tid, stop.position, true, &insn)))
			pid = stop.pid;
	}
	return pid;
}

/* The crash's position may be that of another thread's instruction too. The crash is meant. */
static struct spot choose_start(struct debuggee *debuggee, const struct session_options *options)
{
	uint64_t position = position_in(debuggee->reader, options->at);
	struct itrace_hit next;
	struct spot spot;

	debuggee->pid = options->pid ?: debuggee->core ? debuggee->core->pid : 0;
	if (check(debuggee_crash(debuggee, options->at.given ? position : ITRACE_NOWHERE, &spot))) {
		choose_process(debuggee, spot.event.pid);
		if (!options->at.given || spot.position == position)
			return spot;
	}
	if (!debuggee->pid && options->at.given &&
	    check(debuggee_find(debuggee, ITRACE_FIND_INSN, 0, position, false, &next)))
		debuggee->pid = next.pid;
	if (!debuggee->pid && !options->at.given)
		debuggee->pid = oldest_survivor(debuggee);
	choose_process(debuggee, debuggee->pid);
	if (!options->at.given)
		return debuggee_end(debuggee);
	check(debuggee_spot_at(debuggee, position, &spot));
	return spot;
}

static void open_debuggee(struct server *server, const struct session_options *options)
{
	struct itrace_history_options wishes = {
		.size = sizeof(wishes),
		.interrupted = is_interrupted,
		.context = server,
	};
	struct debuggee *debuggee = &server->debuggee;

	debuggee->core = options->core ? core_open(options->core) : NULL;
	if (debuggee->core && options->pid && options->pid != debuggee->core->pid)
		die("%s is of another process: %u, and not %u", options->core, debuggee->core->pid,
		    options->pid);
	check(itrace_history_open(&debuggee->history, debuggee->reader, &wishes));
	check(itrace_length(debuggee->reader, &debuggee->length));
	if (debuggee->core)
		core_attach(debuggee->core, debuggee->reader, debuggee->history);
}

struct server *session_open(const struct session_options *options, int argc, char **argv,
			    bool has_link)
{
	struct server *server = new_items(struct server, 1);
	struct spot start;

	link_begin(&server->link, has_link ? STDIN_FILENO : -1, STDOUT_FILENO);
	server->debuggee.reader = open_trace(argc, argv, STAGE_READ_FLAGS);
	open_debuggee(server, options);
	start = choose_start(&server->debuggee, options);
	server->travel.snapshots = snapshots_open(&server->debuggee, start.position);
	libraries_open(&server->libraries, &server->debuggee);
	progress_give_way();
	server->travel.lookout = (struct lookout){
		.debuggee = &server->debuggee,
		.libraries = &server->libraries,
		.interrupted = is_interrupted,
		.context = server,
	};
	travel_jump(&server->travel, &start);
	return server;
}

void session_close(struct server *server)
{
	snapshots_close(server->travel.snapshots);
	libraries_close(&server->libraries);
	itrace_history_close(server->debuggee.history);
	core_close(server->debuggee.core);
	itrace_close(server->debuggee.reader);
	link_begin(&server->link, -1, -1);
	free(server);
}
