/* SPDX-License-Identifier: GPL-2.0 */
/* The real processor as the judge of the interpreter. */
#ifndef PROCESSOR_H
#define PROCESSOR_H

#include "test.h"

/* Low enough for 32-bit addresses. The window is a read-only page, then a writable one. */
#define PAGE		4096ULL
#define CODE		0x10000000ULL
#define WINDOW		0x10100000ULL
#define WINDOW_SIZE	(2 * PAGE)

/* The interpreter's copy of the window. */
extern const struct host_memory shadow;

/* The vector state that the processor's next step starts with, and that its last one left. */
extern struct vector_state {
	u64 words[X86_VECTOR_SLOTS];
	u32 mxcsr;
} vectors;

/* Often an element that is special as an integer or as a floating-point number. */
u64 random_vector_word(void);

/*
 * Puts @code at CODE, sets random vectors, and returns random registers that are
 * about to run it.
 */
struct x86_regs processor_load(const u8 *code, unsigned int size);

/* Executes one instruction. Returns false, with @regs as they were, if it faults. */
bool processor_step(struct x86_regs *regs);

/* Whether the test program's own memory may be at @addr. */
bool is_foreign(u64 addr);

/* The processor's window, writable throughout. NULL unless it holds all @size bytes. */
u8 *window_bytes(u64 addr, unsigned int size);

/* Sets the same bytes in both windows, if they are inside. */
void window_write(u64 addr, unsigned int size, u64 value);

/* Fails the test if the registers or the windows differ, and makes the windows equal again. */
void expect_same_state(const u8 *code, unsigned int size, const struct x86_regs *interpreted,
		       const struct x86_regs *real);

/* Mostly well inside the writable page, sometimes across an edge. */
u64 random_address(void);

/* Follows the opcode that ends at @next with @modrm, and plausible SIB, offset and immediate. */
void finish_encoding(u8 *next, u8 modrm);

/* Changes registers so that the first instruction's accesses are likely to hit the window. */
void aim_accesses(const u8 *code, unsigned int size, struct x86_regs *regs);

/* How many result sites the next function has met. */
extern unsigned long results_compared;

/* Runs the block both ways and compares. Returns how many instructions completed. */
unsigned int compare_block(struct itrace_block *block, const struct x86_regs *start);

/* Whether a flag of this instruction is known to depend on more than the interpreter keeps. */
bool overflow_may_differ(const struct x86_insn *insn);

#endif /* PROCESSOR_H */
