// SPDX-License-Identifier: GPL-2.0
#include <Zydis/Zydis.h>

#include "cli/import/code_block.h"

#define LINUX_INTERRUPT	0x80

/* Each of these adds the instruction at the shape's end, and returns its length or 0. */
static size_t add_a64(struct code_shape *shape, struct bytes code)
{
	struct cursor cursor = cursor_over(code);
	uint32_t word = get_fixed(&cursor, 4);
	int distance = 0;

	if (cursor.bad)
		return 0;
	if ((word & 0x7c000000) == 0x14000000) {		/* b and bl */
		shape->kind = word >> 31 ? ITRACE_INSN_CALL : ITRACE_INSN_JUMP;
		distance = (int32_t)(word << 6) >> 6;
	} else if ((word & 0x7e000000) == 0x36000000) {		/* tbz and tbnz */
		shape->kind = ITRACE_INSN_JUMP_CONDITIONAL;
		distance = (int32_t)(word << 13) >> 18;
	} else if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54) {
		shape->kind = ITRACE_INSN_JUMP_CONDITIONAL;
		distance = (int32_t)(word << 8) >> 13;
	} else if ((word & 0xfee00000) == 0xd6000000) {
		shape->kind = ITRACE_INSN_JUMP_INDIRECT;
	} else if ((word & 0xfee00000) == 0xd6200000) {
		shape->kind = ITRACE_INSN_CALL_INDIRECT;
	} else if ((word & 0xfee00000) == 0xd6400000) {
		shape->kind = ITRACE_INSN_RETURN;
	} else if ((word & 0xffe0001f) == 0xd4000001) {
		shape->kind = ITRACE_INSN_SYSCALL;
	}
	shape->target = shape->end + 4 * (int64_t)distance;
	return 4;
}

static bool is_far_x86(const ZydisDecodedInstruction *insn)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_SYSEXIT:
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_UIRET:
	case ZYDIS_MNEMONIC_VMCALL:
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return true;
	default:
		return insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	}
}

static enum itrace_insn_kind kind_x86(const ZydisDecodedInstruction *insn)
{
	bool direct = insn->raw.imm[0].is_relative;

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return direct ? ITRACE_INSN_JUMP : ITRACE_INSN_JUMP_INDIRECT;
	case ZYDIS_MNEMONIC_CALL:
		return direct ? ITRACE_INSN_CALL : ITRACE_INSN_CALL_INDIRECT;
	case ZYDIS_MNEMONIC_RET:
		return ITRACE_INSN_RETURN;
	case ZYDIS_MNEMONIC_INT:
		return insn->raw.imm[0].value.u == LINUX_INTERRUPT ? ITRACE_INSN_SYSCALL :
								     ITRACE_INSN_OTHER;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return ITRACE_INSN_SYSCALL;
	/* An abort is traced as an interrupt is. */
	case ZYDIS_MNEMONIC_XBEGIN:
		return ITRACE_INSN_OTHER;
	default:
		return direct ? ITRACE_INSN_JUMP_CONDITIONAL : ITRACE_INSN_OTHER;
	}
}

static size_t add_x86(struct code_shape *shape, struct bytes code, bool is_32bit)
{
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	if (is_32bit)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &insn)))
		return 0;
	shape->kind = kind_x86(&insn);
	shape->is_far = is_far_x86(&insn);
	shape->target = shape->end + insn.length + insn.raw.imm[0].value.s;
	if (is_32bit)
		shape->target &= UINT32_MAX;
	return insn.length;
}

struct code_shape code_shape_of(enum code_set set, uint64_t address, struct bytes code)
{
	struct code_shape shape = { .end = address };

	while (shape.count < ITRACE_BLOCK_INSNS && !shape.kind && !shape.is_far) {
		size_t length = set == CODE_A64 ? add_a64(&shape, code) :
						  add_x86(&shape, code, set == CODE_X86_32);

		if (!length)
			break;
		shape.lengths[shape.count++] = length;
		shape.end += length;
		code = (struct bytes){ code.data + length, code.size - length };
	}
	return shape;
}

int code_block_index(const struct code_block *block, uint64_t address)
{
	uint64_t at = block->place.address;

	for (int i = 0; i < block->shape.count && at <= address; at += block->shape.lengths[i++]) {
		if (at == address)
			return i;
	}
	return -1;
}

uint64_t code_block_address(const struct code_block *block, unsigned int count)
{
	uint64_t address = block->place.address;

	if (count == block->shape.count)
		return block->shape.end;
	while (count)
		address += block->shape.lengths[--count];
	return address;
}
