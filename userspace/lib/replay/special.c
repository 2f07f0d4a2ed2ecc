// SPDX-License-Identifier: LGPL-2.1
/* Exchanges, stack frames, and ops on the flags themselves. */
#include "lib/replay/execute.h"

/* The status flags, TF, DF, NT, AC and ID */
#define USER_FLAGS	0x244dd5

/* The operand that does not change is not written, which would clear its upper half. */
static void compare_and_exchange(struct machine *machine, const struct op *op, uint64_t found,
				 uint64_t offered)
{
	machine->slots[SLOT_STORED] = found;
	if (cut(subtract(machine, op, machine->slots[ITRACE_X86_RAX], found, false), op->spare_bits))
		put_in(machine, op, ITRACE_X86_RAX, 0, found);
	else
		put(machine, op, offered);
}

enum outcome execute_cmpxchg_pair(struct machine *machine, const struct op *op,
				  const struct evidence *evidence)
{
	const uint8_t *bytes = first_access(evidence, false)->bytes;
	uint64_t *slots = machine->slots, low = 0, high = 0;
	unsigned int half = width_of(op) / 8;
	bool equal;

	for (unsigned int i = half; i--;) {
		low = low << 8 | bytes[i];
		high = high << 8 | bytes[half + i];
	}
	equal = low == cut(slots[ITRACE_X86_RAX], op->spare_bits) &&
		high == cut(slots[ITRACE_X86_RDX], op->spare_bits);
	machine_set_flags(machine, FLAG_ZF, equal * FLAG_ZF);
	if (equal) {
		low = cut(slots[ITRACE_X86_RBX], op->spare_bits);
		high = slots[ITRACE_X86_RCX];
	} else {
		slots[ITRACE_X86_RAX] = low;
		slots[ITRACE_X86_RDX] = high;
	}
	slots[SLOT_STORED] = op->spare_bits ? high << 32 | low : low;
	slots[SLOT_STORED_HIGH] = high;
	return OUTCOME_KNOWN;
}

void execute_special(struct machine *machine, const struct op *op, uint64_t a, uint64_t b)
{
	uint64_t *sp = &machine->slots[ITRACE_X86_RSP];

	switch (op->code) {
	case OP_XCHG:
	case OP_XADD:
		put_in(machine, op, op->b, op->b_shift, a);
		put(machine, op, op->code == OP_XADD ? add(machine, op, a, b, false) : b);
		break;
	case OP_CMPXCHG:
		compare_and_exchange(machine, op, a, b);
		break;
	case OP_ENTER:
		machine->slots[SLOT_STORED] = a;
		put(machine, op, *sp - op->stack_access);
		break;
	case OP_LEAVE:
		*sp = b + op->stack_access;
		put(machine, op, a);
		break;
	case OP_LOOP:
		put(machine, op, a - 1);
		break;
	case OP_CHANGE_FLAGS:
		/* a has the flags to clear, and its upper half those to invert after that. */
		machine_set_flags(machine, UINT64_MAX, (machine_flags(machine) & ~a) ^ a >> 32);
		break;
	case OP_SAHF:
		machine_set_flags(machine, STATUS_FLAGS & ~FLAG_OF, a >> 8);
		break;
	case OP_PUSHF:
		put(machine, op, machine_flags(machine));
		break;
	default:
		machine_set_flags(machine, cut(USER_FLAGS, op->spare_bits), a);
	}
	*sp += op->stack_change;
}
