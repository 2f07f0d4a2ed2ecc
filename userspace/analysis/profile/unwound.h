/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of callers whose calls the reader has not just seen, found by unwinding. */
#ifndef ANALYSIS_PROFILE_UNWOUND_H
#define ANALYSIS_PROFILE_UNWOUND_H

#include "analysis/profile/state.h"

struct unwound_caller {
	const struct itrace_frame *frame;
	const struct itrace_insn *site;		/* its call, or NULL */
	uint64_t bias;
	struct itrace_regs regs;	/* those that a call preserves, as far as they are known */
};

static inline bool is_cold_part(const struct itrace_frame *frame)
{
	return frame->kind == ITRACE_FRAME_TAIL && frame->function->cold && frame->caller;
}

/* The frame that @frame is inlined in, or is the cold part of; or else @frame */
static inline const struct itrace_frame *whole_frame(const struct itrace_frame *frame)
{
	while (frame->inlined || is_cold_part(frame))
		frame = frame->caller;
	return frame;
}

/*
 * Of struct unwound_caller: the whole frames from the current one's caller out to @depth, at the
 * first instruction of the state's block, which it must be looking at. Free its items.
 */
struct vector unwind_callers(struct state *state, uint32_t depth);

#endif
