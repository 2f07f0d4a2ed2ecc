// SPDX-License-Identifier: GPL-2.0
/*
 * A rep instruction is one record, though it traps at each iteration and a
 * signal handler may run between two. It is recognised again by its registers.
 * So is a gather or scatter, which clears the mask bits of the lanes that are done.
 */

#include "arch.h"
#include "inspect.h"
#include "lanes.h"
#include "regs.h"
#include "rep.h"

static struct x86_rep_point point_of(const struct pt_regs *regs)
{
	return (struct x86_rep_point) { regs->cx, regs->si, regs->di, regs->ax, regs->flags };
}

static u16 lanes_left(const struct x86_rep *rep)
{
	return rep->lanes.kind ? x86_active_lanes(&rep->lanes) : 0;
}

static bool continues(const struct x86_rep *rep, const struct pt_regs *regs)
{
	return rep->ip == regs->ip && rep->sp == regs->sp && rep->last.cx == regs->cx &&
	       rep->last.si == regs->si && rep->last.di == regs->di &&
	       rep->lanes_left == lanes_left(rep);
}

/* Returns X86_OPEN_REPS if the instruction at @regs has not begun. */
static unsigned int find_open(const struct itrace_arch_state *state, const struct pt_regs *regs)
{
	unsigned int slot = 0;

	while (slot < X86_OPEN_REPS && !continues(&state->reps[slot], regs))
		slot++;
	return slot;
}

bool itrace_step_repeats(const struct itrace_step *step, const struct pt_regs *regs)
{
	return find_open(&step->arch, regs) < X86_OPEN_REPS;
}

const struct x86_rep_point *x86_rep_start(const struct itrace_arch_state *state,
					  const struct pt_regs *regs)
{
	unsigned int slot = find_open(state, regs);

	return slot < X86_OPEN_REPS && !state->reps[slot].lanes.kind ? &state->reps[slot].first :
								       NULL;
}

static struct x86_rep *begin(struct itrace_arch_state *state, const struct pt_regs *regs,
			     const struct x86_lanes *lanes)
{
	struct x86_rep_point now = point_of(regs);
	struct x86_rep *rep = state->reps;

	while (rep < state->reps + X86_OPEN_REPS && rep->ip)
		rep++;
	/* Slots fill up with instructions whose handlers never returned. */
	if (rep == state->reps + X86_OPEN_REPS)
		rep = &state->reps[state->evictions++ % X86_OPEN_REPS];

	*rep = (struct x86_rep) {
		.ip = regs->ip, .sp = regs->sp, .first = now, .last = now, .lanes = *lanes,
	};
	rep->lanes_left = lanes_left(rep);
	if (lanes->kind)
		rep->first.cx = rep->lanes_left;
	return rep;
}

void x86_rep_open(struct itrace_arch_state *state, const struct pt_regs *regs)
{
	unsigned int slot = find_open(state, regs);

	state->rep = slot < X86_OPEN_REPS ? &state->reps[slot] :
					    begin(state, regs, &state->insn.lanes);
}

void x86_reopen(struct itrace_arch_state *state, const struct pt_regs *regs,
		const struct x86_rep_point *first)
{
	unsigned int slot = find_open(state, regs);
	struct itrace_executed_head head;
	struct x86_insn insn;

	if (slot < X86_OPEN_REPS) {
		state->reps[slot].first = *first;
		return;
	}
	/* If the code is not in memory, the general registers alone will have to tell. */
	if (x86_fetch_head(regs->ip, (struct pt_regs *)regs, &head, &insn))
		insn.lanes.kind = X86_LANES_NONE;
	begin(state, regs, &insn.lanes)->first = *first;
}

void x86_rep_update(struct itrace_arch_state *state, const struct pt_regs *regs)
{
	state->rep->last = point_of(regs);
	state->rep->lanes_left = lanes_left(state->rep);
}

void x86_rep_drop(struct itrace_arch_state *state)
{
	state->rep->ip = 0;
	state->rep = NULL;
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
	x86_rep_drop(state);
}
