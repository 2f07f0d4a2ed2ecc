// SPDX-License-Identifier: GPL-2.0
#include "analysis/origin/operation.h"

#define BIT(number)	(1ULL << (number))
#define ALL_VECTORS	(UINT64_MAX << WRITES_VECTORS)
/* Those that vzeroupper and vzeroall clear */
#define VEX_VECTORS	(0xffffULL << WRITES_VECTORS)

struct block_operations {
	struct operation *all;
	size_t count;
};

struct slot slot_named(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	uint64_t size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
	bool is_high = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;

	if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
		return (struct slot){ SLOT_REGISTER, whole - ZYDIS_REGISTER_RAX, is_high, size };
	if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
		return (struct slot){ SLOT_VECTOR, whole - ZYDIS_REGISTER_ZMM0, 0, size };
	return (struct slot){};
}

static uint64_t bit_of(ZydisRegister reg)
{
	struct slot slot = slot_named(reg);

	if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_FLAGS)
		return BIT(ITRACE_X86_FLAGS);
	return slot.kind ? BIT(slot.number + (slot.kind == SLOT_VECTOR ? WRITES_VECTORS : 0)) : 0;
}

static bool saves_vectors(const struct decoded *decoded)
{
	return strstr(ZydisMnemonicGetString(decoded->insn.mnemonic), "xsave");
}

bool restores_vectors(const struct decoded *decoded)
{
	return strstr(ZydisMnemonicGetString(decoded->insn.mnemonic), "xrstor");
}

static uint64_t unlisted_writes(const struct decoded *decoded)
{
	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_INT:
		return UINT64_MAX;	/* if it is rt_sigreturn */
	case ZYDIS_MNEMONIC_RET:
		return BIT(ITRACE_X86_RAX);	/* as a function's result */
	case ZYDIS_MNEMONIC_VZEROUPPER:
	case ZYDIS_MNEMONIC_VZEROALL:
		return VEX_VECTORS;
	case ZYDIS_MNEMONIC_WRFSBASE:
		return BIT(ITRACE_X86_FS_BASE);
	case ZYDIS_MNEMONIC_WRGSBASE:
		return BIT(ITRACE_X86_GS_BASE);
	default:
		return restores_vectors(decoded) ? ALL_VECTORS : 0;
	}
}

/* Getting registers is dear, and the commonest instructions are plain without them. */
static bool wants_values(const struct decoded *decoded)
{
	switch (decoded->insn.meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_LOGICAL:
		return decoded->insn.mnemonic != ZYDIS_MNEMONIC_CMP &&
		       decoded->insn.mnemonic != ZYDIS_MNEMONIC_TEST;
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_SEMAPHORE:
	case ZYDIS_CATEGORY_STRINGOP:
		return true;
	default:
		return decoded->insn.mnemonic == ZYDIS_MNEMONIC_LEA || is_masked(decoded) ||
		       saves_vectors(decoded) || restores_vectors(decoded);
	}
}

static bool decode(const struct itrace_insn *insn, struct decoded *decoded)
{
	return insn->machine == EM_X86_64 && !insn->flags && x86_decode(insn, decoded);
}

static void study(struct operation *operation)
{
	struct decoded decoded;
	uint64_t reads = 0;

	if (!decode(operation->insn, &decoded)) {
		operation->writes = UINT64_MAX;
		return;
	}
	operation->writes = unlisted_writes(&decoded);
	for (unsigned int i = 0; i < decoded.insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded.operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			reads |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			operation->writes |= bit_of(operand->reg.value);
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			reads |= bit_of(operand->reg.value);
	}
	if (decoded.insn.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
		operation->wanted = BIT(ITRACE_X86_RAX) | BIT(ITRACE_X86_RSP);
	else if (wants_values(&decoded))
		operation->wanted = reads & ~ALL_VECTORS;
	operation->saves_vectors = saves_vectors(&decoded);
}

struct operation *operations_of(struct operations *operations, struct itrace_reader *reader,
				const struct itrace_block *block)
{
	struct block_operations *known = item_at(&operations->by_block, block->index,
						 struct block_operations);

	if (known->all)
		return known->all;
	block = itrace_block_at(reader, block->index);
	known->count = block->insn_count;
	known->all = new_items(struct operation, known->count);
	for (size_t i = 0; i < known->count; i++) {
		known->all[i].insn = block->insns[i];
		study(&known->all[i]);
	}
	return known->all;
}

void operations_clear(struct operations *operations)
{
	struct block_operations *blocks = operations->by_block.items;

	for (size_t i = 0; i < operations->by_block.count; i++) {
		for (size_t j = 0; j < blocks[i].count; j++)
			free(blocks[i].all[j].decoded);
		free(blocks[i].all);
	}
	free(blocks);
	*operations = (struct operations){};
}

const struct decoded *operation_decode(struct operation *operation)
{
	struct decoded decoded;

	if (!operation->decoded && decode(operation->insn, &decoded)) {
		operation->decoded = new_items(struct decoded, 1);
		*operation->decoded = decoded;
	}
	return operation->decoded;
}

static bool add_register(const struct execution *execution, struct slot slot, unsigned int scale,
			 uint64_t *sum)
{
	struct held held = execution_held(execution, slot, false);

	*sum += held.number * scale;
	return held.known;
}

bool effective_address(const struct execution *execution, const ZydisDecodedOperand *operand,
		       uint64_t *address)
{
	const ZydisDecodedOperandMem *mem = &operand->mem;

	*address = mem->disp.value;
	return (!mem->base || add_register(execution, slot_named(mem->base), 1, address)) &&
	       (!mem->index ||
		add_register(execution, slot_named(mem->index), mem->scale, address)) &&
	       (mem->segment != ZYDIS_REGISTER_FS ||
		add_register(execution, register_slot(ITRACE_X86_FS_BASE), 1, address)) &&
	       (mem->segment != ZYDIS_REGISTER_GS ||
		add_register(execution, register_slot(ITRACE_X86_GS_BASE), 1, address));
}

static struct held accessed(const struct execution *execution, const struct kept_access *access,
			    struct slot slot)
{
	uint64_t offset = slot.start - access->address, size = MIN(slot.size, sizeof(uint64_t));
	struct held held = { access->known, 0 };

	if (!access->known || offset >= access->size || size > access->size - offset)
		return (struct held){};
	if (access->size <= sizeof(access->value))
		held.number = low_bytes(access->value >> 8 * offset, size);
	else
		while (size--)
			held.number = held.number << 8 | execution->bytes[access->value + offset + size];
	return held;
}

struct held execution_held(const struct execution *execution, struct slot slot, bool stored)
{
	struct held held = {};

	if (slot.kind == SLOT_REGISTER && execution->known >> slot.number & 1)
		return held_within((struct held){ true, execution->values[slot.number] },
				   register_slot(slot.number), slot);
	for (size_t i = 0; slot.kind == SLOT_MEMORY && i < execution->access_count && !held.known; i++) {
		if (execution->accesses[i].store == stored)
			held = accessed(execution, &execution->accesses[i], slot);
	}
	return held;
}
