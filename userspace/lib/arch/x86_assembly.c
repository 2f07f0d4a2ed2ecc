// SPDX-License-Identifier: LGPL-2.1
/* Text for an assembler. It is in Intel's syntax, since Zydis's AT&T is ambiguous. */
#include <stdio.h>

#include "lib/arch/x86.h"

#define TEXT_MAX	256

/* They cost nothing, and LLVM rejects them or counts them as instructions. */
#define IDLE_PREFIXES	(ZYDIS_ATTRIB_HAS_BND | ZYDIS_ATTRIB_HAS_NOTRACK | \
			 ZYDIS_ATTRIB_HAS_XACQUIRE | ZYDIS_ATTRIB_HAS_XRELEASE | \
			 ZYDIS_ATTRIB_HAS_SEGMENT_CS | ZYDIS_ATTRIB_HAS_SEGMENT_DS | \
			 ZYDIS_ATTRIB_HAS_SEGMENT_ES | ZYDIS_ATTRIB_HAS_SEGMENT_SS)

static bool is_x87_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_X87;
}

/* Zydis writes st1, which an assembler takes for a symbol. */
static void format_x87(const struct decoded *decoded, char *text)
{
	text += sprintf(text, "%s ", ZydisMnemonicGetString(decoded->insn.mnemonic));
	for (size_t i = 0; i < decoded->insn.operand_count_visible; i++)
		text += sprintf(text, "%sst(%d)", i ? ", " : "",
				ZydisRegisterGetId(decoded->operands[i].reg.value));
}

static bool format(struct decoded *decoded, char *text)
{
	ZydisFormatter formatter;

	x86_formatter(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, true);
	/* LLVM and Zydis differ on the size of a gather and on how rounding is spelt. */
	for (size_t i = 0; i < decoded->insn.operand_count_visible; i++)
		if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    decoded->operands[i].mem.type == ZYDIS_MEMOP_TYPE_VSIB)
			decoded->operands[i].size = 0;
	decoded->insn.avx.rounding.mode = ZYDIS_ROUNDING_MODE_INVALID;
	decoded->insn.avx.has_sae = false;
	decoded->insn.attributes &= ~IDLE_PREFIXES;
	return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded->insn,
							    decoded->operands,
							    decoded->insn.operand_count_visible,
							    text, TEXT_MAX,
							    ZYDIS_RUNTIME_ADDRESS_NONE, NULL));
}

int x86_assembly(const struct itrace_insn *insn, const char *label, char *text, size_t size)
{
	struct decoded decoded;
	char line[TEXT_MAX];

	if (!x86_decode(insn, &decoded))
		return -1;
	if (x86_is_direct(&decoded))
		return snprintf(text, size, "%s %s", ZydisMnemonicGetString(decoded.insn.mnemonic),
				label);
	if (decoded.insn.mnemonic == ZYDIS_MNEMONIC_NOP)
		strcpy(line, "nop");
	else if (decoded.insn.mnemonic == ZYDIS_MNEMONIC_XLAT)
		strcpy(line, "xlatb");
	else if (decoded.insn.operand_count_visible && is_x87_register(decoded.operands))
		format_x87(&decoded, line);
	else if (!format(&decoded, line))
		return -1;
	return snprintf(text, size, "%s", line);
}
