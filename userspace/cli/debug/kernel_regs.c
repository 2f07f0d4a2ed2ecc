// SPDX-License-Identifier: GPL-2.0
#include "cli/debug/kernel_regs.h"
#include "lib/arch/x86.h"

#define WORD	8

/* The number of the general register that @operand is a part of, or -1 */
static int holder_of(const ZydisDecodedOperand *operand)
{
	ZydisRegister whole;

	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return -1;
	whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
	return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole) : -1;
}

/* Likewise if it is all of one */
static int number_of(const ZydisDecodedOperand *operand)
{
	return operand->size == 8 * WORD ? holder_of(operand) : -1;
}

static void set(struct inferred *inferred, int number, uint64_t value)
{
	if (number < 0)
		return;
	inferred->known |= 1 << number;
	inferred->values[number] = value;
}

static bool has(const struct inferred *inferred, int number)
{
	return number >= 0 && inferred->known >> number & 1;
}

static void forget_written(struct inferred *inferred, const struct decoded *decoded)
{
	for (size_t i = 0; i < decoded->insn.operand_count; i++) {
		int number = holder_of(&decoded->operands[i]);

		if (number >= 0 && decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			inferred->known &= ~(1 << number);
	}
}

static void follow_push(struct kernel_regs *regs, const struct decoded *decoded,
			const struct itrace_access *store)
{
	int number = decoded->insn.mnemonic == ZYDIS_MNEMONIC_PUSH ? number_of(decoded->operands) : -1;

	if (store->bytes) {
		set(&regs->before, number, store->value);
		set(&regs->after, number, store->value);
	}
	set(&regs->before, ITRACE_X86_RSP, store->address + WORD);
	set(&regs->after, ITRACE_X86_RSP, store->address);
}

static void follow_pop(struct kernel_regs *regs, const struct decoded *decoded,
		       const struct itrace_access *load)
{
	int number = decoded->insn.mnemonic == ZYDIS_MNEMONIC_POP ? number_of(decoded->operands) : -1;

	set(&regs->before, ITRACE_X86_RSP, load->address);
	if (number != ITRACE_X86_RSP && decoded->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		set(&regs->after, ITRACE_X86_RSP, load->address + WORD);
	if (load->bytes)
		set(&regs->after, number, load->value);
}

/* Those that make and leave frames: a copy of a register, or one plus a constant */
static void follow_move(struct kernel_regs *regs, const struct decoded *decoded)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->insn.mnemonic;
	int to = number_of(decoded->operands), from = -1;
	int64_t offset = 0;

	if (mnemonic == ZYDIS_MNEMONIC_MOV) {
		from = number_of(source);
	} else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		   source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		from = to;
		offset = mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s;
	}
	if (has(&regs->before, from))
		set(&regs->after, to, regs->before.values[from] + offset);
}

static void follow_insn(struct kernel_regs *regs, const struct itrace_event *event,
			const struct decoded *decoded)
{
	const struct itrace_access *accesses = event->insn.accesses;
	size_t count = event->insn.accesses_unknown ? 0 : event->insn.access_count;

	regs->after = regs->before;
	forget_written(&regs->after, decoded);
	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_CALL:
		if (count && accesses[count - 1].store && accesses[count - 1].size == WORD)
			follow_push(regs, decoded, &accesses[count - 1]);
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
	case ZYDIS_MNEMONIC_RET:
		if (count && !accesses[0].store && accesses[0].size == WORD)
			follow_pop(regs, decoded, &accesses[0]);
		break;
	default:
		/* A hypercall, for one, changes registers that its encoding does not name. */
		if (decoded->insn.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
		    decoded->insn.meta.category == ZYDIS_CATEGORY_VTX ||
		    decoded->insn.meta.category == ZYDIS_CATEGORY_SYSTEM)
			regs->after.known &= 1 << ITRACE_X86_RSP;
		follow_move(regs, decoded);
	}
}

/* Other code that is passed over need not leave them as it found them. */
static bool keeps_registers(const struct itrace_event *event)
{
	if (event->type == ITRACE_EVENT_PASSED)
		return event->passed.reason == ITRACE_PASSED_INTERRUPT ||
		       event->passed.reason == ITRACE_PASSED_NMI ||
		       event->passed.reason == ITRACE_PASSED_PAGE_FAULT;
	return event->type != ITRACE_EVENT_LOST && event->type != ITRACE_EVENT_SKIPPED &&
	       event->type != ITRACE_EVENT_WINDOW;
}

void kernel_regs_follow(struct kernel_regs *regs, const struct itrace_event *event)
{
	struct decoded decoded;

	if (event->type != ITRACE_EVENT_INSN) {
		regs->after.known = keeps_registers(event) ? regs->after.known : 0;
		return;
	}
	regs->before.known = 0;
	if (event->insn.code->flags & ITRACE_BLOCK_KERNEL && regs->tid == event->tid)
		regs->before = regs->after;
	regs->after.known = 0;
	regs->tid = event->tid;
	if (event->insn.code->flags & ITRACE_BLOCK_KERNEL && event->machine == EM_X86_64 &&
	    x86_decode(event->insn.code, &decoded))
		follow_insn(regs, event, &decoded);
}

void inferred_add_to(const struct inferred *inferred, struct itrace_regs *regs)
{
	for (int number = 0; number < GENERAL_REGISTERS; number++) {
		if (has(inferred, number))
			regs->values[number] = inferred->values[number];
	}
	regs->known |= inferred->known;
}
