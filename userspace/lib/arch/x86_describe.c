// SPDX-License-Identifier: LGPL-2.1
#include "lib/arch/x86.h"

/* Where each class of register starts among the numbers of struct itrace_registers */
enum {
	FIRST_GENERAL = ITRACE_REGISTER_OTHERS,
	FIRST_VECTOR = FIRST_GENERAL + 16,
	FIRST_MASK = FIRST_VECTOR + 32,
	FIRST_X87 = FIRST_MASK + 8,
};

/* 0 for segment, control and status registers, through which no data flows */
static uint8_t register_number(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_IP:
		return ITRACE_REGISTER_IP;
	case ZYDIS_REGCLASS_FLAGS:
		return ITRACE_REGISTER_FLAGS;
	case ZYDIS_REGCLASS_GPR8:
	case ZYDIS_REGCLASS_GPR16:
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
		if (whole == ZYDIS_REGISTER_RSP)
			return ITRACE_REGISTER_SP;
		return FIRST_GENERAL + ZydisRegisterGetId(whole);
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		return FIRST_VECTOR + ZydisRegisterGetId(reg);
	case ZYDIS_REGCLASS_MASK:
		return FIRST_MASK + ZydisRegisterGetId(reg);
	case ZYDIS_REGCLASS_X87:
	case ZYDIS_REGCLASS_MMX:
		return FIRST_X87 + ZydisRegisterGetId(reg);
	default:
		return 0;
	}
}

static void add_register(struct itrace_registers *set, ZydisRegister reg)
{
	registers_add(set, register_number(reg));
}

static void add_operand(struct itrace_description *description, const struct decoded *decoded,
			const ZydisDecodedOperand *operand)
{
	/* A conditional move keeps the old value, and so depends on it. */
	unsigned int reads = ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE;

	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		add_register(&description->read, operand->mem.base);
		add_register(&description->read, operand->mem.index);
	}
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return;
	/* As a mask, k0 stands for none. */
	if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK &&
	    decoded->insn.avx.mask.mode == ZYDIS_MASK_MODE_DISABLED)
		return;
	if (operand->actions & reads)
		add_register(&description->read, operand->reg.value);
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		add_register(&description->written, operand->reg.value);
}

static enum itrace_category category_by_mnemonic(const struct decoded *decoded)
{
	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_MUL:
	case ZYDIS_MNEMONIC_IMUL:
	case ZYDIS_MNEMONIC_MULX:
		return ITRACE_CATEGORY_MULTIPLY;
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		return ITRACE_CATEGORY_DIVIDE;
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_POPCNT:
	case ZYDIS_MNEMONIC_CRC32:
		return ITRACE_CATEGORY_INTEGER;
	case ZYDIS_MNEMONIC_ENTER:
	case ZYDIS_MNEMONIC_LEAVE:
		return ITRACE_CATEGORY_STACK;
	case ZYDIS_MNEMONIC_LFENCE:
	case ZYDIS_MNEMONIC_MFENCE:
	case ZYDIS_MNEMONIC_SFENCE:
		return ITRACE_CATEGORY_ATOMIC;
	case ZYDIS_MNEMONIC_XCHG:
		return decoded->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY ?
		       ITRACE_CATEGORY_ATOMIC : ITRACE_CATEGORY_MOVE;
	case ZYDIS_MNEMONIC_ENDBR32:
	case ZYDIS_MNEMONIC_ENDBR64:
	case ZYDIS_MNEMONIC_PAUSE:
		return ITRACE_CATEGORY_NOP;
	case ZYDIS_MNEMONIC_UD2:
		return ITRACE_CATEGORY_SYSTEM;
	case ZYDIS_MNEMONIC_VZEROALL:
	case ZYDIS_MNEMONIC_VZEROUPPER:
		return ITRACE_CATEGORY_VECTOR;
	default:
		return ITRACE_CATEGORY_OTHER;
	}
}

