// SPDX-License-Identifier: LGPL-2.1
/* Operands, and what is known of instructions that are not replayed. */
#include "lib/replay/execute.h"
#include "lib/replay/translate.h"

#define SEGMENT_BASES	(PART(ITRACE_X86_FS_BASE) | PART(ITRACE_X86_GS_BASE))

unsigned int slot_of_register(ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15 ? reg - ZYDIS_REGISTER_RAX :
									SLOT_ZERO;
}

int vector_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || operand->reg.value < ZYDIS_REGISTER_XMM0 ||
	    operand->reg.value > ZYDIS_REGISTER_ZMM31)
		return -1;
	return ZydisRegisterGetId(operand->reg.value);
}

static unsigned int shift_of(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH ? 8 : 0;
}

unsigned int take_source(struct op *op, const ZydisDecodedOperand *operand, uint8_t *shift)
{
	unsigned int slot;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		op->immediate = operand->imm.value.u;
		return SLOT_IMMEDIATE;
	}
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER) {
		op->load_size = MIN(operand->size, width_of(op)) / 8;
		return SLOT_LOADED;
	}
	slot = slot_of_register(operand->reg.value);
	op->needs |= slot_part(slot);
	if (shift)
		*shift = shift_of(operand->reg.value);
	return slot;
}

void note_write(struct op *op, unsigned int slot)
{
	op->writes |= slot_part(slot);
	if (kept_bits(op->spare_bits, 0))
		op->needs |= slot_part(slot);
}

void set_destination(struct op *op, unsigned int slot, unsigned int shift)
{
	op->to = slot;
	op->to_shift = shift;
	op->kept = kept_bits(op->spare_bits, shift);
	note_write(op, slot);
}

void take_destination(struct op *op, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		set_destination(op, slot_of_register(operand->reg.value), shift_of(operand->reg.value));
	else
		set_destination(op, SLOT_STORED, 0);
}

static bool is_masked(const struct decoded *decoded)
{
	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_VMASKMOVPS: case ZYDIS_MNEMONIC_VMASKMOVPD:
	case ZYDIS_MNEMONIC_VPMASKMOVD: case ZYDIS_MNEMONIC_VPMASKMOVQ:
		return true;
	default:
		return decoded->insn.avx.mask.reg > ZYDIS_REGISTER_K0;
	}
}

static void take_memory(struct memory *memory, const struct decoded *decoded,
			const ZydisDecodedOperand *operand, uint64_t next_ip)
{
	ZydisRegister base = operand->mem.base, segment = operand->mem.segment;

	memory->displacement = operand->mem.disp.value;
	if (base == ZYDIS_REGISTER_RIP || base == ZYDIS_REGISTER_EIP)
		memory->displacement += next_ip;
	memory->size = operand->size / 8;
	memory->base = slot_of_register(base);
	memory->index = slot_of_register(operand->mem.index);
	memory->scale = operand->mem.scale;
	if (segment == ZYDIS_REGISTER_FS || segment == ZYDIS_REGISTER_GS)
		memory->segment = segment == ZYDIS_REGISTER_FS ? ITRACE_X86_FS_BASE : ITRACE_X86_GS_BASE;
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
		return;
	memory->use = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? MEMORY_LOADS : 0) |
		      (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? MEMORY_STORES : 0) |
		      (is_masked(decoded) ? MEMORY_MASKED : 0) |
		      (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ? 0 : MEMORY_UNKNOWN);
}

static void start_op(struct op *op, const struct itrace_insn *insn, const struct decoded *decoded)
{
	*op = (struct op){
		.to = SLOT_UNUSED, .a = SLOT_ZERO, .b = SLOT_ZERO, .c = SLOT_ZERO,
		.memory = { .base = SLOT_ZERO, .index = SLOT_ZERO, .segment = SLOT_ZERO },
		.length = insn->length,
	};
	if (!decoded)
		return;
	op->memory.narrow = decoded->insn.address_width == 32;
	for (unsigned int i = 0; i < decoded->insn.operand_count_visible; i++) {
		if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			take_memory(&op->memory, decoded, &decoded->operands[i],
				    insn->ip + insn->length);
	}
}

static void spoil_everything(struct op *op)
{
	op->code = OP_OTHER;
	op->may_write = ALL_PARTS;
	op->vectors_spoiled = UINT32_MAX;
	op->move.width = ITRACE_VALUE_MAX;
	op->memory.use = MEMORY_UNKNOWN;
	op->branch = BRANCH_UNKNOWN;
}

