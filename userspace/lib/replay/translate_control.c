// SPDX-License-Identifier: LGPL-2.1
/* Branches, and the instructions whose operands are implied: stack, flags and strings. */
#include "lib/replay/execute.h"
#include "lib/replay/translate.h"

#define CONDITION_EQUAL		4
#define ENTER_LEVELS		32
#define OPERAND_SIZE_PREFIX	0x66

static void move_stack(struct op *op, enum op_code code, int direction)
{
	op->code = code;
	op->stack_access = width_of(op) / 8;
	op->stack_change = direction * op->stack_access;
}

static void push(struct op *op, enum op_code code)
{
	move_stack(op, code, -1);
	set_destination(op, SLOT_STORED, 0);
}

static void pop(struct op *op, enum op_code code)
{
	move_stack(op, code, 1);
	op->a = SLOT_LOADED;
	op->load_size = op->stack_access;
}

/* AMD's processors then take a branch to have 16 bits, and Intel's do not. */
static bool has_size_prefix(const ZydisDecodedInstruction *insn)
{
	for (unsigned int i = 0; i < insn->raw.prefix_count; i++) {
		if (insn->raw.prefixes[i].value == OPERAND_SIZE_PREFIX)
			return !insn->raw.rex.W;
	}
	return false;
}

static bool repeats(const ZydisDecodedInstruction *insn)
{
	for (unsigned int i = 0; i < insn->raw.prefix_count; i++) {
		if ((insn->raw.prefixes[i].value | 1) == 0xf3)
			return true;
	}
	return false;
}

static void translate_conditional(struct op *op, const ZydisDecodedInstruction *insn)
{
	op->spare_bits = 64 - insn->address_width;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_JECXZ: case ZYDIS_MNEMONIC_JRCXZ:
		op->branch = BRANCH_IF_NO_COUNT;
		break;
	case ZYDIS_MNEMONIC_LOOP: case ZYDIS_MNEMONIC_LOOPE: case ZYDIS_MNEMONIC_LOOPNE:
		op->code = OP_LOOP;
		op->branch = insn->mnemonic == ZYDIS_MNEMONIC_LOOP ? BRANCH_LOOP :
								     BRANCH_LOOP_CONDITIONAL;
		/* On AMD's processors such a prefix changes the condition. */
		if (repeats(insn))
			op->branch = BRANCH_UNKNOWN;
		op->condition = CONDITION_EQUAL + (insn->mnemonic == ZYDIS_MNEMONIC_LOOPNE);
		op->a = ITRACE_X86_RCX;
		op->needs = PART(ITRACE_X86_RCX);
		set_destination(op, ITRACE_X86_RCX, 0);
		break;
	default:
		op->branch = BRANCH_CONDITIONAL;
		op->condition = insn->opcode % 16;
	}
}

static bool translate_branch(struct op *op, const struct decoded *decoded, uint64_t next_ip)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;

	if (insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || has_size_prefix(insn))
		return false;
	op->spare_bits = 0;
	op->branch = x86_is_direct(decoded) ? BRANCH_DIRECT : BRANCH_INDIRECT;
	if (insn->mnemonic == ZYDIS_MNEMONIC_RET) {
		move_stack(op, OP_MOVE_ON_STACK, 1);
		op->stack_change += insn->operand_count_visible ? decoded->operands[0].imm.value.u : 0;
		op->b = SLOT_LOADED;
		return true;
	}
	/* No register depends on the target, so it is not among what the op needs. */
	if (op->branch == BRANCH_DIRECT)
		op->target = next_ip + decoded->operands[0].imm.value.u;
	else if (decoded->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
		op->b = slot_of_register(decoded->operands[0].reg.value);
	else
		op->b = SLOT_LOADED;
	if (insn->mnemonic == ZYDIS_MNEMONIC_CALL) {
		push(op, OP_MOVE_ON_STACK);
		op->a = SLOT_IMMEDIATE;
		op->immediate = next_ip;
	} else if (insn->mnemonic != ZYDIS_MNEMONIC_JMP) {
		translate_conditional(op, insn);
	}
	return true;
}

static unsigned int segment_of(const ZydisDecodedInstruction *insn)
{
	if (insn->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
		return ITRACE_X86_FS_BASE;
	return insn->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS ? ITRACE_X86_GS_BASE : SLOT_ZERO;
}

static void translate_string(struct op *op, const struct decoded *decoded)
{
	const uint32_t si = PART(ITRACE_X86_RSI), di = PART(ITRACE_X86_RDI), ax = PART(ITRACE_X86_RAX);
	const uint32_t flags = FLAG_PARTS(STATUS_FLAGS);
	/* By their opcodes, in pairs from 0xa4 */
	const struct {
		enum op_code code;
		uint32_t needs, may_write;
	} forms[] = {
		{ OP_MOVS, si | di, si | di },
		{ OP_CMPS, si | di, si | di | flags },
		[3] = { OP_STOS, di, di },
		{ OP_LODS, si | ax, si | ax },
		{ OP_SCAS, di | ax, di | flags },
	}, *form = &forms[(decoded->insn.opcode - 0xa4) / 2];
	uint32_t count = repeats(&decoded->insn) ? PART(ITRACE_X86_RCX) : 0;

	op->code = form->code;
	op->condition = !!count;
	op->needs = form->needs | count | FLAG_PARTS(FLAG_DF);
	op->may_write = form->may_write | count;
	op->spare_bits = 64 - decoded->operands[0].size;
	op->memory.size = width_of(op) / 8;
	op->memory.segment = segment_of(&decoded->insn);
}

static void translate_frame(struct op *op, const struct decoded *decoded)
{
	unsigned int level;

	op->needs = PART(ITRACE_X86_RBP);
	set_destination(op, ITRACE_X86_RBP, 0);
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		pop(op, OP_LEAVE);
		op->stack_change = 0;
		op->b = ITRACE_X86_RBP;
		op->writes |= PART(ITRACE_X86_RSP);
		return;
	}
	level = decoded->operands[1].imm.value.u % ENTER_LEVELS;
	move_stack(op, OP_ENTER, -1 - level);
	op->stack_change -= (uint16_t)decoded->operands[0].imm.value.u;
	op->immediate = level;
	op->a = ITRACE_X86_RBP;
	op->needs |= PART(ITRACE_X86_RSP);
}

