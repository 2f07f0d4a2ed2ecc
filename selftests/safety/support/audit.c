// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/rseq.h>
#include <sys/syscall.h>

#include "audit.h"
#include "puppet.h"
#include "util.h"

#define BREAKS_SHOWN 5

struct audit_thread {
	pid_t tid;
	unsigned long work;
	uint64_t last_ip, next_ip;	/* next_ip is 0 while anything may come next */
	bool after_syscall;
};

static struct audit_thread *thread_of(struct audit *audit, const struct itrace_thread *thread)
{
	while (audit->thread_count <= thread->index) {
		audit->threads = grow(audit->threads, audit->thread_count, sizeof(*audit->threads));
		audit->threads[audit->thread_count++] = (struct audit_thread){};
	}
	audit->threads[thread->index].tid = thread->tid;
	return &audit->threads[thread->index];
}

static void arrive(struct audit *audit, struct audit_thread *thread, uint64_t ip, const char *how)
{
	if (thread->next_ip && ip != thread->next_ip && audit->breaks++ < BREAKS_SHOWN)
		warnx("thread %d: %s at %#lx, but %#lx leads to %#lx", thread->tid, how, ip,
		      thread->last_ip, thread->next_ip);
	thread->next_ip = ip;
}

static void follow_instruction(struct audit *audit, struct audit_thread *thread,
			       const struct itrace_event *event)
{
	const struct itrace_insn *code = event->insn.code;

	arrive(audit, thread, code->ip, "an instruction");
	thread->last_ip = code->ip;
	thread->next_ip = event->insn.taken ? event->insn.target : code->ip + code->length;
	thread->after_syscall = code->kind == ITRACE_INSN_SYSCALL;
	if (code->ip == (uintptr_t)work_round) {
		thread->work++;
		audit->work++;
	}
}

/* Of a section in this very program, which puppets share. */
static bool is_rseq_abort(uint64_t ip)
{
	extern const char __executable_start[], etext[];

	return ip > (uintptr_t)__executable_start + 4 && ip < (uintptr_t)etext &&
	       !memcmp((const char *)ip - 4, &(uint32_t){ RSEQ_SIG }, 4);
}

/* A RESUME record must not paper over instructions that went missing. */
static void follow_resume(struct audit *audit, struct audit_thread *thread, uint64_t ip)
{
	bool restarted = thread->after_syscall && ip == thread->last_ip;

	if (restarted || is_rseq_abort(ip) ||
	    (audit->may_jump_to && audit->may_jump_to(ip, audit->context)))
		thread->next_ip = 0;
	arrive(audit, thread, ip, "RESUME");
}

static void follow(struct audit *audit, struct audit_thread *thread,
		   const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_INSN:
		follow_instruction(audit, thread, event);
		break;
	case ITRACE_EVENT_RESUME:
		follow_resume(audit, thread, event->resume.ip);
		break;
	case ITRACE_EVENT_FAULT:
		arrive(audit, thread, event->fault.ip, "a fault");
		break;
	case ITRACE_EVENT_SYSCALL:
	case ITRACE_EVENT_SYSRET:
		/* The 32-bit vdso's calls return to a landing pad. */
		if (event->syscall.compat || event->syscall.nr == SYS_rt_sigreturn ||
		    event->syscall.nr < 0)
			thread->next_ip = 0;
		break;
	case ITRACE_EVENT_START:
	case ITRACE_EVENT_EXEC:
	case ITRACE_EVENT_SIGNAL:
	case ITRACE_EVENT_LOST:
		thread->next_ip = 0;
		break;
	default:
		break;
	}
}

static void read_events(struct audit *audit, struct itrace_reader *reader)
{
	const struct itrace_event *event;
	int more;

	while ((more = itrace_next(reader, &event)) > 0) {
		audit->starts += event->type == ITRACE_EVENT_START;
		audit->ends += event->type == ITRACE_EVENT_STOP || event->type == ITRACE_EVENT_EXIT;
		audit->gaps_full += event->type == ITRACE_EVENT_LOST &&
				    event->lost.reason == ITRACE_LOST_FULL;
		if (event->thread)
			follow(audit, thread_of(audit, event->thread), event);
		if (audit->visit)
			audit->visit(event, audit->context);
	}
	if (more)
		errx(1, "%s", itrace_error());
	audit->totals = *itrace_totals(reader);
	audit->complete = itrace_complete(reader);
}

void audit_read(struct audit *audit, const char *pattern)
{
	const struct itrace_options options = {
		.size = sizeof(options),
		.flags = ITRACE_READ_EVERY_INSN,
	};
	struct itrace_reader *reader;
	glob_t files;
	int error;

	if (glob(pattern, 0, NULL, &files))
		errx(1, "no file matches %s", pattern);
	error = itrace_open(&reader, (const char *const *)files.gl_pathv, files.gl_pathc, &options);
	if (error == -ENODATA) {
		audit->complete = true;
	} else if (error) {
		errx(1, "%s", itrace_error());
	} else {
		read_events(audit, reader);
		itrace_close(reader);
	}
	globfree(&files);
}

bool audit_sound(const struct audit *audit)
{
	bool sound = audit->complete && !audit->breaks && audit->starts == audit->ends;

	if (!sound)
		warnx("the trace is %s, with %lu breaks, %lu starts and %lu ends",
		      audit->complete ? "complete" : "incomplete", audit->breaks, audit->starts,
		      audit->ends);
	return sound;
}

bool audit_exact(const struct audit *audit)
{
	if (audit->totals.lost)
		warnx("the trace has %lu gaps, %lu of them for a full buffer",
		      audit->totals.lost, audit->gaps_full);
	return audit_sound(audit) && !audit->totals.lost;
}

unsigned long audit_work_of(const struct audit *audit, pid_t tid)
{
	unsigned long rounds = 0;

	for (size_t i = 0; i < audit->thread_count; i++)
		if (audit->threads[i].tid == tid)
			rounds += audit->threads[i].work;
	return rounds;
}

struct audit audit_files(const char *pattern)
{
	struct audit audit = {};

	audit_read(&audit, pattern);
	return audit;
}

struct audit audit_group(struct group *group)
{
	group_set(group, "disable", "all");
	return audit_files(group->drainer ? group_drain_finish(group) : group_drain_ended(group));
}
