// SPDX-License-Identifier: GPL-2.0
/*
 * DynamoRIO's drmemtrace: a folder with a file for each thread. In a file, each
 * instruction must follow from the one before, or else a marker says why not:
 * a new window where instructions are missing, or a transfer by the kernel.
 */
#include <elf.h>
#include <signal.h>

#include "formats/builtin.h"
#include "formats/drmemtrace_records.h"

/* Its times are microseconds since 1601. The traced boot is put at the start of 1970. */
#define BOOT_TIME	11644473600000000ULL
#define FILE_TYPE_AT	(2 * sizeof(struct dr_record))
#define UNKNOWN_SYSCALL	UINT64_MAX
/* Deeper nesting forgets the outermost, which most often is a handler that never returned. */
#define HANDLERS_MAX	16

/* Where one level of a thread has got to: its program, a signal's handler or a system call */
struct flow {
	uint64_t next_ip;	/* 0 if it may go on anywhere */
	uint64_t syscall_ip;	/* of its last instruction, if that was a system call */
	bool descending;
};

struct interruption {
	struct flow flow;
	uint64_t marker_at;	/* the offset of its DR_KERNEL_EVENT, or 0 if it has none */
};

struct thread {
	const struct itrace_thread *of;		/* the key */
	struct dr_file file;
	struct flow user;
	struct flow kernel;
	uint64_t time;
	uint32_t cpu;
	uint64_t window;
	uint64_t syscall;	/* the latest one's number */
	uint64_t handler;	/* of a signal, until an instruction has run */

	bool in_kernel;
	bool after_branch;
	bool awaits_number;	/* the last record is a system call's instruction */
	bool changes_context;	/* the call is a sigreturn or an exec */
	bool missed;		/* instructions have run that the file will lack */
	bool resumed;		/* no instruction explains where the thread goes on */
	/* What the last sigreturn ended, until an instruction has run */
	struct interruption ended;

	unsigned int depth;
	struct interruption interruptions[HANDLERS_MAX];
};

struct drmemtrace {
	struct itrace_table threads;
	struct thread *last;
	uint64_t line_size;
	uint64_t page_size;
	bool has_kernel;
	struct file_set files;
	struct dr_encodings encodings;
};

/* The conversion's interface has room for a stream alone. */
static int output_folder = -1;

void drmemtrace_set_folder(int folder)
{
	output_folder = folder;
}

static int drmemtrace_begin(struct itrace_conversion *conversion)
{
	struct drmemtrace *dr = conversion->state;

	dr->files.folder = output_folder;
	return itrace_option_count(conversion, "line-size", 1, UINT16_MAX, &dr->line_size) ?:
	       itrace_option_count(conversion, "page-size", 1, UINT32_MAX, &dr->page_size);
}

static void stamp(struct thread *thread, const struct itrace_event *event)
{
	if (event->time > thread->time)
		thread->time = event->time;
	thread->cpu = event->cpu;
	dr_mark(&thread->file, DR_TIMESTAMP, BOOT_TIME + thread->time / 1000);
	dr_mark(&thread->file, DR_CPU, thread->cpu);
}

static void begin_file(struct drmemtrace *dr, struct thread *thread,
		       const struct itrace_event *event)
{
	struct dr_file *file = &thread->file;

	*file = (struct dr_file){
		.set = &dr->files,
		.number = dr->threads.count,
		.type = DR_HAS_ENCODINGS | DR_HAS_SYSCALLS | DR_HAS_BLOCKING,
	};
	snprintf(file->file.name, sizeof(file->file.name), "drmemtrace.%u.%u.trace", event->pid,
		 event->tid);
	dr_put(file, DR_HEADER, 0, DR_VERSION);
	dr_mark(file, DR_VERSION_MARKER, DR_VERSION);
	dr_mark(file, DR_FILE_TYPE, 0);
	dr_put(file, DR_THREAD, sizeof(event->tid), event->tid);
	dr_put(file, DR_PID, sizeof(event->pid), event->pid);
	dr_mark(file, DR_LINE_SIZE, dr->line_size ?: event->machine == EM_PPC64 ? 128 : 64);
	dr_mark(file, DR_PAGE_SIZE, dr->page_size);
	stamp(thread, event);
	thread->syscall = UNKNOWN_SYSCALL;
}

