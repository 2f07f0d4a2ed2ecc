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

static u64 limit(const struct itrace_group *group, enum itrace_limit which)
{
	return READ_ONCE(group->settings.limits[which]);
}

bool itrace_window_past_nth(const struct itrace_group *group)
{
	u64 nth = limit(group, ITRACE_LIMIT_NTH);

	return nth && atomic64_read(&group->windows) >= nth;
}

static void stop_group(struct itrace_group *group)
{
	WRITE_ONCE(group->frozen, true);
	group_frozen();
}

void itrace_window_freeze(struct itrace_group *group)
{
	if (itrace_setting(group, ITRACE_SET_FREEZE))
		stop_group(group);
}

void itrace_window_closed(struct itrace_group *group, u64 number)
{
	if (number == limit(group, ITRACE_LIMIT_NTH) &&
	    itrace_setting(group, ITRACE_SET_STOP_AFTER_NTH))
		stop_group(group);
}

static void record_window(struct itrace_output *out, enum itrace_window_change change, u64 number)
{
	u64 numbers[] = { change, number };

	itrace_record_skipped(out);
	itrace_record_event(out, ITRACE_REC_WINDOW, numbers, ARRAY_SIZE(numbers), NULL);
	out->writer->window = change == ITRACE_WINDOW_CLOSES ? 0 : number;
	itrace_writer_miss(out->writer, ITRACE_MISSED_WINDOW);
}

static void close_window(struct itrace_window *window)
{
	window->state = ITRACE_WINDOW_CLOSED;
	if (window->place == ITRACE_CALL_HERE)
		window->place = ITRACE_NO_CALL;
}

/* The window goes on, but nothing more of it is wanted. */
static void mute(struct itrace_window *window, const struct itrace_group *group)
{
	if (itrace_window_past_nth(group) ||
	    (window->place == ITRACE_NO_CALL && !READ_ONCE(group->rules.nr_stops)))
		close_window(window);
	else
		window->state = window->place == ITRACE_NO_CALL ? ITRACE_WINDOW_IDLE :
								  ITRACE_WINDOW_SILENT;
}

static void take_window(struct itrace_window *window, const struct itrace_group *group,
			u64 position)
{
	window->state = ITRACE_WINDOW_OPEN;
	window->position = position;
	window->skip = limit(group, ITRACE_LIMIT_SKIP);
	window->count = limit(group, ITRACE_LIMIT_COUNT);
	window->period = limit(group, ITRACE_LIMIT_PERIOD);
	window->watches_known = 0;
}

static bool open_window(struct itrace_window *window, struct itrace_group *group,
			enum itrace_call_place place)
{
	u64 nth = limit(group, ITRACE_LIMIT_NTH);

	window->number = atomic64_inc_return(&group->windows);
	window->place = place;
	if (nth && window->number != nth) {
		mute(window, group);
		return false;
	}
	take_window(window, group, 0);
	return true;
}

void itrace_window_begin(struct itrace_window *window, struct itrace_output *out)
{
	struct itrace_group *group = out->writer->group;

	window->state = ITRACE_WINDOW_CLOSED;
	if (!READ_ONCE(group->rules.nr_starts) && !itrace_setting(group, ITRACE_SET_WAIT_FOR_START))
		open_window(window, group, ITRACE_NO_CALL);
}

static void start(struct itrace_window *window, struct itrace_output *out,
		  enum itrace_call_place place)
{
	if (window->state == ITRACE_WINDOW_NEW)
		window->state = ITRACE_WINDOW_CLOSED;
	if (window->state == ITRACE_WINDOW_CLOSED &&
	    open_window(window, out->writer->group, place))
		record_window(out, ITRACE_WINDOW_OPENS, window->number);
}

void itrace_window_start(struct itrace_window *window, struct itrace_output *out)
{
	start(window, out, ITRACE_NO_CALL);
}