/* For the many extensions that Zydis names by instruction set, not by purpose */
static enum itrace_category category_by_operands(const struct decoded *decoded)
{
	const char *name = ZydisMnemonicGetString(decoded->insn.mnemonic);
	bool is_float = false, is_vector = false;

	for (size_t i = 0; i < decoded->insn.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		is_float |= operand->element_type >= ZYDIS_ELEMENT_TYPE_FLOAT16 &&
			    operand->element_type <= ZYDIS_ELEMENT_TYPE_FLOAT80;
		is_vector |= operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			     register_number(operand->reg.value) >= FIRST_VECTOR;
	}
	if (!is_float && !is_vector)
		return ITRACE_CATEGORY_INTEGER;
	/* Scalar forms end in ss, sd, sh or si, as do a few on packed integers, and broadcasts. */
	if (name[strlen(name) - 2] == 's' && name[name[0] == 'v'] != 'p' &&
	    decoded->insn.meta.category != ZYDIS_CATEGORY_BROADCAST)
		return ITRACE_CATEGORY_FLOAT;
	return ITRACE_CATEGORY_VECTOR;
}

static enum itrace_category category_of(const struct decoded *decoded)
{
	enum itrace_category category = category_by_mnemonic(decoded);

	if (decoded->insn.attributes & ZYDIS_ATTRIB_HAS_LOCK)
		return ITRACE_CATEGORY_ATOMIC;
	if (decoded->insn.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED)
		return ITRACE_CATEGORY_SYSTEM;
	if (category != ITRACE_CATEGORY_OTHER)
		return category;

	switch (decoded->insn.meta.category) {
	case ZYDIS_CATEGORY_DATAXFER:
		return ITRACE_CATEGORY_MOVE;
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_POP:
		return ITRACE_CATEGORY_STACK;
	case ZYDIS_CATEGORY_X87_ALU:
	case ZYDIS_CATEGORY_FCMOV:
		return ITRACE_CATEGORY_FLOAT;
	case ZYDIS_CATEGORY_STRINGOP:
		return ITRACE_CATEGORY_STRING;
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return ITRACE_CATEGORY_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return ITRACE_CATEGORY_CALL;
	case ZYDIS_CATEGORY_RET:
		return ITRACE_CATEGORY_RETURN;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSRET:
	case ZYDIS_CATEGORY_SYSTEM:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_SMAP:
		return ITRACE_CATEGORY_SYSTEM;
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
		return ITRACE_CATEGORY_NOP;
	case ZYDIS_CATEGORY_MISC:
	case ZYDIS_CATEGORY_PKU:
	case ZYDIS_CATEGORY_XSAVE:
	case ZYDIS_CATEGORY_XSAVEOPT:
		return ITRACE_CATEGORY_OTHER;
	default:
		return category_by_operands(decoded);
	}
}

bool x86_describe(const struct itrace_insn *insn, struct itrace_description *description)
{
	struct decoded decoded;
	ZyanU64 target;

	if (!x86_decode(insn, &decoded))
		return false;
	description->mnemonic = ZydisMnemonicGetString(decoded.insn.mnemonic);
	description->category = category_of(&decoded);
	description->directives = decoded.insn.machine_mode == ZYDIS_MACHINE_MODE_LONG_64 ?
				  ".intel_syntax noprefix\n.code64\n" :
				  ".intel_syntax noprefix\n.code32\n";
	description->comment = "#";
	if (x86_is_direct(&decoded) &&
	    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded.insn, decoded.operands, insn->ip,
						  &target))) {
		description->direct = true;
		description->target = target;
	}
	/* The operands of a long nop only give it its length. */
	if (decoded.insn.mnemonic != ZYDIS_MNEMONIC_NOP)
		for (size_t i = 0; i < decoded.insn.operand_count; i++)
			add_operand(description, &decoded, &decoded.operands[i]);
	return true;
}
