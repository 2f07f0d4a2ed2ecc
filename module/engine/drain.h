/* SPDX-License-Identifier: GPL-2.0 */
/* Counts and records what compiled code has logged. Interrupts are off. */
#ifndef ITRACE_DRAIN_H
#define ITRACE_DRAIN_H

#include "compiled/region.h"
#include "thread/task.h"

struct itrace_drained {
	u64 instructions;
	const struct itrace_block *last;	/* that ran whole, or NULL */
};

/* Whether the buffer is large enough for any log to be worth making. */
bool itrace_drain_fits(const struct itrace_output *out);
/* Ends the span or sub-buffer now, if that might be due before the next log is recorded. */
void itrace_drain_foresee(struct itrace_output *out, const struct itrace_region *region);
/*
 * By the time a log is read, its instructions have run and cannot wait for the reader.
 * So this is how much of @room is sure to fit in the buffer, whatever it comes to hold.
 */
u32 itrace_drain_room(struct itrace_output *out, const struct itrace_region *region, u32 room);

struct itrace_instant itrace_drain_instant(void);

/* @counts if the window is open. */
struct itrace_drained itrace_drain(struct itrace_output *out, const struct itrace_area *area,
				   const struct itrace_stop *stop, bool counts,
				   const struct itrace_diversion *copy);

#endif /* ITRACE_DRAIN_H */
