// SPDX-License-Identifier: GPL-2.0
/*
 * Operands as <sys/sdt.h> has GCC print them: a register 9, r9 or %r9, a
 * constant iN, and memory at N(BASE) or BASE,INDEX. A base of 0 is the number 0.
 * N(pc) counts from the marker itself, which is how a symbol's address is given.
 */

#include <linux/string.h>

#include "trigger/operand.h"

static int parse_register(const char *text, s16 *offset, bool is_base)
{
	u8 number;

	text += *text == '%';
	text += *text == 'r';
	if (kstrtou8(text, 10, &number) || number > PT_R31)
		return -EINVAL;
	if (number || !is_base)
		*offset = offsetof(struct pt_regs, gpr) + number * sizeof(unsigned long);
	return 0;
}

int itrace_arch_parse_operand(struct itrace_operand *operand, char *text)
{
	const char *first, *base;

	if (*text == 'i')
		return itrace_operand_number(text + 1, &operand->disp);
	if (!strpbrk(text, "(,"))
		return parse_register(text, &operand->base, false);

	operand->memory = true;
	if (strchr(text, ',')) {
		base = strsep(&text, ",");
		return parse_register(base, &operand->base, true) ?:
		       parse_register(text, &operand->index, false);
	}
	first = strsep(&text, "(");
	base = strsep(&text, ")");
	if (!text || *text || itrace_operand_number(first, &operand->disp))
		return -EINVAL;
	if (strcmp(base, "pc"))
		return parse_register(base, &operand->base, true);
	operand->base = offsetof(struct pt_regs, nip);
	return 0;
}
