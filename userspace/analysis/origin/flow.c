// SPDX-License-Identifier: GPL-2.0
#include "analysis/origin/flow.h"
#include "analysis/origin/shuffle.h"

#define LARGE_FRAME	4096

enum { CF = 1 << 0, PF = 1 << 2, ZF = 1 << 6, SF = 1 << 7, DF = 1 << 10, OF = 1 << 11 };

struct question {
	struct flow *flow;
	const struct execution *execution;
	const struct decoded *decoded;
	const struct atlas *atlas;
};

static struct slot accessed_slot(const struct execution *execution, bool store)
{
	for (size_t i = 0; i < execution->access_count; i++) {
		const struct kept_access *access = &execution->accesses[i];

		if (access->store == store)
			return memory_slot(access->address, access->size);
	}
	return (struct slot){};
}

static struct slot slot_of(const struct question *question, const ZydisDecodedOperand *operand)
{
	uint64_t address;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return slot_named(operand->reg.value);
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return (struct slot){};
	/* Under a mask the accesses are only those of the selected elements. */
	if (!is_masked(question->decoded))
		return accessed_slot(question->execution,
				     !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ));
	return effective_address(question->execution, operand, &address) ?
	       memory_slot(address, operand->size / 8) : (struct slot){};
}

static struct slot operand_slot(const struct question *question, unsigned int index)
{
	return slot_of(question, &question->decoded->operands[index]);
}

