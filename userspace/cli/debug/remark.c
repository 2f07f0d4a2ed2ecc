// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/wait.h>

#include "cli/debug/remark.h"

void remark(struct server *server, const char *format, ...)
{
	char message[1024], *line;
	va_list args;
	size_t size;
	FILE *out = need(open_memstream(&line, &size));

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	print_name(out, message);
	print(out, "\n");
	fclose(out);
	link_print(&server->link, need(line));
	free(line);
}

void remark_on_failure(struct server *server)
{
	remark(server, "itrace: %s", itrace_error());
}

static void remark_on_gap(struct server *server, const struct itrace_hit *hit)
{
	const char *why = hit->number >= 0 ? itrace_lost_name(hit->number) : NULL;

	if (hit->what == ITRACE_FIND_EXEC)
		remark(server, "The program begins here, with an exec. Go on backwards for the one before.");
	else if (!hit->tid)
		remark(server, "A gap in the trace: a CPU's records are lost here (%s).", why ?: "unknown");
	else if (hit->what == ITRACE_FIND_WINDOW)
		remark(server, "A gap in the trace: thread %u is outside the recorded windows on one side of here.",
		       hit->tid);
	else if (hit->what == ITRACE_FIND_SKIPPED)
		remark(server, "A gap in the trace: %" PRId64 " instructions of thread %u were skipped here.",
		       hit->number, hit->tid);
	else if (why)
		remark(server, "A gap in the trace: thread %u goes unrecorded here (%s).", hit->tid, why);
	else
		remark(server, "A gap in the trace: thread %u is recorded again from here.", hit->tid);
}

static void remark_on_writer(struct server *server, const struct itrace_hit *hit)
{
	const char *call = itrace_syscall_name(EM_X86_64, false, hit->number);

	if (hit->what & FIND_UNRECORDED)
		remark(server, "What is known of the watched memory changes in the gap.");
	else if (hit->what == ITRACE_FIND_MAPPING)
		remark(server, "The watched memory is mapped, unmapped or discarded here.");
	else if (hit->cause == ITRACE_MEMORY_SIGNAL)
		remark(server, "The kernel writes a signal's frame over the watched memory.");
	else
		remark(server, "%s%s %s the watched memory.", call ? "The system call " : "The kernel",
		       call ?: "", hit->what == ITRACE_FIND_WRITE ? "writes" : "may write");
}

static void remark_on_end(struct server *server)
{
	const struct debuggee *debuggee = &server->debuggee;
	struct itrace_hit end;

	if (debuggee_find(debuggee, ITRACE_FIND_EXIT, debuggee->last.tid, debuggee->last.position, false,
			 &end) <= 0)
		remark(server, "The trace of process %u ends here.", debuggee->pid);
	else if (WIFSIGNALED(end.number))
		remark(server, "The trace of process %u ends here: %s killed it.", debuggee->pid,
		       itrace_signal_name(EM_X86_64, WTERMSIG(end.number)) ?: "a signal");
	else
		remark(server, "The trace of process %u ends here: it exited with status %d.",
		       debuggee->pid, (int)WEXITSTATUS(end.number));
}

void remark_on_stop(struct server *server, const struct motion *motion)
{
	const struct stop *stop = &server->travel.stop;
	struct debuggee *debuggee = &server->debuggee;

	if (stop->cause == STOP_GAP)
		remark_on_gap(server, &stop->hit);
	else if (stop->cause == STOP_WATCHPOINT && !stop->hit.by_insn)
		remark_on_writer(server, &stop->hit);
	else if (stop->cause == STOP_END && stop->spot.position > debuggee->last.position)
		remark_on_end(server);
	else if (stop->cause == STOP_END)
		remark(server, "The trace of thread %u ends here.", stop->spot.tid);
	else if (stop->cause == STOP_BEGINNING && !debuggee_first(debuggee) &&
		 stop->spot.position <= debuggee->first.position)
		remark(server, "The trace of process %u begins here.", debuggee->pid);
	else if (stop->cause == STOP_BEGINNING)
		remark(server, "The trace of thread %u begins here.", stop->spot.tid);
}
