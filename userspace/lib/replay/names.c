// SPDX-License-Identifier: LGPL-2.1
/* Registers by their names and by DWARF's numbers. */
#include <stdio.h>
#include <strings.h>

#include "lib/base/util.h"

#define DWARF_RIP	16
#define DWARF_XMM0	17
#define DWARF_FLAGS	49
#define DWARF_FS_BASE	58
#define DWARF_XMM16	67

/* Of 8, 4, 2 and 1 bytes, and then the second byte's */
static const char *const names[][5] = {
	{ "rax", "eax", "ax", "al", "ah" }, { "rcx", "ecx", "cx", "cl", "ch" },
	{ "rdx", "edx", "dx", "dl", "dh" }, { "rbx", "ebx", "bx", "bl", "bh" },
	{ "rsp", "esp", "sp", "spl" }, { "rbp", "ebp", "bp", "bpl" },
	{ "rsi", "esi", "si", "sil" }, { "rdi", "edi", "di", "dil" },
	{ "r8", "r8d", "r8w", "r8b" }, { "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10d", "r10w", "r10b" }, { "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12d", "r12w", "r12b" }, { "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14d", "r14w", "r14b" }, { "r15", "r15d", "r15w", "r15b" },
	[ITRACE_X86_FLAGS] = { "eflags" },
	[ITRACE_X86_FS_BASE] = { "fs_base" },
	[ITRACE_X86_GS_BASE] = { "gs_base" },
	[ITRACE_X86_RIP] = { "rip", "eip" },
};

const char *itrace_reg_name(unsigned int number)
{
	return number < ARRAY_SIZE(names) ? names[number][0] : NULL;
}

static bool find_vector(const char *name, struct itrace_reg *reg)
{
	char spelled[sizeof("xmm31")];

	for (uint8_t width = 0; width < 3; width++) {
		for (uint8_t number = 0; number < ITRACE_X86_VECTORS; number++) {
			snprintf(spelled, sizeof(spelled), "%cmm%u", "xyz"[width], number);
			*reg = (struct itrace_reg){ number, true, 0, 16 << width };
			if (!strcasecmp(name, spelled))
				return true;
		}
	}
	return false;
}

int itrace_find_reg(const char *name, struct itrace_reg *reg)
{
	const char *bare = name + (*name == '%' || *name == '$');

	if (!strcasecmp(bare, "rflags") || !strcasecmp(bare, "flags"))
		bare = "eflags";
	else if (!strcasecmp(bare, "pc"))
		bare = "rip";
	for (size_t number = 0; number < ARRAY_SIZE(names); number++) {
		for (size_t part = 0; part < ARRAY_SIZE(names[0]) && names[number][part]; part++) {
			*reg = (struct itrace_reg){ number, false, part == 4, 8 >> MIN(part, 3) };
			if (!strcasecmp(bare, names[number][part]))
				return 0;
		}
	}
	if (find_vector(bare, reg))
		return 0;
	return fail(ENOENT, "'%s' is not a register such as rax, edi, r8b, xmm0 or eflags", name);
}

bool itrace_dwarf_reg(unsigned int number, struct itrace_reg *reg)
{
	static const uint8_t first[] = {
		ITRACE_X86_RAX, ITRACE_X86_RDX, ITRACE_X86_RCX, ITRACE_X86_RBX,
		ITRACE_X86_RSI, ITRACE_X86_RDI, ITRACE_X86_RBP, ITRACE_X86_RSP,
	};

	*reg = (struct itrace_reg){ .size = sizeof(uint64_t) };
	if (number < DWARF_RIP)
		reg->number = number < ARRAY_SIZE(first) ? first[number] : number;
	else if (number == DWARF_RIP)
		reg->number = ITRACE_X86_RIP;
	else if (number == DWARF_FLAGS)
		reg->number = ITRACE_X86_FLAGS;
	else if (number - DWARF_FS_BASE < 2)
		reg->number = ITRACE_X86_FS_BASE + number - DWARF_FS_BASE;
	else if (number - DWARF_XMM0 < 16)
		*reg = (struct itrace_reg){ number - DWARF_XMM0, true, 0, 16 };
	else if (number - DWARF_XMM16 < 16)
		*reg = (struct itrace_reg){ number - DWARF_XMM16 + 16, true, 0, 16 };
	else
		return false;
	return true;
}

bool itrace_reg_value(const struct itrace_regs *regs, const struct itrace_reg *reg, uint64_t *value)
{
	unsigned int size = MIN(reg->size, sizeof(*value));
	const struct itrace_vector *vector;

	if (!regs)
		return false;
	if (!reg->is_vector) {
		*value = (regs->values[reg->number] >> 8 * reg->offset) & (UINT64_MAX >> (64 - 8 * size));
		return regs->known >> reg->number & 1;
	}
	vector = &regs->vectors[reg->number];
	*value = 0;
	for (unsigned int i = reg->offset + size; i-- > reg->offset;) {
		if (!(vector->known >> i & 1))
			return false;
		*value = *value << 8 | vector->bytes[i];
	}
	return true;
}
