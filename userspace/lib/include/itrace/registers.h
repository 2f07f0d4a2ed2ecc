/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A thread's registers at any event. Part of <itrace/itrace.h>.
 *
 * They need ITRACE_READ_REGISTERS, and a step trace with values of 64-bit x86
 * code. The reader works them out by replay, and never executes a trace's bytes.
 * What the trace does not determine is marked as unknown.
 */
#ifndef ITRACE_REGISTERS_H
#define ITRACE_REGISTERS_H

#include <itrace/read.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Registers are numbered as in a trace's lists (see <itrace/format.h>), and then comes rip. */
enum itrace_x86_register {
	ITRACE_X86_RAX, ITRACE_X86_RCX, ITRACE_X86_RDX, ITRACE_X86_RBX,
	ITRACE_X86_RSP, ITRACE_X86_RBP, ITRACE_X86_RSI, ITRACE_X86_RDI,
	ITRACE_X86_R8, ITRACE_X86_R9, ITRACE_X86_R10, ITRACE_X86_R11,
	ITRACE_X86_R12, ITRACE_X86_R13, ITRACE_X86_R14, ITRACE_X86_R15,
	ITRACE_X86_RIP = ITRACE_X86_REGISTERS,
};

#define ITRACE_REGS_MAX		40
#define ITRACE_X86_VECTORS	32

/* An element of an array, so it never grows. */
struct itrace_vector {
	uint64_t known;		/* a bit for each byte */
	uint8_t bytes[64];	/* as they would be stored */
};

struct itrace_regs {
	size_t size;
	uint64_t known;		/* a bit for each of @values; the others mean nothing */
	uint64_t flags_unknown;	/* bits of the flags that are unknown even so, and given as 0 */
	uint64_t values[ITRACE_REGS_MAX];
	/* zmm0 to zmm31. Of the mask, MMX and x87 registers nothing is known. */
	const struct itrace_vector *vectors;
};

/*
 * These return NULL if the trace has no registers there; itrace_check_regs() says
 * why. A result lasts until the next event, or the next call of its function.
 *
 * Before the instruction of an INSN event, or the first of a BLOCK event. Of a
 * kernel instruction only rip is known. At a FAULT, as the instruction faulted;
 * at a SIGNAL, as the thread was interrupted; at an ENTER or LEAVE that an
 * instruction brought about, before that instruction; else as itrace_regs_of().
 */
const struct itrace_regs *itrace_regs_before(struct itrace_reader *reader);
/* Before instruction @index of a BLOCK or INSN event. Cheapest if @index does not fall. */
const struct itrace_regs *itrace_regs_within(struct itrace_reader *reader, size_t index);
/* After the event's last instruction. What a system call changes is still unknown. */
const struct itrace_regs *itrace_regs_after(struct itrace_reader *reader);
/* The latest user-mode registers of any thread, without the current event's instructions. */
const struct itrace_regs *itrace_regs_of(struct itrace_reader *reader,
					 const struct itrace_thread *thread);

/*
 * Returns 0 if the current event, or at the end the last, is of a kind of trace
 * and code that has registers. Else it fails with -ENODATA, and says what to do.
 */
int itrace_check_regs(const struct itrace_reader *reader);

/* A register or a part of one */
struct itrace_reg {
	uint8_t number;		/* in the values, or in the vectors */
	bool is_vector;
	uint8_t offset;		/* in bytes: 1 for ah */
	uint8_t size;
};

/* Takes rax, eax, ax, ah, r8d, %rdi, xmm0, eflags, fs_base and so on, in any case. */
int itrace_find_reg(const char *name, struct itrace_reg *reg);
/* Takes DWARF's number of a register. False for one that struct itrace_regs lacks. */
bool itrace_dwarf_reg(unsigned int number, struct itrace_reg *reg);
/* Of one of the values, such as "rax" or "eflags"; NULL past the last. */
const char *itrace_reg_name(unsigned int number);
/* Gives the first 8 bytes at most. False if they are unknown, or if @regs is NULL. */
bool itrace_reg_value(const struct itrace_regs *regs, const struct itrace_reg *reg,
		      uint64_t *value);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_REGISTERS_H */
