/* SPDX-License-Identifier: GPL-2.0 */
/* Between the kernel's saved registers and the decoder's. */
#ifndef ITRACE_X86_REGS_H
#define ITRACE_X86_REGS_H

#include <linux/ptrace.h>
#include <linux/sched.h>

#include <asm/msr.h>
#include <asm/prctl.h>

#include "block/registers.h"
#include "compat.h"
#include "decode/decode.h"

/* In the order of their encoding. */
static const u8 x86_gpr_offsets[] = {
	offsetof(struct pt_regs, ax), offsetof(struct pt_regs, cx),
	offsetof(struct pt_regs, dx), offsetof(struct pt_regs, bx),
	offsetof(struct pt_regs, sp), offsetof(struct pt_regs, bp),
	offsetof(struct pt_regs, si), offsetof(struct pt_regs, di),
	offsetof(struct pt_regs, r8), offsetof(struct pt_regs, r9),
	offsetof(struct pt_regs, r10), offsetof(struct pt_regs, r11),
	offsetof(struct pt_regs, r12), offsetof(struct pt_regs, r13),
	offsetof(struct pt_regs, r14), offsetof(struct pt_regs, r15),
};

/* Of the bases, only those in the mask @segments are read. @regs must be the current task's. */
static inline void x86_regs_load(struct x86_regs *to, const struct pt_regs *regs,
				 unsigned int segments)
{
	unsigned int i;

#pragma GCC unroll 16
	for (i = 0; i < ARRAY_SIZE(x86_gpr_offsets); i++)
		to->gpr[i] = *(const u64 *)((const u8 *)regs + x86_gpr_offsets[i]);
	to->ip = regs->ip;
	to->flags = regs->flags;

	/* Threads whose other segments are not flat are not stepped. */
	memset(to->seg_base, 0, sizeof(to->seg_base));
	if (segments & BIT(X86_FS))
		rdmsrq(MSR_FS_BASE, to->seg_base[X86_FS]);
	if (segments & BIT(X86_GS))
		rdmsrq(MSR_KERNEL_GS_BASE, to->seg_base[X86_GS]);
}

static inline void x86_regs_store(struct pt_regs *regs, const struct x86_regs *from)
{
	const unsigned long changeable = X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF |
					 X86_EFLAGS_ZF | X86_EFLAGS_SF | X86_EFLAGS_OF |
					 X86_EFLAGS_DF;
	unsigned int i;

#pragma GCC unroll 16
	for (i = 0; i < ARRAY_SIZE(x86_gpr_offsets); i++)
		*(u64 *)((u8 *)regs + x86_gpr_offsets[i]) = from->gpr[i];
	/* RF belongs to the instruction that was interrupted. */
	if (regs->ip != from->ip)
		regs->flags &= ~X86_EFLAGS_RF;
	regs->ip = from->ip;
	regs->flags = (regs->flags & ~changeable) | (from->flags & changeable);
}

/* As itrace_arch_registers() without a step, and with @segments as above. */
void x86_user_registers(struct pt_regs *regs, unsigned int segments, struct itrace_registers *to);

static inline bool x86_has_shadow_stack(void)
{
#ifdef CONFIG_X86_USER_SHADOW_STACK
	return current->thread.features & ARCH_SHSTK_SHSTK;
#else
	return false;
#endif
}

#endif /* ITRACE_X86_REGS_H */
