/* SPDX-License-Identifier: GPL-2.0 */
/* Records the values of watched variables. Interrupts are off, on the thread's CPU. */
#ifndef ITRACE_WATCH_H
#define ITRACE_WATCH_H

#include "filter/window.h"

/* Records those that the reader lacks; with @recheck, also those that have changed. */
void __itrace_watch_refresh(struct itrace_window *window, struct itrace_output *out, bool recheck);
/* Records those that an instruction has stored to. */
void __itrace_watch_stores(struct itrace_window *window, struct itrace_output *out,
			   const struct itrace_accesses *accesses);

static inline unsigned int itrace_watch_count(const struct itrace_group *group)
{
	/* The watch is filled in first. Pairs with add_watch(). */
	return smp_load_acquire(&group->rules.nr_watches);
}

static inline bool itrace_watching(const struct itrace_window *window, struct itrace_output *out)
{
	return unlikely(itrace_watch_count(out->writer->group)) &&
	       window->state == ITRACE_WINDOW_OPEN;
}

static inline void itrace_watch_refresh(struct itrace_window *window, struct itrace_output *out,
					bool recheck)
{
	if (itrace_watching(window, out))
		__itrace_watch_refresh(window, out, recheck);
}

static inline void itrace_watch_stores(struct itrace_window *window, struct itrace_output *out,
				       const struct itrace_accesses *accesses)
{
	if (itrace_watching(window, out))
		__itrace_watch_stores(window, out, accesses);
}

/* Whether [@addr, @addr + @size) may overlap a variable, taking each to be 8 bytes wide. */
static inline bool itrace_watch_near(const struct itrace_window *window, u64 addr, u64 size)
{
	unsigned int i;

	for (i = 0; i < ITRACE_WATCHES_MAX; i++) {
		u64 watched = READ_ONCE(window->watch_addrs[i]);

		if (watched && watched < addr + size && addr < watched + sizeof(u64))
			return true;
	}
	return false;
}

#endif /* ITRACE_WATCH_H */
