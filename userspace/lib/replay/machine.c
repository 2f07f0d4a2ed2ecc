// SPDX-License-Identifier: LGPL-2.1
/* What the trace says of registers outright, and how they are shown. */
#include "lib/replay/machine.h"

void machine_forget_vectors(struct machine *machine)
{
	for (unsigned int i = 0; i < ITRACE_X86_VECTORS; i++)
		machine->vectors[i].known = 0;
}

void machine_forget(struct machine *machine)
{
	machine->unknown = ALL_PARTS | PART_EVIDENCE;
	machine_forget_vectors(machine);
}

void machine_take_list(struct machine *machine, const struct register_list *list)
{
	for (uint32_t left = list->listed; left; left &= left - 1)
		machine->slots[__builtin_ctz(left)] = list->values[__builtin_ctz(left)];
	machine->unknown &= ~list->listed;
	if (list->listed & PART(ITRACE_X86_FLAGS)) {
		machine->unknown &= ~ALL_FLAG_PARTS;
		machine->lazy = false;
	}
}

void machine_show(const struct machine *machine, uint32_t hidden, struct itrace_regs *regs)
{
	uint32_t unknown = machine->unknown | hidden;

	regs->size = sizeof(*regs);
	regs->known = ~unknown & ALL_REGISTERS;
	regs->flags_unknown = flags_of_parts(unknown);
	regs->vectors = machine->vectors;
	memcpy(regs->values, machine->slots, ITRACE_X86_REGISTERS * sizeof(regs->values[0]));
	regs->values[ITRACE_X86_FLAGS] = machine_flags(machine) & ~regs->flags_unknown;
}

static void take_result(struct machine *machine, const struct evidence *evidence)
{
	unsigned int number = evidence->result_site % ITRACE_RESULT_REGISTER;

	if (evidence->result_site & ITRACE_RESULT_REGISTER) {
		machine->slots[number] = evidence->result->value;
		machine->unknown &= ~PART(number);
	}
	if (evidence->result_site & ITRACE_RESULT_FLAGS) {
		machine_set_flags(machine, STATUS_FLAGS, flags_of_result(evidence->result));
		machine->unknown &= ~FLAG_PARTS(STATUS_FLAGS);
	}
}

void replay_conclude(struct machine *machine, const struct machine *before, const struct op *op,
		     const struct evidence *evidence, enum outcome outcome)
{
	/* Undefined flags stay unknown even if the trace has them, so that the engines agree. */
	uint32_t undefined = outcome == OUTCOME_KNOWN ? machine->unknown :
			     (before->unknown & ~op->may_write) | op->undefined;

	/* A stepped instruction's list has all that changed, whatever its loads seemed to be. */
	if (evidence->stepped)
		*machine = *before;
	if (evidence->stepped && !evidence->list && op->code != OP_SYSCALL)
		machine_forget(machine);
	if (evidence->result_site)
		take_result(machine, evidence);
	if (evidence->list)
		machine_take_list(machine, evidence->list);
	machine->unknown |= undefined & FLAG_PARTS(STATUS_FLAGS);
}

void replay_carefully(struct machine *machine, const struct op *op, const struct evidence *evidence)
{
	struct machine before;

	if (!evidence->stepped && !evidence->result_site && !evidence->list) {
		replay_predict(machine, op, evidence);
		return;
	}
	before = *machine;
	replay_conclude(machine, &before, op, evidence, replay_predict(machine, op, evidence));
}