/* DynamoRIO's scheduler runs another thread after one of these. */
static bool may_block(const char *name)
{
	static const char *const names[] = {
		"accept", "accept4", "clock_nanosleep", "connect", "epoll_pwait", "epoll_pwait2",
		"epoll_wait", "fdatasync", "flock", "fsync", "futex", "futex_waitv", "io_getevents",
		"io_uring_enter", "mq_timedreceive", "msgrcv", "nanosleep", "pause", "poll", "ppoll",
		"pread64", "preadv", "pselect6", "pwrite64", "pwritev", "read", "readv", "recvfrom",
		"recvmmsg", "recvmsg", "rt_sigsuspend", "rt_sigtimedwait", "sched_yield", "select",
		"semop", "semtimedop", "sendfile", "sendmmsg", "sendmsg", "sendto", "splice", "vfork",
		"wait4", "waitid", "write", "writev",
	};

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

/* Only a call whose instruction is in the file can have markers. */
static void put_syscall(struct thread *thread, const struct itrace_event *event)
{
	const char *name = itrace_syscall_name(event->machine, event->syscall.compat,
					       event->syscall.nr) ?: "";

	thread->syscall = event->syscall.nr;
	if (!thread->awaits_number)
		return;
	thread->awaits_number = false;
	thread->changes_context = strstr(name, "sigreturn");
	stamp(thread, event);
	dr_mark(&thread->file, DR_SYSCALL, thread->syscall);
	if (may_block(name))
		dr_mark(&thread->file, DR_MAYBE_BLOCKING, 0);
}

/* A gap or the selection's end may have come between a call's instruction and its number. */
static void settle_number(struct thread *thread)
{
	if (!thread->awaits_number)
		return;
	thread->awaits_number = false;
	thread->syscall = UNKNOWN_SYSCALL;
	dr_mark(&thread->file, DR_SYSCALL, thread->syscall);
}

/* The tools want windows to count from 0, but a file that is all one has no need to name it. */
static void open_window(struct thread *thread)
{
	if (!thread->window)
		dr_mark(&thread->file, DR_WINDOW, 0);
	dr_mark(&thread->file, DR_WINDOW, ++thread->window);
}

/* The kernel's entry and exit code is never in a trace, so a window begins at each. */
static void leave_kernel(struct thread *thread)
{
	if (!thread->in_kernel)
		return;
	dr_mark(&thread->file, DR_KERNEL_END, thread->syscall);
	open_window(thread);
	thread->in_kernel = false;
}

/* The kernel takes the thread from @ip, or from an unknown place if that is 0. */
static void interrupt(struct thread *thread, uint64_t ip)
{
	struct interruption *all = thread->interruptions;

	if (thread->depth == HANDLERS_MAX)
		memmove(all, all + 1, --thread->depth * sizeof(*all));
	all[thread->depth++] = (struct interruption){
		.flow = thread->user,
		.marker_at = ip ? file_size(&thread->file.file) : 0,
	};
	if (ip)
		dr_mark(&thread->file, DR_KERNEL_EVENT, ip);
	thread->user = (struct flow){};
	thread->ended.marker_at = 0;
}

static void end_interruption(struct thread *thread)
{
	struct interruption ended = {};
	bool seen_begin = thread->depth;

	if (seen_begin)
		ended = thread->interruptions[--thread->depth];
	if (seen_begin && !ended.marker_at)
		thread->missed = true;
	else
		dr_mark(&thread->file, DR_KERNEL_XFER, thread->user.next_ip ?: thread->user.syscall_ip);
	thread->user = ended.flow;
	thread->ended = ended;
}

static void return_to_user(struct thread *thread)
{
	settle_number(thread);
	leave_kernel(thread);
	if (thread->changes_context)
		end_interruption(thread);
	thread->changes_context = false;
}

static void put_signal(struct thread *thread, const struct itrace_event *event)
{
	uint64_t ip;

	return_to_user(thread);
	ip = thread->missed ? 0 : thread->user.next_ip ?: thread->handler ?: thread->user.syscall_ip;
	interrupt(thread, ip);
	if (ip)
		dr_mark(&thread->file, DR_SIGNAL_NUMBER, event->signal.number);
	thread->handler = event->signal.handler;
}

static void arrive_in_user(struct thread *thread, uint64_t ip)
{
	struct flow *flow = &thread->user;
	bool restarts;

	return_to_user(thread);
	restarts = ip == flow->syscall_ip && ip != flow->next_ip;
	if (thread->ended.marker_at && (restarts || !flow->next_ip)) {
		/* Only the handler's return has shown where the thread was. */
		dr_mark_again(&thread->file, thread->ended.marker_at, DR_KERNEL_EVENT, ip);
	} else if (restarts && thread->resumed && !thread->missed) {
		/* A signal without a handler made the call begin again. */
		dr_mark(&thread->file, DR_KERNEL_EVENT, ip);
		dr_mark(&thread->file, DR_KERNEL_XFER, ip);
	} else if (flow->next_ip && flow->next_ip != ip) {
		/* As by a debugger, an rseq abort, or a handler that changed its context */
		if (thread->ended.marker_at || (thread->resumed && !thread->missed))
			interrupt(thread, flow->next_ip);
		else
			thread->missed = true;
	}
	thread->ended.marker_at = 0;
	thread->handler = 0;
}

static void arrive_in_kernel(struct drmemtrace *dr, struct thread *thread, uint64_t ip)
{
	if (thread->in_kernel) {
		thread->missed |= ip != thread->kernel.next_ip;
		return;
	}
	settle_number(thread);
	dr_mark(&thread->file, DR_KERNEL_START, thread->syscall);
	thread->kernel = (struct flow){};
	thread->in_kernel = true;
	thread->missed = true;
	dr->has_kernel = true;
}

static void put_insn(struct drmemtrace *dr, struct thread *thread, const struct itrace_event *event)
{
	const struct itrace_insn *insn = event->insn.code;
	bool in_kernel = insn->flags & ITRACE_BLOCK_KERNEL;
	struct flow *flow = in_kernel ? &thread->kernel : &thread->user;
	enum dr_type type;

	if (in_kernel)
		arrive_in_kernel(dr, thread, insn->ip);
	else
		arrive_in_user(thread, insn->ip);
	if (thread->missed)
		open_window(thread);
	thread->missed = false;
	/* Readers change threads at a time stamp, and want a branch's target straight after it. */
	if ((event->time > thread->time || event->cpu != thread->cpu) && !thread->after_branch)
		stamp(thread, event);

	type = dr_put_insn(&thread->file, &dr->encodings, event, &flow->descending);
	thread->after_branch = type != DR_INSN && type != DR_SYSENTER;
	thread->awaits_number = insn->kind == ITRACE_INSN_SYSCALL && !in_kernel;
	thread->resumed = false;
	flow->syscall_ip = thread->awaits_number ? insn->ip : 0;
	if (type == DR_SYSENTER)
		flow->next_ip = 0;
	else
		flow->next_ip = event->insn.taken ? event->insn.target : insn->ip + insn->length;
}

/* A file begins with its thread's first instruction, as the tools want no empty one. */
static struct thread *find_thread(struct drmemtrace *dr, const struct itrace_event *event)
{
	const struct itrace_thread *of = event->thread;
	struct thread *thread;

	if (event->type != ITRACE_EVENT_INSN)
		return itrace_table_find(&dr->threads, &of, sizeof(of));
	thread = itrace_table_get(&dr->threads, &of, sizeof(of), sizeof(*thread));
	if (thread && !thread->file.number)
		begin_file(dr, thread, event);
	return thread;
}

static int drmemtrace_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct drmemtrace *dr = conversion->state;
	struct thread *thread = dr->last;

	if (!thread || thread->of != event->thread)
		thread = find_thread(dr, event);
	if (!thread)
		return event->type == ITRACE_EVENT_INSN ? -ENOMEM : 0;
	dr->last = thread;

	switch (event->type) {
	case ITRACE_EVENT_INSN:
		put_insn(dr, thread, event);
		break;
	case ITRACE_EVENT_SYSCALL:
		leave_kernel(thread);
		put_syscall(thread, event);
		break;
	case ITRACE_EVENT_EXEC:
		thread->changes_context = thread->user.syscall_ip;
		break;
	case ITRACE_EVENT_SIGNAL:
		if (event->signal.handler > (uintptr_t)SIG_IGN)
			put_signal(thread, event);
		break;
	case ITRACE_EVENT_RESUME:
		thread->resumed = true;
		break;
	case ITRACE_EVENT_START:
	case ITRACE_EVENT_LOST:
	case ITRACE_EVENT_WINDOW:
	case ITRACE_EVENT_SKIPPED:
		settle_number(thread);
		thread->missed = true;
		thread->user.descending = false;
		break;
	default:
		break;
	}
	return dr->files.error;
}

