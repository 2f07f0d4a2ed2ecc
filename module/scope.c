// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#include "arch.h"
#include "count.h"
#include "scope.h"
#include "task.h"
#include "watch.h"

static u64 limit(const struct itrace_stream *stream, enum itrace_limit which)
{
	return READ_ONCE(stream->limits[which]);
}

void itrace_scope_closed(struct itrace_stream *stream, u64 number)
{
	if (number != limit(stream, ITRACE_LIMIT_NTH) ||
	    !itrace_setting(stream, ITRACE_SET_STOP_AFTER_NTH))
		return;
	WRITE_ONCE(stream->frozen, true);
	itrace_tasks_tidy();
}

static void record_window(struct itrace_output *out, bool open, u64 number)
{
	u64 numbers[] = { open, number };

	itrace_record_skipped(out);
	itrace_record_event(out, ITRACE_REC_WINDOW, numbers, ARRAY_SIZE(numbers), NULL);
	if (!open)
		itrace_scope_closed(out->writer->stream, number);
}

/* The window goes on, but nothing more of it is wanted. */
static void mute(struct itrace_scope *scope, const struct itrace_stream *stream)
{
	u64 nth = limit(stream, ITRACE_LIMIT_NTH);

	if (nth && atomic64_read(&stream->windows) >= nth)
		scope->window = ITRACE_WINDOW_CLOSED;
	else if (scope->frame != U64_MAX)
		scope->window = ITRACE_WINDOW_SILENT;
	else
		scope->window = READ_ONCE(stream->nr_stops) ? ITRACE_WINDOW_IDLE :
							      ITRACE_WINDOW_CLOSED;
}

static bool open_window(struct itrace_scope *scope, struct itrace_stream *stream,
			struct pt_regs *entry)
{
	u64 nth = limit(stream, ITRACE_LIMIT_NTH);

	scope->number = atomic64_inc_return(&stream->windows);
	scope->return_ip = entry ? itrace_arch_return_address(entry) : 0;
	scope->inner_return_ip = 0;
	scope->frame = entry ? user_stack_pointer(entry) - !!scope->return_ip : U64_MAX;
	scope->frame_on_signal_stack = on_sig_stack(scope->frame);
	if (nth && scope->number != nth) {
		mute(scope, stream);
		return false;
	}
	scope->window = ITRACE_WINDOW_OPEN;
	scope->position = 0;
	scope->skip = limit(stream, ITRACE_LIMIT_SKIP);
	scope->count = limit(stream, ITRACE_LIMIT_COUNT);
	scope->period = limit(stream, ITRACE_LIMIT_PERIOD);
	scope->watches_known = 0;
	return true;
}

void itrace_scope_begin(struct itrace_scope *scope, struct itrace_output *out)
{
	struct itrace_stream *stream = out->writer->stream;

	scope->window = ITRACE_WINDOW_CLOSED;
	if (!READ_ONCE(stream->nr_starts) && !itrace_setting(stream, ITRACE_SET_WAIT_FOR_START))
		open_window(scope, stream, NULL);
}

void itrace_scope_start(struct itrace_scope *scope, struct itrace_output *out,
			struct pt_regs *entry)
{
	if (scope->window == ITRACE_WINDOW_NEW)
		scope->window = ITRACE_WINDOW_CLOSED;
	if (scope->window == ITRACE_WINDOW_CLOSED && open_window(scope, out->writer->stream, entry))
		record_window(out, true, scope->number);
}

bool itrace_scope_stop(struct itrace_scope *scope, struct itrace_output *out)
{
	bool was_open = scope->window == ITRACE_WINDOW_OPEN;

	scope->window = ITRACE_WINDOW_CLOSED;
	if (was_open)
		record_window(out, false, scope->number);
	return was_open;
}

struct itrace_stretch itrace_scope_stretch(const struct itrace_scope *scope)
{
	u64 at = scope->position - scope->skip;

	if (scope->window != ITRACE_WINDOW_OPEN)
		return (struct itrace_stretch) { U64_MAX, false };
	if (scope->position < scope->skip)
		return (struct itrace_stretch) { scope->skip - scope->position, false };
	if (!scope->count || (scope->period && scope->period <= scope->count))
		return (struct itrace_stretch) { U64_MAX, true };
	if (scope->period)
		at %= scope->period;
	if (at < scope->count)
		return (struct itrace_stretch) { scope->count - at, true };
	return (struct itrace_stretch) { scope->period - at, false };
}

void itrace_scope_advance(struct itrace_scope *scope, struct itrace_output *out, u64 count)
{
	scope->position += count;
	if (scope->window == ITRACE_WINDOW_OPEN && scope->count && !scope->period &&
	    scope->position >= scope->skip && scope->position - scope->skip >= scope->count) {
		record_window(out, false, scope->number);
		mute(scope, out->writer->stream);
	}
}

/*
 * With a link register, a function may run with its caller's stack pointer. Its
 * own jumps and tail calls then keep the link; a longjmp or an exception does not.
 */
static bool left_frameless(struct itrace_scope *scope, unsigned int kind, u64 ip, u64 link)
{
	if (kind == ITRACE_INSN_CALL || kind == ITRACE_INSN_CALL_INDIRECT) {
		scope->inner_return_ip = link;
		return false;
	}
	/* POWER's returns can be conditional. */
	if (kind == ITRACE_INSN_JUMP_CONDITIONAL)
		return ip == scope->return_ip;
	if (kind != ITRACE_INSN_RETURN && kind != ITRACE_INSN_JUMP_INDIRECT)
		return false;
	return ip == scope->return_ip || (link != scope->return_ip && ip != scope->inner_return_ip);
}

bool __itrace_scope_left(struct itrace_scope *scope, unsigned int kind, u64 ip, u64 sp, u64 link)
{
	if (scope->return_ip && sp == scope->frame + 1)
		return left_frameless(scope, kind, ip, link);
	/* The signal stack may lie above the other one or below it. */
	return !on_sig_stack(sp) || (scope->frame_on_signal_stack && sp > scope->frame);
}

__flatten void itrace_scope_step(struct itrace_scope *scope, struct itrace_output *out,
				 struct itrace_space *space, const struct itrace_executed *insn)
{
	const struct itrace_ranges *ranges = itrace_output_ranges(out);

	scope->counted = scope->window == ITRACE_WINDOW_OPEN;
	scope->recorded = false;
	if (!itrace_scope_stepped(scope))
		return;
	if (insn->sets_tag)
		itrace_record_tag(out, insn->tag);

	scope->recorded = itrace_scope_stretch(scope).record &&
			  (!ranges || itrace_ranges_admit(ranges, itrace_space_find(space, insn->ip),
							  insn->ip, NULL));
	if (scope->counted) {
		itrace_count_step(out, insn, scope->recorded);
		if (scope->recorded)
			itrace_record_step(out, space, insn);
		else
			itrace_record_skip(out, 1);
	}
	itrace_watch_stores(scope, out, &insn->accesses);

	itrace_scope_advance(scope, out, 1);
	if (unlikely(scope->frame != U64_MAX) &&
	    itrace_scope_left(scope, insn->kind, insn->next_ip, insn->next_sp,
			      itrace_arch_return_address(task_pt_regs(current))))
		itrace_scope_stop(scope, out);
}
