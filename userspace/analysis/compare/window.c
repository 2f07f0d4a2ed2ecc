// SPDX-License-Identifier: GPL-2.0
#include "analysis/compare/window.h"
#include "lib/read/reader.h"

static void take_edge(struct window_extent *window, const struct itrace_event *event,
		      uint64_t position, bool is_new)
{
	if (!window->tid) {
		window->tid = event->tid;
		window->start = position;
		window->has_opening = is_new;
	} else if (event->window.open == !!window->holder) {
		/* The edge between these two is missing. */
		window->has_gaps = true;
	}
	window->holder = event->window.open ? event->thread : NULL;
	window->end = position;
}

static void take_inner_event(struct window_extent *window, const struct itrace_event *event,
			     uint64_t position)
{
	window->has_gaps |= event->type == ITRACE_EVENT_LOST && event->lost.reason != ITRACE_LOST_CHILD;
	window->skipped += event->type == ITRACE_EVENT_SKIPPED ? event->skipped.count : 0;
	window->is_cut |= event->type == ITRACE_EVENT_STOP;
	if (event->type == ITRACE_EVENT_STOP || event->type == ITRACE_EVENT_EXIT)
		window->holder = NULL;
	window->end = position;
}

/* Only the thread's count tells a window that opens from one that is resumed. */
static bool opens_new_window(struct itrace_array *counts, const struct itrace_event *event)
{
	uint64_t *count = item_at(counts, event->thread->index, uint64_t), before = *count;

	*count = event->thread->counts->windows;
	return *count > before;
}

int windows_find(struct itrace_reader *reader, struct window_extent *windows, size_t count)
{
	struct itrace_array counts = {};
	const struct itrace_event *event;
	int result;

	while ((result = itrace_next(reader, &event)) > 0) {
		bool is_edge = event->type == ITRACE_EVENT_WINDOW;
		bool is_new = is_edge && opens_new_window(&counts, event);

		for (struct window_extent *window = windows; window < windows + count; window++) {
			if (is_edge && event->window.number == window->number)
				take_edge(window, event, itrace_position(reader), is_new);
			else if (window->holder && (!event->thread || event->thread == window->holder))
				take_inner_event(window, event, itrace_position(reader));
		}
	}
	for (struct window_extent *window = windows; window < windows + count; window++) {
		if (window->holder) {
			window->is_cut = true;
			window->end = itrace_position(reader);
			window->holder = NULL;
		}
	}
	free(counts.items);
	return result;
}

int window_confine(const struct window_extent *window, struct itrace_reader *reader, bool seeks)
{
	/* A window's callers are recorded as it opens, so stacks need no index here. */
	size_t cut = seeks ? layout_cut_before(&reader->decoder.input.layout, window->start) : CUT_START;
	int err = cut == CUT_START ? 0 : reader_seek_cut(reader, cut);

	reader_stop_after(reader, window->end);
	return err;
}
