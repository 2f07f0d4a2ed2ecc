// SPDX-License-Identifier: GPL-2.0
/* The registers as the program would see them, for the stream. */

#include "arch.h"
#include "decode/results.h"
#include "regs.h"
#include "rep.h"

void x86_user_registers(struct pt_regs *regs, unsigned int segments, struct itrace_registers *to)
{
	struct x86_regs state;

	to->known = false;
	if (!user_mode(regs) || !user_64bit_mode(regs))
		return;
	x86_regs_load(&state, regs, segments);
	/* It is a debugger's. */
	if (test_thread_flag(TIF_FORCED_TF))
		state.flags &= ~X86_EFLAGS_TF;
	x86_list_registers(to, &state);
}

void itrace_arch_registers(const struct itrace_step *step, struct pt_regs *regs,
			   struct itrace_registers *to)
{
	const struct x86_rep_point *first = step ? x86_rep_start(&step->arch, regs) : NULL;
	u64 *values = to->values;

	x86_user_registers(regs, BIT(X86_FS) | BIT(X86_GS), to);
	if (!first)
		return;
	values[X86_RAX] = first->ax;
	values[X86_RCX] = first->cx;
	values[X86_RSI] = first->si;
	values[X86_RDI] = first->di;
	values[ITRACE_X86_FLAGS] = x86_with_status(values[ITRACE_X86_FLAGS], first->flags);
}
