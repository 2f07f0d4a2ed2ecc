/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a rep instruction from its first iteration to its last, and a gather or
 * scatter from lane to lane. Interrupts are off, and @regs are the current task's.
 */
#ifndef ITRACE_X86_REP_H
#define ITRACE_X86_REP_H

#include <linux/ptrace.h>

#include "arch_state.h"

/* Whether the processor can stop when it has done a part of @insn. */
static inline bool x86_is_resumable(const struct x86_insn *insn)
{
	return insn->special == X86_SPECIAL_REP || insn->lanes.kind == X86_LANES_INDEXED;
}

/* Sets state->rep for state->insn, which is at @regs and may have been interrupted. */
void x86_rep_open(struct itrace_arch_state *state, const struct pt_regs *regs);
/*
 * Notes that the instruction at @regs began from @first without being stepped. Of a
 * gather or scatter only first->cx counts, which has a bit for each active lane.
 */
void x86_reopen(struct itrace_arch_state *state, const struct pt_regs *regs,
		const struct x86_rep_point *first);
/* Where the rep at @regs began, or NULL if none is part done there. */
const struct x86_rep_point *x86_rep_start(const struct itrace_arch_state *state,
					  const struct pt_regs *regs);
/* Notes that state->rep has got as far as @regs. */
void x86_rep_update(struct itrace_arch_state *state, const struct pt_regs *regs);
/* Ends state->rep. */
void x86_rep_drop(struct itrace_arch_state *state);
/* The same for a rep instruction that ended at @regs. Gives its accesses as a whole. */
void x86_rep_close(struct itrace_arch_state *state, const struct pt_regs *regs,
		   struct itrace_accesses *accesses);

/* Gives the outcome of an open rep that the interpreter, not the processor, has ended. */
void x86_step_complete(struct itrace_step *step, struct pt_regs *regs, bool values);

#endif /* ITRACE_X86_REP_H */
