// SPDX-License-Identifier: LGPL-2.1
/* The integer instructions that compute. */
#include "lib/replay/execute.h"
#include "lib/replay/translate.h"

#define NOT_CF		(STATUS_FLAGS & ~FLAG_CF)
#define BY_MULTIPLYING	(FLAG_SF | FLAG_ZF | FLAG_AF | FLAG_PF)
#define BY_BIT_TEST	(FLAG_OF | FLAG_SF | FLAG_AF | FLAG_PF)
#define BY_BMI		(FLAG_AF | FLAG_PF)

/*
 * @operands has a character for each of the op's "to", a, b and c: the number of one of
 * Zydis's operands, A or D for the accumulator or rdx, or '-' for none.
 */
static const struct form {
	ZydisMnemonic mnemonic;
	uint8_t code;
	char operands[5];
	uint16_t flags_written;
	uint16_t flags_undefined;
	uint16_t flags_needed;
} forms[] = {
#define FORM(name, op_code, ...)	{ .mnemonic = ZYDIS_MNEMONIC_##name, OP_##op_code, __VA_ARGS__ }
	FORM(MOV, MOVE, "01--"),
	FORM(MOVNTI, MOVE, "01--"),
	FORM(MOVDIRI, MOVE, "01--"),
	FORM(MOVZX, ZERO_EXTEND, "01--"),
	FORM(MOVSX, SIGN_EXTEND, "01--"),
	FORM(MOVSXD, SIGN_EXTEND, "01--"),
	FORM(CBW, SIGN_EXTEND, "AA--"),
	FORM(CWDE, SIGN_EXTEND, "AA--"),
	FORM(CDQE, SIGN_EXTEND, "AA--"),
	FORM(CWD, SARX, "DA--"),
	FORM(CDQ, SARX, "DA--"),
	FORM(CQO, SARX, "DA--"),
	FORM(LEA, LEA, "0---"),
	FORM(ADD, ADD, "001-", STATUS_FLAGS),
	FORM(ADC, ADC, "001-", STATUS_FLAGS, 0, FLAG_CF),
	FORM(SUB, SUB, "001-", STATUS_FLAGS),
	FORM(SBB, SBB, "001-", STATUS_FLAGS, 0, FLAG_CF),
	FORM(CMP, SUB, "-01-", STATUS_FLAGS),
	FORM(NEG, SUB, "0-0-", STATUS_FLAGS),
	FORM(INC, INC, "00--", NOT_CF),
	FORM(DEC, DEC, "00--", NOT_CF),
	FORM(AND, AND, "001-", STATUS_FLAGS, FLAG_AF),
	FORM(TEST, AND, "-01-", STATUS_FLAGS, FLAG_AF),
	FORM(OR, OR, "001-", STATUS_FLAGS, FLAG_AF),
	FORM(XOR, XOR, "001-", STATUS_FLAGS, FLAG_AF),
	FORM(NOT, XOR, "00--"),
	FORM(SHL, SHL, "00-1"),
	FORM(SHR, SHR, "00-1"),
	FORM(SAR, SAR, "00-1"),
	FORM(SHLD, SHLD, "0012"),
	FORM(SHRD, SHRD, "0012"),
	FORM(ROL, ROL, "00-1"),
	FORM(ROR, ROR, "00-1"),
	FORM(RCL, RCL, "00-1", 0, 0, FLAG_CF),
	FORM(RCR, RCR, "00-1", 0, 0, FLAG_CF),
	FORM(SHLX, SHLX, "01-2"),
	FORM(SHRX, SHRX, "01-2"),
	FORM(SARX, SARX, "01-2"),
	FORM(RORX, RORX, "01-2"),
	FORM(MUL, MUL_WIDE, "AA0-", STATUS_FLAGS, BY_MULTIPLYING),
	/* By the number of its operands */
	FORM(IMUL, IMUL_WIDE, "AA0-", STATUS_FLAGS, BY_MULTIPLYING),
	FORM(IMUL, IMUL, "001-", STATUS_FLAGS, BY_MULTIPLYING),
	FORM(IMUL, IMUL, "012-", STATUS_FLAGS, BY_MULTIPLYING),
	FORM(MULX, MULX, "0D2-"),
	FORM(DIV, DIV, "AA0-", STATUS_FLAGS, STATUS_FLAGS),
	FORM(IDIV, IDIV, "AA0-", STATUS_FLAGS, STATUS_FLAGS),
	FORM(ADCX, ADCX, "001-", FLAG_CF, 0, FLAG_CF),
	FORM(ADOX, ADOX, "001-", FLAG_OF, 0, FLAG_OF),
	FORM(BT, BT, "-01-", BY_BIT_TEST | FLAG_CF, BY_BIT_TEST),
	FORM(BTS, BTS, "001-", BY_BIT_TEST | FLAG_CF, BY_BIT_TEST),
	FORM(BTR, BTR, "001-", BY_BIT_TEST | FLAG_CF, BY_BIT_TEST),
	FORM(BTC, BTC, "001-", BY_BIT_TEST | FLAG_CF, BY_BIT_TEST),
	FORM(BSWAP, BSWAP, "00--"),
	FORM(MOVBE, BSWAP, "01--"),
	FORM(POPCNT, POPCNT, "01--", STATUS_FLAGS),
	FORM(CRC32, CRC32, "001-"),
	FORM(ANDN, ANDN, "012-", STATUS_FLAGS, BY_BMI),
	FORM(BEXTR, BEXTR, "012-", STATUS_FLAGS, BY_BMI | FLAG_SF),
	FORM(BLSI, BLSI, "01--", STATUS_FLAGS, BY_BMI),
	FORM(BLSMSK, BLSMSK, "01--", STATUS_FLAGS, BY_BMI),
	FORM(BLSR, BLSR, "01--", STATUS_FLAGS, BY_BMI),
	FORM(BZHI, BZHI, "012-", STATUS_FLAGS, BY_BMI),
	FORM(PDEP, PDEP, "012-"),
	FORM(PEXT, PEXT, "012-"),
	FORM(XCHG, XCHG, "001-"),
	FORM(XADD, XADD, "001-", STATUS_FLAGS),
	FORM(CMPXCHG, CMPXCHG, "001A", STATUS_FLAGS),
	FORM(SAHF, SAHF, "-A--", STATUS_FLAGS & ~FLAG_OF),
};