static void change_flags(struct op *op, uint64_t cleared, uint64_t inverted)
{
	op->code = OP_CHANGE_FLAGS;
	op->a = SLOT_IMMEDIATE;
	op->immediate = inverted << 32 | cleared;
	op->writes = FLAG_PARTS(cleared | inverted);
	op->needs = FLAG_PARTS(inverted & ~cleared);
}

static void translate_xlat(struct op *op, const ZydisDecodedInstruction *insn)
{
	op->code = OP_MOVE;
	op->spare_bits = 56;
	op->a = SLOT_LOADED;
	op->load_size = 1;
	set_destination(op, ITRACE_X86_RAX, 0);
	op->memory.size = 1;
	op->memory.base = ITRACE_X86_RBX;
	op->memory.index = ITRACE_X86_RAX;
	op->memory.segment = segment_of(insn);
	op->memory.use = MEMORY_LOADS | MEMORY_BYTE_INDEX;
}

static void translate_cmpxchg_pair(struct op *op)
{
	op->code = OP_CMPXCHG_PAIR;
	op->spare_bits = 64 - 4 * op->memory.size;
	op->load_size = op->memory.size;
	op->writes = PART(ITRACE_X86_RAX) | PART(ITRACE_X86_RDX) | FLAG_PARTS(FLAG_ZF);
	op->needs = PART(ITRACE_X86_RAX) | PART(ITRACE_X86_RDX) | PART(ITRACE_X86_RBX) |
		    PART(ITRACE_X86_RCX);
}

static bool translate_implied(struct op *op, const struct decoded *decoded)
{
	ZydisMnemonic mnemonic = decoded->insn.mnemonic;

	switch (mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		op->a = take_source(op, &decoded->operands[0], NULL);
		push(op, OP_MOVE_ON_STACK);
		break;
	case ZYDIS_MNEMONIC_POP:
		pop(op, OP_MOVE_ON_STACK);
		take_destination(op, &decoded->operands[0]);
		break;
	case ZYDIS_MNEMONIC_PUSHF: case ZYDIS_MNEMONIC_PUSHFQ:
		push(op, OP_PUSHF);
		break;
	case ZYDIS_MNEMONIC_POPF: case ZYDIS_MNEMONIC_POPFQ:
		pop(op, OP_POPF);
		op->writes = ALL_FLAG_PARTS;
		op->needs = PART(ITRACE_X86_FLAGS);
		break;
	case ZYDIS_MNEMONIC_ENTER: case ZYDIS_MNEMONIC_LEAVE:
		translate_frame(op, decoded);
		break;
	case ZYDIS_MNEMONIC_CLC: case ZYDIS_MNEMONIC_STC: case ZYDIS_MNEMONIC_CMC:
		change_flags(op, mnemonic == ZYDIS_MNEMONIC_CMC ? 0 : FLAG_CF,
			     mnemonic == ZYDIS_MNEMONIC_CLC ? 0 : FLAG_CF);
		break;
	case ZYDIS_MNEMONIC_CLD: case ZYDIS_MNEMONIC_STD:
		change_flags(op, FLAG_DF, mnemonic == ZYDIS_MNEMONIC_STD ? FLAG_DF : 0);
		break;
	case ZYDIS_MNEMONIC_XLAT:
		translate_xlat(op, &decoded->insn);
		break;
	case ZYDIS_MNEMONIC_CMPXCHG8B: case ZYDIS_MNEMONIC_CMPXCHG16B:
		translate_cmpxchg_pair(op);
		break;
	case ZYDIS_MNEMONIC_WRFSBASE: case ZYDIS_MNEMONIC_WRGSBASE:
		op->code = OP_MOVE;
		op->a = take_source(op, &decoded->operands[0], NULL);
		set_destination(op, mnemonic == ZYDIS_MNEMONIC_WRFSBASE ? ITRACE_X86_FS_BASE :
									  ITRACE_X86_GS_BASE, 0);
		break;
	case ZYDIS_MNEMONIC_NOP: case ZYDIS_MNEMONIC_ENDBR64: case ZYDIS_MNEMONIC_PAUSE:
		op->memory.use = 0;
		break;
	default:
		return false;
	}
	return true;
}

bool translate_control(struct op *op, const struct decoded *decoded, uint64_t next_ip)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;

	op->spare_bits = 64 - insn->operand_width;
	if (insn->meta.category == ZYDIS_CATEGORY_STRINGOP) {
		translate_string(op, decoded);
		return true;
	}
	if (insn->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
	    insn->mnemonic != ZYDIS_MNEMONIC_XBEGIN)
		return translate_branch(op, decoded, next_ip);
	return translate_implied(op, decoded);
}
