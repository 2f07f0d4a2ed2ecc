// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <string.h>

#include <Zydis/Zydis.h>

#include "decode.h"

static enum successor successor_of(const ZydisDecodedInstruction *insn,
				   const ZydisDecodedOperand *first)
{
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return GOES_EITHER_WAY;
	case ZYDIS_CATEGORY_RET:
		return GOES_TO_LOADED;
	case ZYDIS_CATEGORY_SYSCALL:
		return GOES_TO_KERNEL;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return GOES_TO_TARGET;
		return first->type == ZYDIS_OPERAND_TYPE_MEMORY ? GOES_TO_LOADED : GOES_TO_REGISTER;
	default:
		return GOES_ON;
	}
}

static struct decoded ask_zydis(uint64_t ip, const uint8_t *bytes, size_t size)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct decoded decoded = { .ip = ip };
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn, operands)))
		errx(1, "the bytes at %#lx are no instruction", ip);
	decoded.length = insn.length;
	decoded.successor = successor_of(&insn, operands);
	if (decoded.successor == GOES_TO_TARGET || decoded.successor == GOES_EITHER_WAY)
		ZydisCalcAbsoluteAddress(&insn, operands, ip, &decoded.target);
	for (const ZydisDecodedOperand *op = operands; op < operands + insn.operand_count; op++)
		if (op->type == ZYDIS_OPERAND_TYPE_MEMORY && op->mem.segment == ZYDIS_REGISTER_GS &&
		    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&insn, op, ip, &decoded.per_cpu_offset)))
			decoded.per_cpu = true;
	return decoded;
}

/* Under emulation Zydis takes longer than tracing does, so its answers are kept. */
struct decoded decode(uint64_t ip, const uint8_t *bytes, size_t size)
{
	static struct answer {
		uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
		struct decoded decoded;
	} answers[1 << 16];
	struct answer *answer = &answers[(uint16_t)ip];
	struct decoded *decoded = &answer->decoded;

	if (decoded->ip != ip || decoded->length > size ||
	    memcmp(answer->bytes, bytes, decoded->length)) {
		*decoded = ask_zydis(ip, bytes, size);
		memcpy(answer->bytes, bytes, decoded->length);
	}
	return *decoded;
}
