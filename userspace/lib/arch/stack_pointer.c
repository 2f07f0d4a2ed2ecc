// SPDX-License-Identifier: LGPL-2.1
/*
 * Instructions that may move a thread to another stack. Those that take the pointer back from
 * the frame, or from a register that calls preserve, are how ordinary functions end.
 */
#include <elf.h>

#include "lib/arch/arch.h"
#include "lib/arch/llvm.h"

enum { X86_BX = 3, X86_SP, X86_BP, X86_R12 = 12 };
enum { X86_XCHG = 0x87, X86_STORE = 0x89, X86_LOAD = 0x8b, X86_LEA = 0x8d, X86_POP_SP = 0x5c };
#define REX_B	1
#define REX_R	4

static enum sp_source x86_register(unsigned int number)
{
	return (number >= X86_BX && number <= X86_BP) || number >= X86_R12 ? SP_KEPT :
									     SP_FROM_REGISTER;
}

static enum sp_source x86_source(const struct itrace_insn *insn)
{
	bool is_32bit = insn->machine == EM_386 || insn->flags & ITRACE_BLOCK_32BIT;
	unsigned int rex = !is_32bit && (insn->bytes[0] & 0xf8) == 0x48 ? insn->bytes[0] : 0;
	const uint8_t *code = insn->bytes + !!rex;
	unsigned int mod = code[1] >> 6, reg = (code[1] >> 3 & 7) | (rex & REX_R ? 8 : 0);
	unsigned int base = mod != 3 && (code[1] & 7) == X86_SP ? code[2] & 7 : code[1] & 7;
	bool has_base = mod || base != X86_BP;

	if (insn->bytes[0] == X86_POP_SP)
		return SP_FROM_MEMORY;
	if (!rex && !is_32bit)
		return SP_KEPT;
	base |= rex & REX_B ? 8 : 0;
	if (mod == 3 && base == X86_SP && (*code == X86_STORE || *code == X86_XCHG))
		return x86_register(reg);
	if (reg != X86_SP || (*code != X86_LOAD && *code != X86_XCHG && *code != X86_LEA))
		return SP_KEPT;
	if (mod == 3 || (*code == X86_LEA && has_base))
		return x86_register(base);
	return has_base && (base == X86_SP || base == X86_BP) ? SP_KEPT : SP_FROM_MEMORY;
}

static enum sp_source arm64_source(uint32_t word)
{
	/* mov sp, xN */
	return (word & 0xfffffc1f) == 0x9100001f && (word >> 5 & 31) < 19 ? SP_FROM_REGISTER :
									    SP_KEPT;
}

static enum sp_source ppc64_source(uint32_t word)
{
	unsigned int first = word >> 21 & 31, second = word >> 16 & 31;

	/* ld r1, D(rN) */
	if ((word & 0xfc000003) == 0xe8000000 && first == 1 && second != 1)
		return SP_FROM_MEMORY;
	/* mr r1, rN */
	if ((word & 0xfc0007ff) == 0x7c000378 && second == 1 && first == (word >> 11 & 31) &&
	    first < 14)
		return SP_FROM_REGISTER;
	return SP_KEPT;
}

enum sp_source stack_pointer_source(const struct itrace_insn *insn)
{
	switch (insn->machine) {
	case EM_X86_64:
	case EM_386:
		return x86_source(insn);
	case EM_AARCH64:
		return arm64_source(insn_word(insn));
	case EM_PPC64:
		return ppc64_source(insn_word(insn));
	default:
		return SP_KEPT;
	}
}
