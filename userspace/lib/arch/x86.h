/* SPDX-License-Identifier: LGPL-2.1 */
/* What the files of x86 share. */
#ifndef LIB_ARCH_X86_H
#define LIB_ARCH_X86_H

#include <elf.h>
#include <Zydis/Zydis.h>

#include "lib/arch/arch.h"

struct decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Fails unless the bytes are exactly one instruction. */
bool x86_decode(const struct itrace_insn *insn, struct decoded *decoded);
/* With short lower-case numbers, and addresses that stay relative to the instruction */
void x86_formatter(ZydisFormatter *formatter, ZydisFormatterStyle style);

bool x86_describe(const struct itrace_insn *insn, struct itrace_description *description);
int x86_assembly(const struct itrace_insn *insn, const char *label, char *text, size_t size);

static inline bool x86_is_direct(const struct decoded *decoded)
{
	return decoded->insn.operand_count_visible &&
	       decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	       decoded->operands[0].imm.is_relative;
}

#endif