static int drmemtrace_end(struct itrace_conversion *conversion)
{
	struct drmemtrace *dr = conversion->state;

	if (!dr->threads.count)
		return itrace_fail(ENODATA, "the trace has no instructions");
	for (size_t i = 0; i < dr->threads.count; i++) {
		struct thread *thread = dr->threads.entries[i];
		struct dr_file *file = &thread->file;

		settle_number(thread);
		leave_kernel(thread);
		dr_put(file, DR_THREAD_EXIT, sizeof(thread->of->tid), thread->of->tid);
		dr_put(file, DR_FOOTER, 0, 0);
		/* The tools count user instructions apart only in files that have this. */
		dr_mark_again(file, FILE_TYPE_AT, DR_FILE_TYPE,
			      file->type | (dr->has_kernel ? DR_HAS_KERNEL : 0));
	}
	return file_set_flush(&dr->files);
}

static void drmemtrace_release(struct itrace_conversion *conversion)
{
	struct drmemtrace *dr = conversion->state;

	itrace_table_clear(&dr->threads);
}

static const struct itrace_format_option options[] = {
	{ "line-size", "N", NULL, "the cache line's bytes (default: 64, or 128 on POWER)" },
	{ "page-size", "N", "4096", "the page's bytes" },
	{}
};

const struct itrace_format format_drmemtrace = {
	.version = ITRACE_PLUGIN_VERSION,
	.needs = ITRACE_NEEDS_ACCESSES,
	.name = "drmemtrace",
	.summary = "a folder (-o DIR) of threads' instructions and addresses, for DynamoRIO's tools",
	.options = options,
	.state_size = sizeof(struct drmemtrace),
	.begin = drmemtrace_begin,
	.event = drmemtrace_event,
	.end = drmemtrace_end,
	.release = drmemtrace_release,
};
