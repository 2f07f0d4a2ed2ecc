/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The bytes and values of an instruction that the processor steps, in user or
 * kernel mode. Interrupts are off; the context may be like an NMI's.
 */
#ifndef ITRACE_X86_INSPECT_H
#define ITRACE_X86_INSPECT_H

#include <linux/ptrace.h>

#include "block/executed.h"
#include "decode/decode.h"

/* Starts @insn afresh, in the mode of @regs. On failure its size is what could be read. */
int x86_fetch(u64 ip, struct pt_regs *regs, struct itrace_executed *insn,
	      struct x86_insn *decoded);

/* The same without the accesses. */
int x86_fetch_head(u64 ip, struct pt_regs *regs, struct itrace_executed_head *insn,
		   struct x86_insn *decoded);

/* Like x86_fetch(), for an instruction whose bytes are given. */
int x86_inspect(u64 ip, const u8 *code, unsigned int size, struct pt_regs *regs,
		struct itrace_executed *insn, struct x86_insn *decoded);

/* Reads the values of the stores, or of the loads, from memory as it is now. */
void x86_read_values(struct itrace_executed *insn, bool stores);
/* Reads all values of a rep that has ended. */
void x86_read_rep_values(struct itrace_executed *insn);
/*
 * Of xchg, xadd and cmpxchg, the registers tell both values, whatever other threads do meanwhile.
 * @insn has those from before it and after it. Any other instruction is left alone.
 */
void x86_take_swapped_values(struct itrace_executed *insn, const struct x86_insn *decoded);

static inline bool x86_is_store(const struct itrace_access *access)
{
	return access->flags & ITRACE_ACCESS_STORE;
}

#endif /* ITRACE_X86_INSPECT_H */
