// SPDX-License-Identifier: GPL-2.0
/*
 * A rep instruction is one record, though it traps at each iteration and a
 * signal handler may run between two. It is recognised again by its registers.
 */

#include "arch.h"
#include "regs.h"
#include "rep.h"

static struct x86_rep_point point_of(const struct pt_regs *regs)
{
	return (struct x86_rep_point) { .cx = regs->cx, .si = regs->si, .di = regs->di };
}

static bool continues(const struct x86_rep *rep, const struct pt_regs *regs)
{
	return rep->ip == regs->ip && rep->sp == regs->sp && rep->last.cx == regs->cx &&
	       rep->last.si == regs->si && rep->last.di == regs->di;
}

bool itrace_step_repeats(const struct itrace_step *step, const struct pt_regs *regs)
{
	const struct x86_rep *rep;

	for (rep = step->arch.reps; rep < step->arch.reps + X86_OPEN_REPS; rep++)
		if (continues(rep, regs))
			return true;
	return false;
}

void x86_rep_open(struct itrace_arch_state *state, const struct pt_regs *regs)
{
	struct x86_rep_point now = point_of(regs);
	struct x86_rep *rep, *unused = NULL;

	for (rep = state->reps; rep < state->reps + X86_OPEN_REPS; rep++) {
		if (continues(rep, regs)) {
			state->rep = rep;
			return;
		}
		if (!rep->ip && !unused)
			unused = rep;
	}

	/* Slots fill up with instructions whose handlers never returned. */
	rep = unused ?: &state->reps[state->evictions++ % X86_OPEN_REPS];
	*rep = (struct x86_rep) { .ip = regs->ip, .sp = regs->sp, .first = now, .last = now };
	state->rep = rep;
}

void x86_rep_update(struct itrace_arch_state *state, const struct pt_regs *regs)
{
	state->rep->last = point_of(regs);
}

void x86_rep_close(struct itrace_arch_state *state, const struct pt_regs *regs,
		   struct itrace_accesses *accesses)
{
	struct x86_regs first, last;

	x86_regs_load(&last, regs, x86_segments_used(&state->insn));
	first = last;
	first.gpr[X86_RCX] = state->rep->first.cx;
	first.gpr[X86_RSI] = state->rep->first.si;
	first.gpr[X86_RDI] = state->rep->first.di;
	x86_rep_accesses(&state->insn, &first, &last, accesses);

	state->rep->ip = 0;
	state->rep = NULL;
}
