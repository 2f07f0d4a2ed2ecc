// SPDX-License-Identifier: GPL-2.0
/*
 * Operands as compilers write them, without blanks: xN, wN, sp, N, [BASE],
 * [BASE,N] and [BASE,xN,lslN]. [pc,N] counts from the marker itself, which is
 * how a symbol's address is given: the module knows no symbols.
 */

#include <linux/ctype.h>
#include <linux/string.h>

#include "decode.h"
#include "trigger/operand.h"

static int parse_register(const char *text, s16 *offset)
{
	unsigned int number;

	text += *text == '%';
	if (!strcasecmp(text, "sp"))
		*offset = offsetof(struct pt_regs, sp);
	else if (!strcasecmp(text, "pc"))
		*offset = offsetof(struct pt_regs, pc);
	else if (tolower(*text) != 'x' && tolower(*text) != 'w')
		return -EINVAL;
	else if (!strcasecmp(text + 1, "zr"))
		*offset = ITRACE_NO_REGISTER;
	else if (isdigit(text[1]) && !kstrtouint(text + 1, 10, &number) && number <= A64_LR)
		*offset = offsetof(struct pt_regs, regs) + number * sizeof(u64);
	else
		return -EINVAL;
	return 0;
}

static int parse_number(const char *text, s64 *number)
{
	return itrace_operand_number(text + (*text == '#'), number);
}

/* An address takes no 32-bit register, which would have to be extended. */
static int parse_address_register(const char *text, s16 *offset)
{
	return strpbrk(text, "wW") ? -EINVAL : parse_register(text, offset);
}

static int parse_index(struct itrace_operand *operand, const char *index, const char *shift)
{
	s64 scale = 0;

	if (!shift && !parse_number(index, &operand->disp))
		return 0;
	if (shift && (strncasecmp(shift, "lsl", 3) || parse_number(shift + 3, &scale) ||
		      scale < 0 || scale > 3))
		return -EINVAL;
	operand->scale = scale;
	return parse_address_register(index, &operand->index);
}

int itrace_arch_parse_operand(struct itrace_operand *operand, char *text)
{
	const char *base, *index;
	char *inside;

	if (!parse_register(text, &operand->base))
		return 0;
	if (*text != '[')
		return parse_number(text, &operand->disp);

	operand->memory = true;
	operand->address_mask = a64_untagged(U64_MAX);
	text++;
	inside = strsep(&text, "]");
	base = strsep(&inside, ",");
	index = strsep(&inside, ",");
	if (!text || *text || parse_address_register(base, &operand->base))
		return -EINVAL;
	return index ? parse_index(operand, index, inside) : 0;
}
