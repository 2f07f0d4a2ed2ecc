/* SPDX-License-Identifier: GPL-2.0 */
/* A marker's argument, as an SDT note describes it: SIZE@OPERAND. */
#ifndef ITRACE_OPERAND_H
#define ITRACE_OPERAND_H

#include <linux/ptrace.h>

#define ITRACE_NO_REGISTER	(-1)

/* The value is @disp + @base + (@index << @scale), or what is in memory there. */
struct itrace_operand {
	s64 disp;
	u64 address_mask;
	u64 (*segment_base)(void);	/* the current task's, to add to an address; or NULL */
	s16 base, index;	/* offsets in struct pt_regs, or ITRACE_NO_REGISTER */
	u8 scale;
	bool memory;
	u8 size;
	bool is_signed;
};

int itrace_operand_parse(struct itrace_operand *operand, char *text);
/* For the current task. Extends the value to 64 bits, or fails with the missing address. */
int itrace_operand_read(const struct itrace_operand *operand, struct pt_regs *regs, u64 *value);

/* Signed or unsigned, in C's notation. */
int itrace_operand_number(const char *text, s64 *number);
/* Provided by the architecture: fills in all but the size from the assembler's syntax. */
int itrace_arch_parse_operand(struct itrace_operand *operand, char *text);

#endif /* ITRACE_OPERAND_H */