static bool is_immediate(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

static void narrow(struct flow *flow, struct slot part)
{
	part = slot_within(flow->to, part);
	flow->held = held_within(flow->held, flow->to, part);
	flow->to = part;
}

/* The instruction copied @source to @destination, which may be longer. */
static enum flow_kind copy(const struct question *question, struct slot destination,
			   struct slot source)
{
	struct flow *flow = question->flow;

	if (!source.kind)
		return FLOW_COMPUTED;
	destination.size = MIN(destination.size, source.size);
	if (!slots_overlap(flow->to, destination))
		return FLOW_COMPUTED;
	narrow(flow, destination);
	if (slot_is(source, ITRACE_X86_RSP))
		return FLOW_ADDRESS;
	flow->from = source;
	flow->from.start += flow->to.start - destination.start;
	flow->from.size = flow->to.size;
	flow->was = execution_held(question->execution, flow->from, false);
	if (!flow->was.known)
		flow->was = flow->held;
	flow->held = flow->was;
	return FLOW_COPY;
}

static enum flow_kind copy_operand(const struct question *question, struct slot destination,
				   unsigned int index)
{
	if (is_immediate(&question->decoded->operands[index]))
		return FLOW_CONSTANT;
	return copy(question, destination, operand_slot(question, index));
}

static bool has_loaded(const struct execution *execution, struct slot slot)
{
	for (size_t i = 0; i < execution->access_count; i++) {
		const struct kept_access *access = &execution->accesses[i];

		if (!access->store && slot.start - access->address < access->size)
			return true;
	}
	return false;
}

static enum flow_kind follow_shuffle(const struct question *question, const struct shuffle *shuffle,
				     const struct operands *operands)
{
	struct slot destination = slot_of(question, operands->all[0]), source;
	const ZydisDecodedOperand *operand;
	struct flow *flow = question->flow;
	unsigned int at, offset, next, size = 1;

	if (!slots_overlap(flow->to, destination))
		return destination.kind ? FLOW_CONSTANT : FLOW_UNKNOWN;
	at = slot_within(flow->to, destination).start - destination.start;
	operand = shuffle_source(shuffle, operands, at, &offset);
	if (!operand)
		return FLOW_COMPUTED;
	if (is_immediate(operand))
		return FLOW_CONSTANT;
	while (at + size < destination.size &&
	       shuffle_source(shuffle, operands, at + size, &next) == operand && next == offset + size)
		size++;
	source = slot_of(question, operand);
	source.start += offset;
	source.size = size;
	destination.start += at;

	/* The mask is unknown, but the accesses show it. */
	if (is_masked(question->decoded) && destination.kind != SLOT_MEMORY) {
		if (source.kind != SLOT_MEMORY)
			return FLOW_UNKNOWN;
		if (!has_loaded(question->execution, source))
			return question->decoded->insn.avx.mask.mode == ZYDIS_MASK_MODE_MERGING ?
			       FLOW_NONE : FLOW_CONSTANT;
		for (source.size = 1; source.size < size; source.size++) {
			if (!has_loaded(question->execution, memory_slot(source.start + source.size, 1)))
				break;
		}
	}
	return copy(question, destination, source);
}

/* The flags that a condition depends on, by the upper three bits of its code */
static const uint32_t flags_tested[] = { OF, CF, ZF, CF | ZF, SF, PF, SF | OF, ZF | SF | OF };

static enum flow_kind follow_conditional_move(const struct question *question)
{
	struct held flags = execution_held(question->execution, register_slot(ITRACE_X86_FLAGS), false);
	unsigned int code = question->decoded->insn.opcode & 15, tested = flags_tested[code / 2];
	uint64_t set = flags.number & tested;

	if (!flags.known || flags.number >> 32 & tested)
		return FLOW_UNKNOWN;
	if (tested & OF && tested & SF)
		set = (set & ZF) || !(set & SF) != !(set & OF);
	if (!!set == code % 2)
		return slots_overlap(question->flow->to, operand_slot(question, 0)) ? FLOW_NONE :
										      FLOW_CONSTANT;
	return copy_operand(question, operand_slot(question, 0), 1);
}

static enum flow_kind follow_exchange(const struct question *question)
{
	unsigned int written = slots_overlap(question->flow->to, operand_slot(question, 1));

	return copy_operand(question, operand_slot(question, written), !written);
}

static enum flow_kind follow_compare_exchange(const struct question *question)
{
	struct slot target = operand_slot(question, 0);
	struct slot expected = { SLOT_REGISTER, ITRACE_X86_RAX, 0, target.size };
	struct held found = execution_held(question->execution, target, false);
	struct held wanted = execution_held(question->execution, expected, false);
	bool is_target = slots_overlap(question->flow->to, target);

	if (!found.known || !wanted.known)
		return FLOW_UNKNOWN;
	if (is_target != (found.number == wanted.number))
		return FLOW_NONE;
	return is_target ? copy_operand(question, target, 1) : copy(question, expected, target);
}

/* Such a change keeps a pointer what it is, whatever it is changed by. */
static enum flow_kind adjust(const struct question *question, struct slot source)
{
	struct flow *flow = question->flow;

	if (!source.kind)
		return FLOW_COMPUTED;
	if (slot_is(source, ITRACE_X86_RSP) && !slot_is(flow->to, ITRACE_X86_RSP))
		return FLOW_ADDRESS;
	flow->from = source;
	flow->was = execution_held(question->execution, source, false);
	return FLOW_ARITHMETIC;
}

/* Whether what is asked about is all of @result, and may be a pointer or an offset */
static bool is_followed(const struct question *question, struct slot result)
{
	const struct flow *flow = question->flow;

	if (flow->role == ROLE_BAD_OFFSET)
		return flow->to.start == result.start;
	return flow->to.start == result.start && flow->to.size == sizeof(uint64_t) &&
	       result.size == sizeof(uint64_t) && flow->held.known &&
	       (flow->role == ROLE_BAD_POINTER || atlas_is_pointer(question->atlas, flow->held.number));
}

/* @second has no kind if it is a constant. */
static enum flow_kind follow_terms(const struct question *question, struct slot first,
				   struct slot second, unsigned int scale, bool subtracts)
{
	struct held a = execution_held(question->execution, first, false);
	struct held b = execution_held(question->execution, second, false);
	const struct atlas *atlas = question->atlas;
	struct flow *flow = question->flow;
	int carrier;

	/* The stack pointer has been moved by every call, so its history ends with a large frame. */
	if (!second.kind && slot_is(first, ITRACE_X86_RSP) && slot_is(flow->to, ITRACE_X86_RSP) &&
	    (atlas_is_pointer(atlas, a.number) || a.number - flow->held.number >= LARGE_FRAME))
		return FLOW_COMPUTED;
	if (!second.kind)
		return flow->role != ROLE_VALUE || atlas_is_pointer(atlas, a.number) ?
		       adjust(question, first) : FLOW_COMPUTED;
	if (!a.known || !b.known)
		return FLOW_UNKNOWN;
	if (subtracts && atlas_is_pointer(atlas, b.number))
		return FLOW_COMPUTED;
	carrier = atlas_carrier(atlas, &flow->role, flow->held.number,
				(uint64_t[]){ a.number, b.number * scale });
	return carrier < 0 ? FLOW_COMPUTED : adjust(question, carrier ? second : first);
}

static enum flow_kind follow_address(const struct question *question)
{
	const ZydisDecodedOperandMem *mem = &question->decoded->operands[1].mem;
	struct slot base = slot_named(mem->base), index = slot_named(mem->index);
	struct slot result = operand_slot(question, 0);

	if (!base.kind && !index.kind)
		return FLOW_ADDRESS;
	if (!is_followed(question, result))
		return FLOW_COMPUTED;
	if (base.kind)
		return follow_terms(question, base, index, mem->scale, false);
	/* In a program that is not relocated, the array's address is the displacement. */
	if (question->flow->role == ROLE_VALUE)
		return FLOW_ADDRESS;
	question->flow->role = ROLE_BAD_OFFSET;
	return adjust(question, index);
}

static bool has_equal_sources(const struct decoded *decoded)
{
	const ZydisDecodedOperand *last = &decoded->operands[decoded->insn.operand_count_visible - 1];

	return last->type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == last->type &&
	       last[-1].reg.value == last->reg.value && !is_masked(decoded);
}

static enum flow_kind follow_arithmetic(const struct question *question)
{
	const struct decoded *decoded = question->decoded;
	struct slot result = operand_slot(question, 0), second = {};

	if (decoded->insn.operand_count_visible > 1)
		second = operand_slot(question, 1);
	if (!is_followed(question, result))
		return FLOW_COMPUTED;
	return follow_terms(question, result, second, 1, decoded->insn.mnemonic == ZYDIS_MNEMONIC_SUB);
}

static enum flow_kind follow_scaling(const struct question *question)
{
	const struct decoded *decoded = question->decoded;
	unsigned int count = decoded->insn.operand_count_visible;

	if (question->flow->role != ROLE_BAD_OFFSET || count < 2 ||
	    !is_immediate(&decoded->operands[count - 1]))
		return FLOW_COMPUTED;
	return adjust(question, operand_slot(question, count - 2));
}

static enum flow_kind follow_string(const struct question *question)
{
	enum { MOVS = 0xa4, STOS = 0xaa, LODS = 0xac, WIDE = 1 };
	const struct execution *execution = question->execution;
	struct slot stored = accessed_slot(execution, true), loaded = accessed_slot(execution, false);
	unsigned int opcode = question->decoded->insn.opcode & ~WIDE;
	uint64_t element = question->decoded->operands[0].size / 8;
	struct flow *flow = question->flow;
	struct held flags;
	uint64_t offset = flow->to.start - stored.start;

	if (slot_is(flow->to, ITRACE_X86_RSI) || slot_is(flow->to, ITRACE_X86_RDI))
		return is_followed(question, register_slot(flow->to.number)) ?
		       adjust(question, flow->to) : FLOW_COMPUTED;
	if (opcode == LODS && slot_is(flow->to, ITRACE_X86_RAX) && loaded.size == element)
		return copy(question, operand_slot(question, 0), loaded);
	if (flow->to.kind != SLOT_MEMORY)
		return FLOW_COMPUTED;
	if (opcode == STOS)
		return copy(question, memory_slot(flow->to.start - offset % element, element),
			    register_slot(ITRACE_X86_RAX));
	if (opcode != MOVS || loaded.size != stored.size)
		return FLOW_UNKNOWN;

	/* In the wrong direction, an overlapping copy reads what it has written. */
	flags = execution_held(execution, register_slot(ITRACE_X86_FLAGS), false);
	if (slots_overlap(stored, loaded) && stored.size > element &&
	    (!flags.known || !(flags.number & DF) == (stored.start > loaded.start)))
		return FLOW_COMPUTED;
	return copy(question, stored, loaded);
}

static enum flow_kind follow_stack(const struct question *question)
{
	const struct execution *execution = question->execution;
	ZydisMnemonic mnemonic = question->decoded->insn.mnemonic;
	struct slot loaded = accessed_slot(execution, false), rbp = register_slot(ITRACE_X86_RBP);
	struct slot operand = mnemonic == ZYDIS_MNEMONIC_POP ? operand_slot(question, 0) : rbp;

	if (slot_is(question->flow->to, ITRACE_X86_RSP) && !slot_is(operand, ITRACE_X86_RSP))
		return mnemonic == ZYDIS_MNEMONIC_LEAVE ? adjust(question, rbp) : FLOW_NONE;
	if (mnemonic == ZYDIS_MNEMONIC_CALL)
		return FLOW_RETURN_ADDRESS;
	if (mnemonic == ZYDIS_MNEMONIC_PUSH)
		return copy_operand(question, accessed_slot(execution, true), 0);
	return copy(question, operand, loaded);
}

/* What set the flags: one operand of a comparison, or else the instruction's own result */
static enum flow_kind follow_flags(const struct question *question)
{
	ZydisMnemonic mnemonic = question->decoded->insn.mnemonic;
	struct flow *flow = question->flow;

	if (mnemonic != ZYDIS_MNEMONIC_CMP && mnemonic != ZYDIS_MNEMONIC_TEST)
		return FLOW_COMPUTED;
	flow->from = operand_slot(question, 0);
	flow->was = execution_held(question->execution, flow->from, false);
	return flow->from.kind ? FLOW_COMPARISON : FLOW_UNKNOWN;
}

/* A narrow write leaves the rest of its register alone, or clears it. */
static bool is_changed(const struct question *question)
{
	const struct decoded *decoded = question->decoded;
	struct flow *flow = question->flow;

	for (unsigned int i = 0; i < decoded->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		struct slot written;

		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		written = slot_named(operand->reg.value);
		if (written.kind == SLOT_REGISTER && written.size == sizeof(uint32_t))
			written.size = sizeof(uint64_t);
		if (written.kind == SLOT_VECTOR &&
		    decoded->insn.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
			written.size = ZMM_SIZE;
		if (slots_overlap(flow->to, written)) {
			narrow(flow, written);
			return true;
		}
	}
	return false;
}

static enum flow_kind follow_mnemonic(const struct question *question)
{
	switch (question->decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_CBW:
	case ZYDIS_MNEMONIC_CWDE:
	case ZYDIS_MNEMONIC_CDQE:
		return copy_operand(question, operand_slot(question, 0), 1);
	case ZYDIS_MNEMONIC_XCHG:
		return follow_exchange(question);
	case ZYDIS_MNEMONIC_CMPXCHG:
		return follow_compare_exchange(question);
	case ZYDIS_MNEMONIC_XADD:
		return slots_overlap(question->flow->to, operand_slot(question, 0)) ?
		       follow_arithmetic(question) : follow_exchange(question);
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_LEAVE:
		return follow_stack(question);
	case ZYDIS_MNEMONIC_LEA:
		return follow_address(question);
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_XOR:
		return has_equal_sources(question->decoded) ? FLOW_CONSTANT :
							      follow_arithmetic(question);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
		return follow_arithmetic(question);
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_IMUL:
		return follow_scaling(question);
	case ZYDIS_MNEMONIC_DIV:
		return question->flow->role == ROLE_BAD_OFFSET ?
		       adjust(question, operand_slot(question, 1)) : FLOW_COMPUTED;
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_XORPS:
	case ZYDIS_MNEMONIC_XORPD:
	case ZYDIS_MNEMONIC_VPXOR:
	case ZYDIS_MNEMONIC_VPXORD:
	case ZYDIS_MNEMONIC_VPXORQ:
	case ZYDIS_MNEMONIC_VXORPS:
	case ZYDIS_MNEMONIC_VXORPD:
		return has_equal_sources(question->decoded) ? FLOW_CONSTANT : FLOW_COMPUTED;
	default:
		return FLOW_COMPUTED;
	}
}

enum flow_kind flow_back(struct flow *flow, const struct execution *execution,
			 const struct atlas *atlas)
{
	const struct decoded *decoded = operation_decode(execution->operation);
	struct question question = { flow, execution, decoded, atlas };
	const struct shuffle *shuffle;
	struct operands operands;

	if (!decoded)
		return FLOW_UNKNOWN;
	if (slot_is(flow->to, ITRACE_X86_FLAGS))
		return follow_flags(&question);
	if (flow->to.kind == SLOT_REGISTER && flow->to.number > ITRACE_X86_FLAGS)
		return FLOW_COMPUTED;
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_VZEROALL)
		return FLOW_CONSTANT;
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
		return flow->to.start < XMM_SIZE ? FLOW_NONE : FLOW_CONSTANT;
	if (flow->to.kind != SLOT_MEMORY && !is_changed(&question))
		return FLOW_NONE;

	if (decoded->insn.meta.category == ZYDIS_CATEGORY_STRINGOP)
		return follow_string(&question);
	if (decoded->insn.meta.category == ZYDIS_CATEGORY_CMOV)
		return follow_conditional_move(&question);
	shuffle = shuffle_of(decoded, &operands);
	return shuffle ? follow_shuffle(&question, shuffle, &operands) : follow_mnemonic(&question);
}