static const struct form set_form = FORM(INVALID, SET, "0---");
static const struct form cmov_form = FORM(INVALID, CMOV, "001-");

static const struct form *find_form(const ZydisDecodedInstruction *insn)
{
	if (insn->meta.category == ZYDIS_CATEGORY_SETCC)
		return &set_form;
	if (insn->meta.category == ZYDIS_CATEGORY_CMOV)
		return &cmov_form;
	/* Its result is undefined. */
	if (insn->mnemonic == ZYDIS_MNEMONIC_BSWAP && insn->operand_width == 16)
		return NULL;
	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++) {
		if (form->mnemonic == insn->mnemonic)
			return form + (form->code == OP_IMUL_WIDE ? insn->operand_count_visible - 1 : 0);
	}
	return NULL;
}

static const ZydisDecodedOperand *operand_for(const struct decoded *decoded, char which)
{
	static const ZydisDecodedOperand fixed[] = {
		{ .type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = ZYDIS_REGISTER_RAX },
		{ .type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = ZYDIS_REGISTER_RDX },
	};

	return which >= 'A' ? &fixed[which == 'D'] : &decoded->operands[which - '0'];
}

static void take_operands(struct op *op, const struct decoded *decoded, const char *which)
{
	if (which[1] != '-')
		op->a = take_source(op, operand_for(decoded, which[1]), &op->a_shift);
	if (which[2] != '-')
		op->b = take_source(op, operand_for(decoded, which[2]), &op->b_shift);
	if (which[3] != '-')
		op->c = take_source(op, operand_for(decoded, which[3]), NULL);
	if (which[0] != '-')
		take_destination(op, operand_for(decoded, which[0]));
}

/* What the table does not say */
static void complete(struct op *op, const struct decoded *decoded)
{
	switch (op->code) {
	case OP_ZERO_EXTEND: case OP_SIGN_EXTEND: case OP_CRC32:
		op->source_spare_bits = 64 - decoded->operands[1].size;
		break;
	case OP_LEA:
		op->needs |= slot_part(op->memory.base) | slot_part(op->memory.index);
		break;
	case OP_SET: case OP_CMOV:
		op->condition = decoded->insn.opcode % 16;
		op->needs |= condition_parts(op->condition);
		break;
	case OP_XOR: case OP_SARX:
		/* not, and the spreading of the accumulator's sign */
		if (decoded->insn.operand_count_visible < 2) {
			op->immediate = UINT64_MAX;
			op->b = SLOT_IMMEDIATE;
			op->c = SLOT_IMMEDIATE;
		}
		break;
	case OP_SHL ... OP_RCR:
		op->may_write = FLAG_PARTS(op->code < OP_ROL ? STATUS_FLAGS : FLAG_CF | FLAG_OF);
		break;
	case OP_MUL_WIDE: case OP_IMUL_WIDE: case OP_DIV: case OP_IDIV:
		if (width_of(op) > 8) {
			note_write(op, ITRACE_X86_RDX);
			op->needs |= op->code >= OP_DIV ? PART(ITRACE_X86_RDX) : 0;
		}
		break;
	case OP_MULX:
		op->c = slot_of_register(decoded->operands[1].reg.value);
		note_write(op, op->c);
		break;
	case OP_BT ... OP_BTC:
		if (op->a == SLOT_LOADED && op->b != SLOT_IMMEDIATE)
			op->memory.use |= MEMORY_BIT_STRING;
		break;
	case OP_XCHG: case OP_XADD:
		note_write(op, op->b);
		break;
	case OP_CMPXCHG:
		note_write(op, ITRACE_X86_RAX);
		break;
	}
}

/* The result of xor, sub or sbb of a register with itself does not depend on it. */
static void forget_idle_source(struct op *op)
{
	if ((op->code != OP_XOR && op->code != OP_SUB && op->code != OP_SBB) || op->a != op->b ||
	    op->a_shift != op->b_shift || op->kept)
		return;
	op->needs &= ~slot_part(op->a);
}

bool translate_integer(struct op *op, const struct decoded *decoded)
{
	const struct form *form = find_form(&decoded->insn);

	if (!form)
		return false;
	op->code = form->code;
	op->spare_bits = 64 - decoded->operands[0].size;
	op->writes = FLAG_PARTS(form->flags_written);
	op->undefined = FLAG_PARTS(form->flags_undefined);
	op->needs = FLAG_PARTS(form->flags_needed);
	take_operands(op, decoded, form->operands);
	complete(op, decoded);
	forget_idle_source(op);
	return true;
}
