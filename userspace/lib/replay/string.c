// SPDX-License-Identifier: LGPL-2.1
/* String instructions. With rep, one has a single access for all that it loads or stores. */
#include "lib/replay/execute.h"

static void advance(struct machine *machine, const struct op *op, unsigned int number,
		    uint64_t distance)
{
	if (op->may_write & PART(number))
		machine->slots[number] = wrap_address(&op->memory, machine->slots[number] + distance);
}

static bool last_element(const struct machine *machine, const struct op *op,
			 const struct evidence *evidence, unsigned int index, uint64_t *value)
{
	const struct itrace_access *access = &evidence->accesses[index];
	unsigned int size = op->memory.size;
	const uint8_t *bytes;

	if (index >= evidence->access_count || !access->bytes || access->size < size)
		return false;
	bytes = access->bytes + (machine_flags(machine) & FLAG_DF ? 0 : access->size - size);
	for (*value = 0; size; size--)
		*value = *value << 8 | bytes[size - 1];
	return true;
}

/* What lods leaves in the accumulator, and cmps and scas in the flags */
static void take_elements(struct machine *machine, const struct op *op,
			  const struct evidence *evidence)
{
	uint64_t first = machine->slots[ITRACE_X86_RAX], last;
	bool known = last_element(machine, op, evidence, op->code == OP_CMPS, &last) &&
		     (op->code != OP_CMPS || last_element(machine, op, evidence, 0, &first));

	if (op->code == OP_LODS && known) {
		put_in(machine, op, ITRACE_X86_RAX, 0, last);
	} else if (op->code == OP_LODS) {
		machine->unknown |= PART(ITRACE_X86_RAX);
	} else if (known) {
		subtract(machine, op, first, last, false);
		machine->unknown &= ~FLAG_PARTS(STATUS_FLAGS);
	} else {
		machine->unknown |= FLAG_PARTS(STATUS_FLAGS);
	}
}

enum outcome execute_string(struct machine *machine, const struct op *op,
			    const struct evidence *evidence)
{
	uint64_t count = op->condition ? wrap_address(&op->memory, machine->slots[ITRACE_X86_RCX]) : 1;
	uint64_t distance;

	/* Processors differ on whether they then clear the registers' upper halves. */
	if (!count)
		return op->memory.narrow ? OUTCOME_UNKNOWN : OUTCOME_KNOWN;
	if (op->condition && op->code >= OP_CMPS) {
		if (!evidence->access_count)
			return OUTCOME_UNKNOWN;
		count = evidence->accesses[0].size / op->memory.size;
	}
	if (op->code >= OP_LODS)
		take_elements(machine, op, evidence);
	distance = (machine_flags(machine) & FLAG_DF ? -count : count) * op->memory.size;
	advance(machine, op, ITRACE_X86_RSI, distance);
	advance(machine, op, ITRACE_X86_RDI, distance);
	advance(machine, op, ITRACE_X86_RCX, -count);
	return OUTCOME_KNOWN;
}
