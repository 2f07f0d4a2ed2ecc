/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The bytes, accesses and values of an instruction that the processor steps, in
 * user or kernel mode. Interrupts are off; the context may be like an NMI's.
 */
#ifndef ITRACE_POWERPC_INSPECT_H
#define ITRACE_POWERPC_INSPECT_H

#include <linux/ptrace.h>

#include <asm/inst.h>

#include "block/executed.h"

/* As in <itrace/app.h>: rldimi r3,r3,0,41. */
#define PPC_TAG_NOP		0x7863026c
#define PPC_TAG_REGISTER	3

/* Without CONFIG_INTERRUPT_SANITIZE_REGISTERS, an exception does not reload these. */
#define PPC_FIRST_NONVOLATILE	14

#define PPC_CR0			0xf0000000UL
#define PPC_CR0_EQ		0x20000000UL
#define PPC_CR0_SO		0x10000000UL
#define PPC_XER_SO		0x80000000UL

enum ppc_role {
	PPC_ROLE_OTHER,
	PPC_ROLE_LOAD,	/* into a general register, of up to 8 bytes */
	PPC_ROLE_LARX,
	PPC_ROLE_STCX,
	PPC_ROLE_TRAP,	/* whose condition holds */
};

struct ppc_insn {
	ppc_inst_t inst;
	enum ppc_role role;
	u8 reg;		/* that is loaded or stored */
	bool reversed;	/* its bytes are */
};

enum itrace_insn_kind ppc_kind(u32 word);
/* "or n,n,n" changes no register, but may set the thread's priority. */
bool ppc_is_hint(u32 word);

/* Starts @insn afresh for the instruction that @regs are about to execute, if it can be read. */
bool ppc_fetch(const struct pt_regs *regs, struct itrace_executed *insn, struct ppc_insn *decoded);
/* The same for an instruction whose bytes are given. */
void ppc_inspect(const u8 *code, const struct pt_regs *regs, struct itrace_executed *insn,
		 struct ppc_insn *decoded);

/* Fills in the rest of @insn, which has just completed and left @regs. */
void ppc_complete(struct itrace_executed *insn, const struct ppc_insn *decoded,
		  const struct pt_regs *regs, bool values);

/* Whether @insn can have led to @ip. */
static inline bool ppc_ends_at(const struct itrace_executed *insn, u64 ip)
{
	return itrace_kind_is_branch(insn->kind) || ip == insn->ip + insn->size;
}

/* The low @size bytes of @value, in the other order. */
static __always_inline u64 ppc_reverse(u64 value, unsigned int size)
{
	return swab64(value) >> (64 - 8 * size);
}

/* Whether the instruction that has just left @regs is a stcx. that did not store. */
static inline bool ppc_stcx_failed(const struct ppc_insn *decoded, const struct pt_regs *regs)
{
	return decoded->role == PPC_ROLE_STCX && !(regs->ccr & PPC_CR0_EQ);
}

/* Sets CR0 as a store-conditional does, or a comparison of equals. */
static inline void ppc_set_cr0(struct pt_regs *regs, bool equal)
{
	regs->ccr = (regs->ccr & ~PPC_CR0) | (equal ? PPC_CR0_EQ : 0) |
		    (regs->xer & PPC_XER_SO ? PPC_CR0_SO : 0);
}

/* Only 64-bit little-endian code is followed, and no transaction. */
static inline bool ppc_usual_mode(const struct pt_regs *regs)
{
	return (regs->msr & (MSR_SF | MSR_LE | MSR_TS_MASK)) == (MSR_SF | MSR_LE);
}

#endif /* ITRACE_POWERPC_INSPECT_H */
