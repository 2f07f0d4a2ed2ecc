// SPDX-License-Identifier: GPL-2.0
/*
 * A batch runs the program without leaving the kernel. So it begins with the
 * mitigations of an exit to user mode, and ends with that of a system call's
 * entry, each where the kernel has chosen it for itself. What depends on the
 * addresses of the program's own code was done when the step entered the kernel.
 *
 * Newer kernels export their sequences to KVM alone.
 */

#include <asm/nospec-branch.h>
#include <asm/segment.h>

#include "compat.h"
#include "machine.h"

/* Taken branches that the longest history holds: Golden Cove's. */
#define HISTORY_BRANCHES	194

/* Only the form with a memory operand has this effect. */
static noinline void clear_sampled_buffers(void)
{
	static const u16 selector = __KERNEL_DS;

	asm volatile("verw %0" : : "m" (selector) : "cc", "memory");
}

/* A mispredicted division by zero gives the last quotient. */
static void clear_divider(void)
{
	u32 low = 0, high = 0;

	asm volatile("divl %2" : "+a" (low), "+d" (high) : "r" (1) : "cc");
}

static noinline void overwrite_branch_history(void)
{
	asm volatile(".rept " __stringify(HISTORY_BRANCHES) "\n"
		     "jmp 1f; .balign 16, 0xcc\n1:\n"
		     ".endr; lfence" : : : "memory");
}

void itrace_arch_before_batch(void)
{
	if (itrace_x86_exit_clears_divider())
		clear_divider();
	if (itrace_x86_exit_clears_buffers())
		clear_sampled_buffers();
}

void itrace_arch_after_batch(void)
{
	if (itrace_x86_entry_clears_history())
		overwrite_branch_history();
	/*
	 * The processor's own control disregards only the history of user mode, so
	 * it takes a fence, as after a classic BPF program. This is ibhf, or a nop.
	 */
	if (itrace_x86_entry_clears_history() || itrace_x86_cpu_parts_history())
		asm volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xf8" : : : "memory");
}
