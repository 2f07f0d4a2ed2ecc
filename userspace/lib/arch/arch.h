/* SPDX-License-Identifier: LGPL-2.1 */
/* All that the library knows of an architecture. Each has its files in arch/. */
#ifndef LIB_ARCH_ARCH_H
#define LIB_ARCH_ARCH_H

#include "lib/base/util.h"

/* A stub of a procedure linkage table, and the slot that it jumps through */
struct plt_stub {
	size_t size;
	uint64_t slot;		/* 0 if it uses none */
	bool is_retpoline;	/* it is the thunk that the others jump by */
	bool only_binds;	/* it is the half that calls the loader, and names its slot */
	uint32_t relocation;	/* by this index */
};

struct arch {
	/* libseccomp's names for the native and the 32-bit system call ABI */
	uint32_t syscall_abi[2];
	uint32_t irelative;	/* the relocation type */
	uint8_t local_entry;	/* how far into a function its direct callers may enter */
	bool stubs_in_text;	/* and not in .plt; they find their slots from .got */
	bool calls_handlers;	/* a signal goes to the vdso, which calls the handler */
	/* If not NULL: the library that the next three need and that is missing, or else NULL */
	const char *(*lacking)(void);
	bool (*disassemble)(const struct itrace_insn *insn, char *text, size_t size);
	/* @description starts as zeroes. */
	bool (*describe)(const struct itrace_insn *insn, struct itrace_description *description);
	/* Returns the length as snprintf() does, or -1 for bytes that are no instruction. */
	int (*assembly)(const struct itrace_insn *insn, const char *label, char *text, size_t size);
	/* Of the instruction at the start of @code, or 0 if there is none */
	size_t (*insn_length)(struct bytes code);
	/* Of a conditional jump, where one can be more than that */
	enum itrace_insn_kind (*taken_kind)(const struct itrace_insn *insn);
	/* Where calls leave memory alone: whether its access is a push or a pop */
	bool (*moves_stack)(const struct itrace_insn *insn);
	/* Of an "and": its constant operand, sign-extended, or 0 */
	uint64_t (*mask_of)(const struct itrace_insn *insn);
	/*
	 * Examines the stub at the start of @code, which is linked at @address.
	 * @entry_size is the section's and may be 0; @got is DT_PLTGOT, or .got.
	 */
	struct plt_stub (*plt_stub)(struct bytes code, uint64_t address, size_t entry_size,
				    uint64_t got);
};

extern const struct arch arch_x86_64, arch_i386, arch_arm64, arch_ppc64;

/* NULL for an unknown ELF machine number */
const struct arch *arch_of(uint32_t machine);

/* Where an instruction takes the stack pointer from, if that may be another stack's */
enum sp_source { SP_KEPT, SP_FROM_REGISTER, SP_FROM_MEMORY };
enum sp_source stack_pointer_source(const struct itrace_insn *insn);

/* For describe(). A @number of 0 is none. */
static inline void registers_add(struct itrace_registers *set, uint8_t number)
{
	if (number && set->count < ITRACE_REGISTERS_MAX &&
	    !memchr(set->numbers, number, set->count))
		set->numbers[set->count++] = number;
}

#endif
