// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/query/sites.h"
#include "analysis/query/spaces.h"
#include "analysis/query/unseen.h"

/* How far from the last return address a signal's frame or saved registers may lie */
#define STACK_REACH	MIB

struct watched_thread {
	uint64_t stack;
	bool in_window;
	bool kernel_seen;	/* its system call is being followed */
	bool escaped;		/* a child of its own could not be followed */
};

/* Calls that store nothing in the caller's memory, and leave what is mapped as it is */
static const char *const storeless_syscalls[] = {
	"access", "chdir", "close", "dup", "dup2", "dup3", "faccessat", "faccessat2", "fchmod",
	"fdatasync", "fsync", "getegid", "geteuid", "getgid", "getpid", "getppid", "gettid",
	"getuid", "kill", "listen", "lseek", "mkdir", "mkdirat", "mprotect", "open", "openat",
	"pwrite64", "pwritev", "rename", "renameat", "rt_sigreturn", "sched_yield", "sendmsg",
	"sendto", "set_robust_list", "set_tid_address", "shutdown", "socket", "tgkill", "umask",
	"unlink", "unlinkat", "write", "writev",
};

static bool may_store(const char *syscall)
{
	for (size_t i = 0; i < ARRAY_SIZE(storeless_syscalls); i++) {
		if (!strcmp(syscall, storeless_syscalls[i]))
			return false;
	}
	return true;
}

static void add_syscall(struct unseen *unseen, const struct itrace_event *event)
{
	const char *name = itrace_syscall_name(event->machine, event->syscall.compat,
					       event->syscall.nr) ?: "an unknown one";
	uint64_t distance = UINT64_MAX;

	if (unseen->of_stores && !may_store(name))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(event->syscall.args); i++) {
		if (event->syscall.args[i] >= PAGE)
			distance = MIN(distance, unseen->address - event->syscall.args[i]);
	}
	if (!unseen->since.syscalls++ || distance <= unseen->since.distance) {
		unseen->since.syscall = name;
		unseen->since.distance = distance;
	}
}

static bool may_be_on_stack(const struct unseen *unseen, const struct watched_thread *thread)
{
	if (unseen->of_variables)
		return false;
	return !unseen->address || !thread->stack ||
	       unseen->address - thread->stack + STACK_REACH < 2 * STACK_REACH;
}

static void add_unlisted(struct unseen *unseen, struct itrace_reader *reader,
			 const struct watched_thread *thread, const struct itrace_insn *insn)
{
	struct itrace_description what = { .size = sizeof(what) };
	char *place;

	if (!itrace_describe(insn, &what)) {
		if (unseen->of_stores &&
		    (strstr(what.mnemonic, "gather") || strstr(what.mnemonic, "xrstor")))
			return;
		/* As when lazy binding saves the registers */
		if (memchr(what.read.numbers, ITRACE_REGISTER_SP, what.read.count) &&
		    !may_be_on_stack(unseen, thread))
			return;
	}
	place = insn_place(reader, insn);
	free(unseen->since.unlisted_place);
	unseen->since.unlisted_place = text_of("%s (%s)", place,
					       itrace_disassemble(reader, insn) ?: "(bad)");
	unseen->since.unlisted++;
	free(place);
}

/* Before the event has changed @thread */
static void count_event(struct unseen *unseen, struct itrace_reader *reader,
			const struct watched_thread *thread, const struct itrace_event *event)
{
	struct unseen_since *since = &unseen->since;

	switch (event->type) {
	case ITRACE_EVENT_INSN:
		if (event->insn.accesses_unknown && unseen->of_data)
			add_unlisted(unseen, reader, thread, event->insn.code);
		return;
	case ITRACE_EVENT_LOST:
		since->gaps = true;
		return;
	case ITRACE_EVENT_SKIPPED:
		since->skipped += event->skipped.count;
		break;
	case ITRACE_EVENT_WINDOW:
		since->outside_windows = true;
		break;
	case ITRACE_EVENT_EXIT:
	case ITRACE_EVENT_STOP:
		since->outside_windows |= !thread->in_window && itrace_totals(reader)->windows;
		break;
	case ITRACE_EVENT_SYSRET:
		if (unseen->of_data && !thread->kernel_seen)
			add_syscall(unseen, event);
		break;
	case ITRACE_EVENT_SIGNAL:
		since->signal_frame |= unseen->of_data && event->signal.handler > 1 &&
				       may_be_on_stack(unseen, thread);
		break;
	default:
		break;
	}
	/* Another thread's gap may have begun before the answer. */
	since->gaps |= !!itrace_gap_ended(reader);
}

