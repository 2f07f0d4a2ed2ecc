// SPDX-License-Identifier: LGPL-2.1
#include <dwarf.h>

#include "lib/stack/cfi.h"
#include "lib/symbols/elf_file.h"

#define EVALUATION_DEPTH	8
/* rbx, rbp and r12 to r15 */
#define CALLEE_SAVED		0xf048
#define INDEX_HEADER		12
#define INDEX_ENTRY		8

struct evaluation {
	const struct outset *outset;
	const struct cfi_state *state;
	uint64_t cfa;
	unsigned int depth;
	uint64_t stack[EVALUATION_DEPTH];
};

static bool push(struct evaluation *at, uint64_t value)
{
	if (at->depth == EVALUATION_DEPTH)
		return false;
	at->stack[at->depth++] = value;
	return true;
}

static bool push_register(struct evaluation *at, uint64_t number, uint64_t offset)
{
	return number < CFI_REGISTERS && at->state->known >> number & 1 &&
	       push(at, at->state->values[number] + offset);
}

static bool combine(struct evaluation *at, uint8_t atom)
{
	uint64_t *left, right;

	if (at->depth < 2)
		return false;
	right = at->stack[--at->depth];
	left = &at->stack[at->depth - 1];
	if (atom == DW_OP_plus || atom == DW_OP_minus)
		*left += atom == DW_OP_plus ? right : -right;
	else if (atom == DW_OP_mul)
		*left *= right;
	else if (atom == DW_OP_and)
		*left &= right;
	else if (atom == DW_OP_shl && right < 64)
		*left <<= right;
	else if (atom == DW_OP_ge)
		*left = (int64_t)*left >= (int64_t)right;
	else
		return false;
	return true;
}

/* Only those that compilers, linkers and assembly routines use for frames */
static bool apply(struct evaluation *at, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(at, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(at, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(at, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(at, op->number, op->number2);
	case DW_OP_regx:
		return push_register(at, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(at, at->cfa);
	case DW_OP_plus_uconst:
		return push(at, op->number) && combine(at, DW_OP_plus);
	case DW_OP_deref:
		return at->depth &&
		       outset_read(at->outset, at->stack[at->depth - 1], &at->stack[at->depth - 1]);
	case DW_OP_stack_value:
		return true;
	default:
		return combine(at, op->atom);
	}
}

static bool evaluate(struct evaluation *at, const Dwarf_Op *ops, size_t count, uint64_t *value)
{
	at->depth = 0;
	for (size_t i = 0; i < count; i++) {
		if (!apply(at, &ops[i]))
			return false;
	}
	if (at->depth)
		*value = at->stack[at->depth - 1];
	return at->depth;
}

static bool recover(struct evaluation *at, Dwarf_Frame *rules, unsigned int number, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(rules, number, room, &ops, &count))
		return false;
	/* libdw's defaults are not the ABI's for every register. */
	if (!count) {
		*value = number == CFI_RSP ? at->cfa : at->state->values[number];
		return number == CFI_RSP || (CALLEE_SAVED & at->state->known) >> number & 1;
	}
	return evaluate(at, ops, count, value) &&
	       (ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx ||
		outset_read(at->outset, *value, value));
}

bool cfi_step(Dwarf_Frame *rules, const struct outset *outset, struct cfi_state *state)
{
	const uint32_t needed = 1 << CFI_RIP | 1 << CFI_RSP;
	struct evaluation at = { .outset = outset, .state = state };
	struct cfi_state caller = {};
	bool is_signal = false;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_info(rules, NULL, NULL, &is_signal) != CFI_RIP ||
	    dwarf_frame_cfa(rules, &ops, &count) || !evaluate(&at, ops, count, &at.cfa))
		return false;
	for (unsigned int number = 0; number < CFI_REGISTERS; number++) {
		if ((is_signal || (CALLEE_SAVED | needed) >> number & 1) &&
		    recover(&at, rules, number, &caller.values[number]))
			caller.known |= 1 << number;
	}
	*state = caller;
	return (caller.known & needed) == needed;
}

static uint64_t index_entry(struct bytes index, uint64_t base, size_t number)
{
	struct cursor entry = cursor_over(index);

	get_bytes(&entry, INDEX_HEADER + number * INDEX_ENTRY);
	return base + (int32_t)get_fixed(&entry, 4);
}

uint64_t cfi_function_start(Elf *elf, uint64_t address)
{
	static const uint8_t usual[] = {
		1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4,
	};
	struct bytes index = elf_section_bytes(elf, ".eh_frame_hdr");
	size_t low = 0, high;
	GElf_Shdr header;

	if (index.size < INDEX_HEADER || memcmp(index.data, usual, sizeof(usual)) != 0 ||
	    !elf_section_named(elf, ".eh_frame_hdr", &header))
		return 0;
	for (high = (index.size - INDEX_HEADER) / INDEX_ENTRY; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (index_entry(index, header.sh_addr, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? index_entry(index, header.sh_addr, low - 1) : 0;
}