/* Those that change more vector registers than their operands show */
static bool loads_vector_state(const ZydisDecodedInstruction *insn)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_FXRSTOR: case ZYDIS_MNEMONIC_FXRSTOR64:
	case ZYDIS_MNEMONIC_XRSTOR: case ZYDIS_MNEMONIC_XRSTOR64:
		return true;
	default:
		return insn->meta.category == ZYDIS_CATEGORY_KEYLOCKER ||
		       insn->meta.category == ZYDIS_CATEGORY_KEYLOCKER_WIDE;
	}
}

/* Whether Zydis's operand says just what the instruction accesses */
static bool has_plain_operand(const ZydisDecodedInstruction *insn)
{
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_AMX_TILE: case ZYDIS_CATEGORY_CLDEMOTE: case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB: case ZYDIS_CATEGORY_CLZERO: case ZYDIS_CATEGORY_MISC:
	case ZYDIS_CATEGORY_MPX: case ZYDIS_CATEGORY_PREFETCH: case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_SYSTEM: case ZYDIS_CATEGORY_XSAVE: case ZYDIS_CATEGORY_XSAVEOPT:
	case ZYDIS_CATEGORY_SEGOP:
		return false;
	default:
		return true;
	}
}

static void note_other_operand(struct op *op, const ZydisDecodedOperand *operand)
{
	ZydisRegister reg = operand->reg.value;

	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	    operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
		op->memory.use = MEMORY_UNKNOWN;
		/* Zydis does not always say that ins, outs and their like move the pointer. */
		if (op->code == OP_OTHER && operand->size <= 32)
			op->may_write |= slot_part(slot_of_register(operand->mem.base));
	}
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return;
	op->may_write |= slot_part(slot_of_register(reg));
	if (vector_of(operand) >= 0)
		op->vectors_spoiled |= UINT32_C(1) << vector_of(operand);
	else if (reg == ZYDIS_REGISTER_FS || reg == ZYDIS_REGISTER_GS)
		op->may_write |= SEGMENT_BASES;
	else if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_IP)
		op->branch = BRANCH_UNKNOWN;
}

static void translate_other(struct op *op, const struct decoded *decoded)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;
	const ZydisAccessedFlags *flags = insn->cpu_flags;
	uint32_t written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
	bool legacy = insn->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;

	op->code = OP_OTHER;
	/* Zydis leaves out some that are only cleared, as by vptest. */
	op->may_write = FLAG_PARTS((written & STATUS_FLAGS ? STATUS_FLAGS : 0) | (written & FLAG_DF));
	if (written & ~(STATUS_FLAGS | FLAG_DF))
		op->may_write |= PART(ITRACE_X86_FLAGS);
	op->undefined = FLAG_PARTS(flags->undefined & STATUS_FLAGS);
	op->move.width = legacy && !loads_vector_state(insn) ? 16 : ITRACE_VALUE_MAX;
	op->vectors_spoiled = loads_vector_state(insn) ? UINT32_MAX : 0;
	for (unsigned int i = 0; i < insn->operand_count; i++)
		note_other_operand(op, &decoded->operands[i]);
	if (!has_plain_operand(insn) || op->memory.size > ITRACE_VALUE_MAX)
		op->memory.use = MEMORY_UNKNOWN;
	if (!op->may_write)
		op->code = OP_VECTOR_OTHER;
}

/* Whether it names a segment, control or debug register, which no op has a slot for */
static bool names_system_register(const struct decoded *decoded)
{
	for (unsigned int i = 0; i < decoded->insn.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->reg.value >= ZYDIS_REGISTER_ES && operand->reg.value <= ZYDIS_REGISTER_DR15)
			return true;
	}
	return false;
}

void op_translate(struct op *op, const struct itrace_insn *insn)
{
	struct decoded decoded;
	bool valid = x86_decode(insn, &decoded);

	start_op(op, insn, valid ? &decoded : NULL);
	if (!valid) {
		spoil_everything(op);
	} else if (insn->kind == ITRACE_INSN_SYSCALL) {
		op->code = OP_SYSCALL;
		/* The 32-bit calls have other numbers. */
		op->vectors_spoiled = decoded.insn.mnemonic == ZYDIS_MNEMONIC_SYSCALL ? 0 : UINT32_MAX;
	} else if (names_system_register(&decoded) ||
		   !(translate_control(op, &decoded, insn->ip + insn->length) ||
		     translate_integer(op, &decoded) || translate_vector(op, &decoded))) {
		start_op(op, insn, &decoded);
		translate_other(op, &decoded);
	}
	op->may_write |= op->writes;
	if (op->code >= OP_CMPXCHG_PAIR)
		op->needs |= PART_EVIDENCE;
}