static void follow_thread(struct watched_thread *thread, const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_INSN:
	case ITRACE_EVENT_BRANCH:
		if (event->insn.code->flags & ITRACE_BLOCK_KERNEL)
			thread->kernel_seen = true;
		else
			thread->stack = stack_shown_by(event) ?: thread->stack;
		thread->in_window = true;
		break;
	case ITRACE_EVENT_WINDOW:
		thread->in_window = event->window.open;
		break;
	case ITRACE_EVENT_SYSCALL:
		thread->kernel_seen = false;
		break;
	case ITRACE_EVENT_PASSED:
		thread->kernel_seen &= event->passed.reason != ITRACE_PASSED_TOO_LONG;
		break;
	case ITRACE_EVENT_LOST:
		thread->escaped |= event->lost.reason == ITRACE_LOST_CHILD;
		break;
	default:
		break;
	}
}

static void follow_time(struct match_time *time, const struct itrace_event *event)
{
	if (time->thread == event->thread && !time->before && event->time > time->after)
		time->before = event->time;
}

void unseen_init(struct unseen *unseen, const struct sought *sought)
{
	unseen->of_data = sought_is_set(sought);
	unseen->of_variables = sought->names.count && !sought->ranges.count;
	unseen->of_stores = sought->stores && !sought->loads;
}

void unseen_add(struct unseen *unseen, struct itrace_reader *reader,
		const struct itrace_event *event)
{
	struct watched_thread *thread;

	follow_time(&unseen->latest, event);
	follow_time(&unseen->rival, event);
	unseen->has_kernel_writes |= event->type == ITRACE_EVENT_REGION;
	if (!event->thread) {
		unseen->since.gaps |= event->type == ITRACE_EVENT_LOST;
		return;
	}
	thread = item_at(&unseen->threads, event->thread->index, struct watched_thread);
	if (!unseen->pid || unseen->pid == event->pid || !unseen->of_data)
		count_event(unseen, reader, thread, event);
	follow_thread(thread, event);
}

void unseen_restart(struct unseen *unseen, const struct itrace_event *event)
{
	free(unseen->since.unlisted_place);
	unseen->since = (struct unseen_since){};
	unseen->pid = event->pid;
	unseen->address = 0;
	if (unseen->latest.thread != event->thread)
		unseen->rival = unseen->latest;
	unseen->latest = (struct match_time){ event->thread, event->cpu, event->time, 0 };
	for (size_t i = 0; event->type == ITRACE_EVENT_INSN && i < event->insn.access_count; i++) {
		if (event->insn.accesses[i].store || !unseen->of_stores)
			unseen->address = event->insn.accesses[i].address;
	}
}

void unseen_precede(struct unseen *unseen, const struct unseen *earlier)
{
	unseen->pid = earlier->pid;
	unseen->since.gaps |= earlier->since.gaps;
	unseen->since.skipped += earlier->since.skipped;
	unseen->since.outside_windows |= earlier->since.outside_windows;
}

static bool lost_a_child(const struct unseen *unseen, struct itrace_reader *reader)
{
	const struct watched_thread *threads = unseen->threads.items;
	const struct itrace_thread *thread;

	for (size_t i = 0; i < unseen->threads.count && (thread = itrace_thread_at(reader, i)); i++) {
		if (threads[i].escaped && thread->pid == unseen->pid)
			return true;
	}
	return false;
}

void unseen_warn(const struct unseen *unseen, struct itrace_reader *reader)
{
	const struct unseen_since *since = &unseen->since;
	const char *lead = unseen->pid ? "this may not be the last: after it," :
					 "some may be missing:";

	if (since->gaps || lost_a_child(unseen, reader))
		itrace_warn(reader, "%s the trace has gaps, where code ran untraced", lead);
	if (since->skipped)
		itrace_warn(reader, "%s %" PRIu64 " instructions ran untraced, left out by the recording's filters",
			    lead, since->skipped);
	if (since->outside_windows)
		itrace_warn(reader, "%s code ran untraced, outside the recording's windows", lead);
	if (since->unlisted)
		itrace_warn(reader, "%s instructions ran whose accesses were not recorded (%" PRIu64 "), the last at %s",
			    lead, since->unlisted, since->unlisted_place);
	/* Without an answer there is no address to tell which of these matter. */
	if (!unseen->pid)
		return;
	if (since->syscalls)
		itrace_warn(reader, "%s system calls ran whose accesses were not recorded (%" PRIu64 "), such as %s; --kernel records them",
			    lead, since->syscalls, since->syscall);
	if (since->signal_frame)
		itrace_warn(reader, "%s the kernel put a signal's frame on the stack", lead);
}

void unseen_warn_of_rival(const struct unseen *unseen, struct itrace_reader *reader)
{
	const struct match_time *rival = &unseen->rival;

	if (rival->thread && rival->cpu != unseen->latest.cpu &&
	    (!rival->before || rival->before > unseen->latest.after))
		itrace_warn(reader, "thread %u/%u has a match at about the same time on another CPU, which may be later; --tid %u shows it",
			    rival->thread->pid, rival->thread->tid, rival->thread->tid);
}

void unseen_clear(struct unseen *unseen)
{
	free(unseen->since.unlisted_place);
	free(unseen->threads.items);
}
