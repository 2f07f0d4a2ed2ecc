// SPDX-License-Identifier: GPL-2.0

#include "arch.h"
#include "filter/watch.h"
#include "filter/window.h"
#include "stream/count.h"

static void (*group_frozen)(void);

void itrace_windows_init(void (*frozen)(void))
{
	group_frozen = frozen;
}

static u64 limit(const struct itrace_stream *stream, enum itrace_limit which)
{
	return READ_ONCE(stream->limits[which]);
}

bool itrace_scope_past_nth(const struct itrace_stream *stream)
{
	u64 nth = limit(stream, ITRACE_LIMIT_NTH);

	return nth && atomic64_read(&stream->windows) >= nth;
}

static void stop_group(struct itrace_stream *stream)
{
	WRITE_ONCE(stream->frozen, true);
	group_frozen();
}

void itrace_scope_freeze(struct itrace_stream *stream)
{
	if (itrace_setting(stream, ITRACE_SET_FREEZE))
		stop_group(stream);
}

void itrace_scope_closed(struct itrace_stream *stream, u64 number)
{
	if (number == limit(stream, ITRACE_LIMIT_NTH) &&
	    itrace_setting(stream, ITRACE_SET_STOP_AFTER_NTH))
		stop_group(stream);
}

static void record_window(struct itrace_output *out, enum itrace_window_change change, u64 number)
{
	u64 numbers[] = { change, number };

	itrace_record_skipped(out);
	itrace_record_event(out, ITRACE_REC_WINDOW, numbers, ARRAY_SIZE(numbers), NULL);
}

static void close_window(struct itrace_scope *scope)
{
	scope->window = ITRACE_WINDOW_CLOSED;
	if (scope->place == ITRACE_CALL_HERE)
		scope->place = ITRACE_NO_CALL;
}

/* The window goes on, but nothing more of it is wanted. */
static void mute(struct itrace_scope *scope, const struct itrace_stream *stream)
{
	if (itrace_scope_past_nth(stream) ||
	    (scope->place == ITRACE_NO_CALL && !READ_ONCE(stream->nr_stops)))
		close_window(scope);
	else
		scope->window = scope->place == ITRACE_NO_CALL ? ITRACE_WINDOW_IDLE :
								 ITRACE_WINDOW_SILENT;
}

static void take_window(struct itrace_scope *scope, const struct itrace_stream *stream,
			u64 position)
{
	scope->window = ITRACE_WINDOW_OPEN;
	scope->position = position;
	scope->skip = limit(stream, ITRACE_LIMIT_SKIP);
	scope->count = limit(stream, ITRACE_LIMIT_COUNT);
	scope->period = limit(stream, ITRACE_LIMIT_PERIOD);
	scope->watches_known = 0;
}

static bool open_window(struct itrace_scope *scope, struct itrace_stream *stream,
			enum itrace_call_place place)
{
	u64 nth = limit(stream, ITRACE_LIMIT_NTH);

	scope->number = atomic64_inc_return(&stream->windows);
	scope->place = place;
	if (nth && scope->number != nth) {
		mute(scope, stream);
		return false;
	}
	take_window(scope, stream, 0);
	return true;
}

void itrace_scope_begin(struct itrace_scope *scope, struct itrace_output *out)
{
	struct itrace_stream *stream = out->writer->stream;

	scope->window = ITRACE_WINDOW_CLOSED;
	if (!READ_ONCE(stream->nr_starts) && !itrace_setting(stream, ITRACE_SET_WAIT_FOR_START))
		open_window(scope, stream, ITRACE_NO_CALL);
}

static void start(struct itrace_scope *scope, struct itrace_output *out,
		  enum itrace_call_place place)
{
	if (scope->window == ITRACE_WINDOW_NEW)
		scope->window = ITRACE_WINDOW_CLOSED;
	if (scope->window == ITRACE_WINDOW_CLOSED && open_window(scope, out->writer->stream, place))
		record_window(out, ITRACE_WINDOW_OPENS, scope->number);
}

void itrace_scope_start(struct itrace_scope *scope, struct itrace_output *out)
{
	start(scope, out, ITRACE_NO_CALL);
}

void itrace_scope_start_call(struct itrace_scope *scope, struct itrace_output *out,
			     const struct itrace_call *call, u64 sp)
{
	if (scope->place == ITRACE_CALL_AWAY)
		itrace_scope_pause(scope, out);
	start(scope, out, ITRACE_CALL_HERE);
	if (scope->place != ITRACE_CALL_HERE)
		return;
	scope->call = *call;
	itrace_scope_lose_track(scope);
	scope->sp = sp;
}

bool itrace_scope_stop(struct itrace_scope *scope, struct itrace_output *out)
{
	bool was_open = scope->window == ITRACE_WINDOW_OPEN;

	close_window(scope);
	if (was_open) {
		record_window(out, ITRACE_WINDOW_CLOSES, scope->number);
		itrace_scope_closed(out->writer->stream, scope->number);
	}
	return was_open;
}

void itrace_scope_pause(struct itrace_scope *scope, struct itrace_output *out)
{
	if (scope->window == ITRACE_WINDOW_OPEN)
		record_window(out, ITRACE_WINDOW_CLOSES, scope->number);
	scope->window = ITRACE_WINDOW_CLOSED;
	scope->place = ITRACE_NO_CALL;
}

void itrace_scope_resume(struct itrace_scope *scope, struct itrace_output *out, u64 number,
			 u64 position, bool recorded)
{
	scope->number = number;
	scope->window = ITRACE_WINDOW_SILENT;
	if (!recorded)
		return;
	take_window(scope, out->writer->stream, position);
	record_window(out, ITRACE_WINDOW_RESUMES, number);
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
	if (unlikely(scope->doubt))
		scope->doubt -= min_t(u64, count, scope->doubt - 1);
	if (scope->window == ITRACE_WINDOW_OPEN && scope->count && !scope->period &&
	    scope->position >= scope->skip && scope->position - scope->skip >= scope->count) {
		record_window(out, ITRACE_WINDOW_CLOSES, scope->number);
		itrace_scope_closed(out->writer->stream, scope->number);
		mute(scope, out->writer->stream);
	}
}

void itrace_scope_note_state(struct itrace_scope *scope, struct itrace_output *out)
{
	itrace_watch_refresh(scope, out, false);
	if (unlikely(itrace_setting(out->writer->stream, ITRACE_SET_GS_TAG)) &&
	    scope->window == ITRACE_WINDOW_OPEN)
		itrace_record_tag(out, itrace_arch_register_tag());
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
}