void itrace_window_start_call(struct itrace_window *window, struct itrace_output *out,
			      const struct itrace_call *call, u64 sp)
{
	if (window->place == ITRACE_CALL_AWAY)
		itrace_window_pause(window, out);
	start(window, out, ITRACE_CALL_HERE);
	if (window->place != ITRACE_CALL_HERE)
		return;
	window->call = *call;
	itrace_window_lose_track(window);
	window->sp = sp;
}

bool itrace_window_stop(struct itrace_window *window, struct itrace_output *out)
{
	bool was_open = window->state == ITRACE_WINDOW_OPEN;

	close_window(window);
	if (was_open) {
		record_window(out, ITRACE_WINDOW_CLOSES, window->number);
		itrace_window_closed(out->writer->group, window->number);
	}
	return was_open;
}

void itrace_window_pause(struct itrace_window *window, struct itrace_output *out)
{
	if (window->state == ITRACE_WINDOW_OPEN)
		record_window(out, ITRACE_WINDOW_CLOSES, window->number);
	window->state = ITRACE_WINDOW_CLOSED;
	window->place = ITRACE_NO_CALL;
}

void itrace_window_resume(struct itrace_window *window, struct itrace_output *out, u64 number,
			  u64 position, bool recorded)
{
	window->number = number;
	window->state = ITRACE_WINDOW_SILENT;
	if (!recorded)
		return;
	take_window(window, out->writer->group, position);
	record_window(out, ITRACE_WINDOW_RESUMES, number);
}

struct itrace_stretch itrace_window_stretch(const struct itrace_window *window)
{
	u64 at = window->position - window->skip;

	if (window->state != ITRACE_WINDOW_OPEN)
		return (struct itrace_stretch) { U64_MAX, false };
	if (window->position < window->skip)
		return (struct itrace_stretch) { window->skip - window->position, false };
	if (!window->count || (window->period && window->period <= window->count))
		return (struct itrace_stretch) { U64_MAX, true };
	if (window->period)
		at %= window->period;
	if (at < window->count)
		return (struct itrace_stretch) { window->count - at, true };
	return (struct itrace_stretch) { window->period - at, false };
}

void itrace_window_advance(struct itrace_window *window, struct itrace_output *out, u64 count)
{
	window->position += count;
	if (unlikely(window->doubt))
		window->doubt -= min_t(u64, count, window->doubt - 1);
	if (window->state == ITRACE_WINDOW_OPEN && window->count && !window->period &&
	    window->position >= window->skip && window->position - window->skip >= window->count) {
		record_window(out, ITRACE_WINDOW_CLOSES, window->number);
		itrace_window_closed(out->writer->group, window->number);
		mute(window, out->writer->group);
	}
}

void itrace_window_note_state(struct itrace_window *window, struct itrace_output *out)
{
	itrace_watch_refresh(window, out, false);
	if (unlikely(itrace_setting(out->writer->group, ITRACE_SET_GS_TAG)) &&
	    window->state == ITRACE_WINDOW_OPEN)
		itrace_record_tag(out, itrace_arch_register_tag());
}

bool itrace_window_records(const struct itrace_window *window, const struct itrace_output *out,
			   struct itrace_mappings *mappings, u64 ip)
{
	const struct itrace_ranges *ranges = itrace_output_ranges(out);

	return itrace_window_stretch(window).record &&
	       (!ranges || itrace_ranges_admit(ranges, itrace_mappings_find(mappings, ip), ip, NULL));
}

__flatten void itrace_window_step(struct itrace_window *window, struct itrace_output *out,
				  struct itrace_mappings *mappings,
				  const struct itrace_executed *insn)
{
	window->counted = window->state == ITRACE_WINDOW_OPEN;
	window->recorded = false;
	if (!itrace_window_stepped(window))
		return;
	if (insn->sets_tag)
		itrace_record_tag(out, insn->tag);

	window->recorded = itrace_window_records(window, out, mappings, insn->ip);
	if (window->counted) {
		itrace_count_step(out, insn, window->recorded);
		if (window->recorded)
			itrace_record_step(out, mappings, insn);
		else
			itrace_record_skip(out, 1);
	}
	itrace_watch_stores(window, out, &insn->accesses);

	itrace_window_advance(window, out, 1);
}
