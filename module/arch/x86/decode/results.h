/* SPDX-License-Identifier: GPL-2.0 */
/* What a reader cannot work out by replaying an instruction, and the forms in which it is told. */
#ifndef ITRACE_X86_RESULTS_H
#define ITRACE_X86_RESULTS_H

#include <asm/processor-flags.h>

#include "block/registers.h"
#include "decode.h"

#define X86_STATUS_FLAGS	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | \
				 X86_EFLAGS_SF | X86_EFLAGS_OF)

/* More than a result site can hold, or nobody knows what. */
#define X86_RESULT_ALL		(1 << 6)
#define X86_RESULT_OVERFLOW	(1 << 8)

/*
 * Returns 0, X86_RESULT_ALL, or the low byte of a result site. That holds for 64-bit code,
 * and only for instructions that are interpreted or compiled: a step lists all that changed.
 */
unsigned int x86_result(const struct x86_insn *insn);

/* The "address" of a result site. */
static __always_inline u64 x86_flags_as_result(u64 flags)
{
	return (u8)flags | X86_EFLAGS_FIXED | (flags & X86_EFLAGS_OF ? X86_RESULT_OVERFLOW : 0);
}

static inline u64 x86_with_status(u64 flags, u64 status)
{
	return (flags & ~(u64)X86_STATUS_FLAGS) | (status & X86_STATUS_FLAGS);
}

static inline void x86_list_registers(struct itrace_registers *to, const struct x86_regs *from)
{
	to->known = true;
	__builtin_memcpy(to->values, from->gpr, sizeof(from->gpr));
	to->values[ITRACE_X86_FLAGS] = from->flags & ~(u64)X86_EFLAGS_RF;
	to->values[ITRACE_X86_FS_BASE] = from->seg_base[X86_FS];
	to->values[ITRACE_X86_GS_BASE] = from->seg_base[X86_GS];
}

#endif /* ITRACE_X86_RESULTS_H */
