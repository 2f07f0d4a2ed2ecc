// SPDX-License-Identifier: LGPL-2.1
#include <seccomp.h>

#include "lib/arch/x86.h"

static bool decode(struct bytes code, bool is_32bit, struct decoded *out)
{
	ZydisDecoder decoder;

	if (is_32bit)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &out->insn,
						   out->operands));
}

bool x86_decode(const struct itrace_insn *insn, struct decoded *decoded)
{
	bool is_32bit = insn->machine == EM_386 || (insn->flags & ITRACE_BLOCK_32BIT);

	return decode((struct bytes){ insn->bytes, insn->length }, is_32bit, decoded) &&
	       decoded->insn.length == insn->length;
}

void x86_formatter(ZydisFormatter *formatter, ZydisFormatterStyle style)
{
	static const ZydisFormatterProperty turned_off[] = {
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
		ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,
	};

	ZydisFormatterInit(formatter, style);
	for (size_t i = 0; i < ARRAY_SIZE(turned_off); i++)
		ZydisFormatterSetProperty(formatter, turned_off[i], 0);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true);
}

static bool disassemble(const struct itrace_insn *insn, char *text, size_t size)
{
	ZydisFormatter formatter;
	struct decoded decoded;

	if (!x86_decode(insn, &decoded))
		return false;
	x86_formatter(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded.insn,
							    decoded.operands,
							    decoded.insn.operand_count_visible,
							    text, size, insn->ip, NULL));
}

/* The slot of a jump through memory that is the first instruction, endbr aside. */
static uint64_t jump_slot(struct bytes code, uint64_t address, uint64_t got, bool is_32bit)
{
	const ZydisDecodedOperand *operand;
	struct decoded decoded;
	ZyanU64 slot;

	if (!decode(code, is_32bit, &decoded))
		return 0;
	if (decoded.insn.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
	    decoded.insn.mnemonic == ZYDIS_MNEMONIC_ENDBR32) {
		address += decoded.insn.length;
		code.data += decoded.insn.length;
		code.size -= decoded.insn.length;
		if (!decode(code, is_32bit, &decoded))
			return 0;
	}
	operand = &decoded.operands[0];
	if (decoded.insn.mnemonic != ZYDIS_MNEMONIC_JMP ||
	    operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return 0;
	/* Position-independent 32-bit code keeps the table's address in %ebx. */
	if (operand->mem.base == ZYDIS_REGISTER_EBX)
		return (uint32_t)(got + operand->mem.disp.value);
	return ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded.insn, operand, address, &slot)) ?
	       slot : 0;
}

static struct plt_stub plt_stub(struct bytes code, uint64_t address, size_t entry_size,
				uint64_t got, bool is_32bit)
{
	/* Stubs without lazy binding are a jump and a two-byte nop; the others take 16 bytes. */
	bool is_short = entry_size == 8 ||
			(code.size >= 8 && !memcmp(code.data + 6, "\x66\x90", 2));

	return (struct plt_stub){
		.size = is_short ? 8 : 16,
		.slot = jump_slot(code, address, got, is_32bit),
	};
}

static struct plt_stub plt_stub_64(struct bytes code, uint64_t address, size_t entry_size,
				   uint64_t got)
{
	return plt_stub(code, address, entry_size, got, false);
}

static struct plt_stub plt_stub_32(struct bytes code, uint64_t address, size_t entry_size,
				   uint64_t got)
{
	return plt_stub(code, address, entry_size, got, true);
}

static size_t insn_length_64(struct bytes code)
{
	struct decoded decoded;

	return decode(code, false, &decoded) ? decoded.insn.length : 0;
}

static size_t insn_length_32(struct bytes code)
{
	struct decoded decoded;

	return decode(code, true, &decoded) ? decoded.insn.length : 0;
}

const struct arch arch_x86_64 = {
	.syscall_abi = { SCMP_ARCH_X86_64, SCMP_ARCH_X86 },
	.irelative = R_X86_64_IRELATIVE,
	.disassemble = disassemble,
	.describe = x86_describe,
	.assembly = x86_assembly,
	.insn_length = insn_length_64,
	.plt_stub = plt_stub_64,
};

const struct arch arch_i386 = {
	.syscall_abi = { SCMP_ARCH_X86, SCMP_ARCH_X86 },
	.irelative = R_386_IRELATIVE,
	.disassemble = disassemble,
	.describe = x86_describe,
	.assembly = x86_assembly,
	.insn_length = insn_length_32,
	.plt_stub = plt_stub_32,
};
