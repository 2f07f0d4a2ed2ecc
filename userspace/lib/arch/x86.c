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

/* Decodes the instruction at *@address, and steps past it. */
static bool take_insn(struct bytes *code, uint64_t *address, bool is_32bit, struct decoded *out)
{
	if (!decode(*code, is_32bit, out))
		return false;
	*address += out->insn.length;
	code->data += out->insn.length;
	code->size -= out->insn.length;
	return true;
}

static bool is(const struct decoded *decoded, ZydisMnemonic mnemonic, size_t operand,
	       ZydisOperandType type)
{
	return decoded->insn.mnemonic == mnemonic && decoded->operands[operand].type == type;
}

/* Where a memory operand is, given the end of its instruction */
static uint64_t slot_of(const ZydisDecodedOperand *operand, uint64_t end, uint64_t got)
{
	switch (operand->mem.base) {
	case ZYDIS_REGISTER_RIP:
		return end + operand->mem.disp.value;
	/* Position-independent 32-bit code keeps the table's address in %ebx. */
	case ZYDIS_REGISTER_EBX:
		return (uint32_t)(got + operand->mem.disp.value);
	case ZYDIS_REGISTER_NONE:
		return (uint32_t)operand->mem.disp.value;
	default:
		return 0;
	}
}

/* What may come first: an endbr, mold's number for the loader, and lld's saving a register */
static bool is_stub_preamble(const struct decoded *decoded)
{
	return decoded->insn.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
	       decoded->insn.mnemonic == ZYDIS_MNEMONIC_ENDBR32 ||
	       is(decoded, ZYDIS_MNEMONIC_MOV, 1, ZYDIS_OPERAND_TYPE_IMMEDIATE) ||
	       is(decoded, ZYDIS_MNEMONIC_PUSH, 0, ZYDIS_OPERAND_TYPE_REGISTER);
}

/* The size of lld's thunk if @code begins with one of its forms, and else 0 */
static size_t retpoline_size(struct bytes code)
{
	static const struct {
		const char *start;
		size_t length, size;
	} forms[] = {
		/* call 1f; pause */
		{ "\xe8\x0b\0\0\0\xf3\x90", 7, 32 },
		/* mov %r11,(%rsp); ret */
		{ "\x4c\x89\x1c\x24\xc3", 5, 16 },
		/* mov %ecx,(%esp); mov 4(%esp),%ecx */
		{ "\x89\x0c\x24\x8b\x4c\x24\x04", 7, 16 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (code.size >= forms[i].size && !memcmp(code.data, forms[i].start, forms[i].length))
			return forms[i].size;
	}
	return 0;
}

static struct plt_stub plt_stub(struct bytes code, uint64_t address, size_t entry_size,
				uint64_t got, bool is_32bit)
{
	/* Stubs without lazy binding are a jump and two bytes of padding; the others take 16. */
	bool is_short = entry_size == 8 ||
			(code.size >= 8 && !memcmp(code.data + 6, "\x66\x90", 2)) ||
			(code.size >= 8 && code.data[0] == 0xff &&
			 !memcmp(code.data + 6, "\xcc\xcc", 2));
	struct plt_stub stub = { .size = is_short ? 8 : 16 };
	struct decoded at;

	if (retpoline_size(code))
		return (struct plt_stub){ .size = retpoline_size(code), .is_retpoline = true };
	code.size = MIN(code.size, stub.size);
	do {
		if (!take_insn(&code, &address, is_32bit, &at))
			return stub;
	} while (is_stub_preamble(&at));

	if (is(&at, ZYDIS_MNEMONIC_JMP, 0, ZYDIS_OPERAND_TYPE_MEMORY)) {
		stub.slot = slot_of(&at.operands[0], address, got);
	} else if (is(&at, ZYDIS_MNEMONIC_PUSH, 0, ZYDIS_OPERAND_TYPE_IMMEDIATE)) {
		/* With IBT the jump through the slot is in a second table. */
		stub.only_binds = true;
		stub.relocation = at.operands[0].imm.value.u / (is_32bit ? sizeof(Elf32_Rel) : 1);
	} else if (is(&at, ZYDIS_MNEMONIC_MOV, 1, ZYDIS_OPERAND_TYPE_MEMORY)) {
		/* lld's -z retpolineplt. A stub that may be bound lazily calls the thunk. */
		stub.slot = slot_of(&at.operands[1], address, got);
		if (decode(code, is_32bit, &at) && at.insn.mnemonic == ZYDIS_MNEMONIC_CALL)
			stub.size = 32;
	}
	return stub;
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

static uint64_t mask_of(const struct itrace_insn *insn)
{
	struct decoded decoded;

	if (!x86_decode(insn, &decoded) || decoded.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return 0;
	return (int32_t)decoded.operands[1].imm.value.s;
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
	.mask_of = mask_of,
	.plt_stub = plt_stub_64,
};

const struct arch arch_i386 = {
	.syscall_abi = { SCMP_ARCH_X86, SCMP_ARCH_X86 },
	.irelative = R_386_IRELATIVE,
	.disassemble = disassemble,
	.describe = x86_describe,
	.assembly = x86_assembly,
	.insn_length = insn_length_32,
	.mask_of = mask_of,
	.plt_stub = plt_stub_32,
};
