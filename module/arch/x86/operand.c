// SPDX-License-Identifier: GPL-2.0
/*
 * AT&T operands: %reg, $N and N(%base,%index,scale), each part of the last
 * optional. N(%rip) counts from the marker itself, which is how a symbol's
 * address is given: the module knows no symbols. An address may follow %fs:
 * or %gs:, as that of a thread-local variable does.
 */

#include <linux/ctype.h>
#include <linux/log2.h>
#include <linux/string.h>

#include "regs.h"
#include "trigger/operand.h"

/* In the order of x86_gpr_offsets, by width: 8, 4, 2 and 1 bytes, and the high byte. */
static const char names[][5][5] = {
	{ "rax", "eax", "ax", "al", "ah" }, { "rcx", "ecx", "cx", "cl", "ch" },
	{ "rdx", "edx", "dx", "dl", "dh" }, { "rbx", "ebx", "bx", "bl", "bh" },
	{ "rsp", "esp", "sp", "spl" },	    { "rbp", "ebp", "bp", "bpl" },
	{ "rsi", "esi", "si", "sil" },	    { "rdi", "edi", "di", "dil" },
	{ "r8", "r8d", "r8w", "r8b" },	    { "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10d", "r10w", "r10b" },  { "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12d", "r12w", "r12b" },  { "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14d", "r14w", "r14b" },  { "r15", "r15d", "r15w", "r15b" },
};

enum { WIDTH_32 = 1, WIDTH_HIGH_BYTE = 4 };

static int parse_register(struct itrace_operand *operand, const char *text, s16 *offset)
{
	unsigned int gpr, width;

	if (!text || !*text)
		return 0;
	if (*text++ != '%' || !*text)
		return -EINVAL;
	if (!strcasecmp(text, "rip")) {
		*offset = offsetof(struct pt_regs, ip);
		return 0;
	}
	for (gpr = 0; gpr < ARRAY_SIZE(names); gpr++) {
		for (width = 0; width < ARRAY_SIZE(names[0]); width++) {
			if (strcasecmp(text, names[gpr][width]))
				continue;
			*offset = x86_gpr_offsets[gpr] + (width == WIDTH_HIGH_BYTE);
			if (width == WIDTH_32)
				operand->address_mask = U32_MAX;
			return 0;
		}
	}
	return -EINVAL;
}

static u64 fs_base(void)
{
	u64 base;

	rdmsrq(MSR_FS_BASE, base);
	return base;
}

/* The kernel has swapped it out. */
static u64 gs_base(void)
{
	u64 base;

	rdmsrq(MSR_KERNEL_GS_BASE, base);
	return base;
}

int itrace_arch_parse_operand(struct itrace_operand *operand, char *text)
{
	const char *disp, *base, *index;
	unsigned int scale = 1;
	char *inside;

	if (*text == '$')
		return itrace_operand_number(text + 1, &operand->disp);
	if (!strncasecmp(text, "%fs:", 4) || !strncasecmp(text, "%gs:", 4)) {
		operand->segment_base = tolower(text[1]) == 'f' ? fs_base : gs_base;
		text += 4;
	} else if (*text == '%') {
		return parse_register(operand, text, &operand->base);
	}

	operand->memory = true;
	disp = strsep(&text, "(");
	if ((*disp || !text) && itrace_operand_number(disp, &operand->disp))
		return -EINVAL;
	if (!text)
		return 0;
	inside = strsep(&text, ")");
	base = strsep(&inside, ",");
	index = strsep(&inside, ",");
	if (!text || *text || (inside && kstrtouint(inside, 10, &scale)) || scale > 8 ||
	    !is_power_of_2(scale))
		return -EINVAL;
	operand->scale = ilog2(scale);
	return parse_register(operand, base, &operand->base) ?:
	       parse_register(operand, index, &operand->index);
}
