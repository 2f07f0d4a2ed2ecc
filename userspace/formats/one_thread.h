/* SPDX-License-Identifier: GPL-2.0 */
/* For formats that hold a single thread's instructions. */
#ifndef FORMATS_ONE_THREAD_H
#define FORMATS_ONE_THREAD_H

#include <itrace/plugin.h>

struct one_thread {
	const struct itrace_thread *thread;
	bool warned;
};

/* Whether @event is a block of the first thread to run one. The first of another warns. */
static inline bool is_own_block(struct itrace_reader *reader, struct one_thread *one,
				const struct itrace_event *event)
{
	if (event->type != ITRACE_EVENT_BLOCK)
		return false;
	if (!one->thread)
		one->thread = event->thread;
	if (event->thread != one->thread && !one->warned) {
		itrace_warn(reader,
			    "this format holds one thread, here %u; --tid %u gives the next",
			    one->thread->tid, event->tid);
		one->warned = true;
	}
	return event->thread == one->thread;
}

#endif
