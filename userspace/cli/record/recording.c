// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/common/module.h"
#include "cli/common/output.h"
#include "cli/record/child.h"
#include "cli/record/drain.h"
#include "cli/record/program_guard.h"
#include "cli/record/recording.h"
#include "cli/record/rules.h"
#include "cli/record/stall.h"
#include "support/console.h"

#define TICK_SECONDS	0.25
/* Short recordings end before anything is said. */
#define QUIET_SECONDS	1.0

struct recording {
	struct plan plan;
	const struct observer *observer;
	struct itrace_session *session;
	struct itrace_writer *writer;
	int output;
	struct rules rules;
	struct drain drain;
	struct stall_guard guard;
	struct activity activity;	/* the work of this thread that reads or writes files */
	struct child child;
	struct inherited inherited;
	int held;		/* the group's file of that name */
	int signals;		/* a signalfd */
	double start;
	double child_end;	/* 0 until the command ends, and once that has been said */
	double kernel_due;	/* when to look for new modules; 0 for never */
	double kernel_interval;
	bool draining;
	bool had_members;	/* an empty cgroup has not ended */
	bool stopped;
};

/* Its group has targets, which an exit handler must let go. */
static struct itrace_session *live_session;

static void configure(struct itrace_session *session, const struct plan *plan,
		      const struct observer *observer)
{
	const char *const settings[][2] = {
		{ "mode", plan->mode },
		{ "engine", plan->engine },
		{ "on_full", plan->on_full },
		{ "values", plan->values },
		{ "inherit", plan->inherit },
		{ "kernel", plan->kernel },
		{ "syscalls", plan->syscalls },
		{ "buffer_size_kb", plan->buffer_size_kb },
		{ "duration_ms", plan->duration_ms },
		{ "gs_tag", plan->gs_tag },
		{ "wait_for_start", plan->wait_for_start },
		{ "freeze", plan->freeze },
		{ "skip", plan->skip },
		{ "count", plan->count },
		{ "period", plan->period },
		{ "nth", plan->nth },
		{ "stop_after_nth", plan->nth && plan->target_count ? "1" : NULL },
		{ "hold_new", observer->new_thread ? "1" : NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (settings[i][1])
			check(itrace_session_set(session, settings[i][0], settings[i][1]));
	}
}

static void enable(struct recording *recording, const char *target)
{
	int err = itrace_session_enable(recording->session, target);

	/* An earlier target has been through the only window that is wanted. */
	if (err != -EALREADY)
		check(err);
}

/* One at a time, so that an error names its target. Dying releases the earlier ones. */
static void enable_targets(struct recording *recording)
{
	const struct plan *plan = &recording->plan;
	char text[32];

	for (size_t i = 0; i < plan->target_count; i++) {
		if (plan->targets[i].pid)
			recording->had_members = true;
		enable(recording, plan->targets[i].text);
	}
	rules_attach(&recording->rules);
	if (plan->command) {
		recording->had_members = true;
		snprintf(text, sizeof(text), "exec:%d", recording->child.pid);
		enable(recording, text);
	}
}

/* Each copy of the symbols is large, so a machine that keeps loading code is asked ever less. */
static void store_kernel_symbols(struct recording *recording)
{
	int result;

	activity_begin(&recording->activity);
	result = itrace_writer_add_kernel(recording->writer);
	activity_end(&recording->activity);
	if (result < 0)
		say("warning: %s", itrace_error());
	if (result > 0)
		recording->kernel_interval = MAX(2 * recording->kernel_interval, TICK_SECONDS);
	recording->kernel_due = result < 0 ? 0 : seconds_now() + recording->kernel_interval;
}

static void welcome_threads(struct recording *recording)
{
	char *lines = read_group_list(recording->session, "held_threads"), *rest;
	const struct observer *observer = recording->observer;

	for (char *tid = strtok_r(lines, " ", &rest); tid; tid = strtok_r(NULL, " ", &rest)) {
		uint64_t number = strtoull(strtok_r(NULL, "\n", &rest), NULL, 10);

		observer->new_thread(observer->context, recording->session, atoi(tid), number,
				     atoi(tid) == recording->child.pid && !recording->child.ended);
		check(itrace_session_set(recording->session, "held_threads", tid));
	}
	free(lines);
}

static void start_draining(struct recording *recording)
{
	drain_start(&recording->drain);
	recording->draining = true;
}

/* The terminal and the output's file system may each take for ever, so the targets come first. */
static void leave_targets(void)
{
	if (live_session)
		itrace_session_disable(live_session, "all");
	console_attach();
}

/* From here on, targets depend on this process. */
static void take_charge(struct recording *recording)
{
	live_session = recording->session;
	atexit(leave_targets);
	console_detach();
	recording->guard = (struct stall_guard){
		.session = recording->session,
		.drain = &recording->drain,
		.supervisor = &recording->activity,
		.output = recording->output,
		.waits_for_room = !strcasecmp(recording->plan.on_full, "wait"),
	};
	stall_guard_start(&recording->guard);
}

/* Until the last step, a failure leaves an earlier trace of the same name alone. */
static void start(struct recording *recording)
{
	const struct plan *plan = &recording->plan;

	module_require();
	check(itrace_session_open(&recording->session));
	configure(recording->session, plan, recording->observer);
	recording->held = check(itrace_session_open_file(recording->session, "held"));
	rules_install(&recording->rules, recording->session);
	recording->output = plan->output ?
			    output_open_trace(plan->output, program_guard(plan)) : -1;
	if (isatty(recording->output))
		die("a trace is not for a terminal; redirect it, or give -o a file");
	recording->signals = take_signals(&recording->inherited);
	if (plan->command)
		child_fork(&recording->child, plan->command, plan->user, &recording->inherited,
			   recording->session);

	/* After the fork, so that the command keeps its own limit */
	raise_file_limit();
	if (plan->output) {
		check(itrace_writer_open(&recording->writer, recording->output,
					 itrace_session_buffers(recording->session)));
		check(itrace_writer_follow(recording->writer, recording->session));
	}
	if (plan->output && plan->kernel)
		store_kernel_symbols(recording);
	drain_open(&recording->drain, recording->session, recording->writer);
	take_charge(recording);

	activity_begin(&recording->activity);
	enable_targets(recording);
	if (recording->observer->new_thread)
		welcome_threads(recording);
	recording->start = seconds_now();
	if (!plan->freeze)
		start_draining(recording);

	if (plan->command)
		child_start(&recording->child);
	if (plan->output)
		output_commit();
	activity_end(&recording->activity);
}

static void stop(struct recording *recording)
{
	if (!recording->stopped)
		check(itrace_session_disable(recording->session, "all"));
	recording->stopped = true;
}

static uint64_t read_stat(struct recording *recording, const char *name)
{
	uint64_t value = 0;

	itrace_session_stat(recording->session, name, &value);
	return value;
}

static void show_progress(struct recording *recording, double elapsed)
{
	char size[32] = "", *line;

	/* A job in the background must not write over the prompt. */
	if (elapsed < QUIET_SECONDS || recording->observer->new_thread ||
	    tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	if (recording->writer)
		snprintf(size, sizeof(size), "%.1f MB, ", itrace_writer_size(recording->writer) / 1e6);
	line = text_of("itrace: %.1f million instructions, %s%.0f s",
		       read_stat(recording, "instructions") / 1e6, size, elapsed);
	console_progress(line);
	free(line);
}

static void welcome_processes(struct recording *recording, char *pids)
{
	char *rest;

	for (char *pid = strtok_r(pids, "\n", &rest); pid; pid = strtok_r(NULL, "\n", &rest)) {
		rules_follow(&recording->rules, atoi(pid));
		check(itrace_session_set(recording->session, "held", pid));
	}
}

/* Should this die, the group goes, and that releases them too. */
static void serve_held(struct recording *recording)
{
	/* Read in either case, as that is what makes poll() wait again. */
	char *pids = read_list(recording->held, "held");

	activity_begin(&recording->activity);
	/* Releasing a whole process would let go a thread that is newer than the list. */
	if (recording->observer->new_thread)
		welcome_threads(recording);
	else
		welcome_processes(recording, pids);
	activity_end(&recording->activity);
	free(pids);
}

static void wait_for_news(struct recording *recording)
{
	struct pollfd sources[] = {
		{ .fd = recording->signals, .events = POLLIN },
		{ .fd = recording->drain.wakeup, .events = POLLIN },
		{ .fd = recording->held, .events = POLLPRI },
	};
	bool had_ended = recording->child.ended;
	eventfd_t count;

	if (poll(sources, ARRAY_SIZE(sources), TICK_SECONDS * 1000) <= 0)
		return;
	if (sources[2].revents)
		serve_held(recording);
	eventfd_read(recording->drain.wakeup, &count);
	if (child_serve_signals(&recording->child, recording->signals)) {
		stop(recording);
		child_pass_signal(&recording->child);
	}
	if (!recording->child.ended || had_ended)
		return;
	/* Beside other targets, the command says for how long they are recorded. */
	if (recording->plan.target_count)
		stop(recording);
	else
		recording->child_end = seconds_now();
}

static bool has_members(struct recording *recording)
{
	char *pids = read_group_list(recording->session, "enable");
	bool any = *pids;

	free(pids);
	return any;
}

/* A flight recording of a cgroup also ends when its members have. */
static bool ring_has_ended(struct recording *recording)
{
	bool empty = !has_members(recording);

	recording->had_members |= !empty;
	return drain_has_ended(&recording->drain) || (empty && recording->had_members);
}

static void supervise(struct recording *recording)
{
	while (recording->drain.running || !recording->draining) {
		double now = seconds_now();

		if (recording->drain.error)
			stop(recording);
		if (!recording->draining && ring_has_ended(recording)) {
			stop(recording);
			start_draining(recording);
		}
		if (recording->child_end && now - recording->child_end > QUIET_SECONDS &&
		    has_members(recording)) {
			say("%s has ended, but its children are still being recorded; Ctrl-C stops that",
			    recording->child.name);
			recording->child_end = 0;
		}
		if (recording->kernel_due && now >= recording->kernel_due && !recording->stopped)
			store_kernel_symbols(recording);
		show_progress(recording, now - recording->start);
		wait_for_news(recording);
	}
	stop(recording);
	live_session = NULL;
	stall_guard_stop(&recording->guard);
}

/* Returns whether the file is whole. */
static bool close_file(struct recording *recording)
{
	const char *error = recording->drain.error;

	if (recording->kernel_due && !error)
		store_kernel_symbols(recording);
	if (itrace_writer_close(recording->writer, !error) && !error)
		error = itrace_error();
	if (close(recording->output) && !error)
		error = strerror(errno);
	if (error)
		say("%s: %s; tracing has stopped, and what was written before can be read",
		    recording->plan.output, error);
	return !error;
}

static void warn_of_omissions(struct recording *recording)
{
	uint64_t gaps = read_stat(recording, "lost");

	if (gaps && recording->writer)
		say("warning: the trace has gaps (%" PRIu64 "); 'itrace dump' marks them as lost", gaps);
	if (recording->plan.nth && !read_stat(recording, "instructions"))
		say("warning: nothing was recorded, as window %s never opened", recording->plan.nth);
	rules_finish(&recording->rules);
}

int recording_run(const struct plan *plan, const struct observer *observer)
{
	static struct recording recording;
	bool whole;

	recording.plan = *plan;
	recording.observer = observer;
	rules_resolve(&recording.rules, &recording.plan);
	if (plan->dry_run) {
		rules_print(&recording.rules);
		return EXIT_SUCCESS;
	}
	start(&recording);
	supervise(&recording);
	drain_finish(&recording.drain);
	whole = !recording.writer || close_file(&recording);
	console_attach();
	if (whole)
		observer->conclude(observer->context, recording.session);
	warn_of_omissions(&recording);
	close(recording.held);
	itrace_session_close(recording.session);

	child_await(&recording.child, recording.signals);
	if (!whole || recording.guard.tripped)
		return EXIT_FAILURE;
	if (plan->command)
		child_imitate(&recording.child);
	return EXIT_SUCCESS;
}
