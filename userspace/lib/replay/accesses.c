// SPDX-License-Identifier: LGPL-2.1
#include "lib/replay/accesses.h"
#include "lib/replay/execute.h"

struct prediction {
	const struct machine *machine;
	const struct op *op;
	struct predicted_access *list;
	unsigned int count;
	uint32_t used;		/* parts */
};

static uint64_t use(struct prediction *prediction, unsigned int slot)
{
	prediction->used |= slot_part(slot);
	return prediction->machine->slots[slot];
}

static void expect(struct prediction *prediction, uint64_t address, uint64_t size, bool store)
{
	prediction->list[prediction->count++] = (struct predicted_access){ address, size, store };
}

static void expect_operand(struct prediction *prediction)
{
	const struct op *op = prediction->op;
	const struct memory *memory = &op->memory;
	uint64_t index = use(prediction, memory->index), address;

	address = memory->displacement + use(prediction, memory->base) +
		  (memory->use & MEMORY_BYTE_INDEX ? (uint8_t)index : index * memory->scale);
	if (memory->use & MEMORY_BIT_STRING)
		address += (extend(use(prediction, op->b), op->spare_bits) >> 3) & -memory->size;
	/* pop finds its operand with the stack pointer that it leaves. */
	if (op->stack_change > 0 && memory->base == ITRACE_X86_RSP)
		address += op->stack_change;
	address = wrap_address(memory, address) + use(prediction, memory->segment);
	if (memory->use & MEMORY_LOADS)
		expect(prediction, address, memory->size, false);
	if (memory->use & MEMORY_STORES)
		expect(prediction, address, memory->size, true);
}

static void expect_stack(struct prediction *prediction)
{
	const struct op *op = prediction->op;
	uint64_t size = op->stack_access;
	uint64_t top = use(prediction, op->code == OP_LEAVE ? ITRACE_X86_RBP : ITRACE_X86_RSP);
	bool pushes = op->stack_change < 0;

	expect(prediction, pushes ? top - size : top, size, pushes);
	for (uint64_t level = 1; op->code == OP_ENTER && level <= op->immediate; level++) {
		if (level < op->immediate)
			expect(prediction, use(prediction, ITRACE_X86_RBP) - level * size, size, false);
		expect(prediction, top - (level + 1) * size, size, true);
	}
}

static void expect_string(struct prediction *prediction, const struct evidence *evidence)
{
	const struct op *op = prediction->op;
	const struct memory *memory = &op->memory;
	uint64_t count = op->condition ? wrap_address(memory, use(prediction, ITRACE_X86_RCX)) : 1;
	uint64_t below;

	/* Only the data say when a comparison stops. */
	if (op->code >= OP_CMPS && evidence->access_count)
		count = MIN(count, MAX(evidence->accesses[0].size / memory->size, 1));
	if (!count)
		return;
	prediction->used |= FLAG_PARTS(FLAG_DF);
	below = machine_flags(prediction->machine) & FLAG_DF ? (count - 1) * memory->size : 0;
	if (op->may_write & PART(ITRACE_X86_RSI))
		expect(prediction, wrap_address(memory, use(prediction, ITRACE_X86_RSI) - below) +
				   use(prediction, memory->segment), count * memory->size, false);
	if (op->may_write & PART(ITRACE_X86_RDI))
		expect(prediction, wrap_address(memory, use(prediction, ITRACE_X86_RDI) - below),
		       count * memory->size, op->code < OP_CMPS);
}

int predict_accesses(const struct machine *before, const struct op *op,
		     const struct evidence *evidence, struct predicted_access list[PREDICTED_MAX])
{
	struct prediction prediction = { .machine = before, .op = op, .list = list };

	if (op->memory.use & MEMORY_UNKNOWN)
		return -1;
	if (op->code >= OP_MOVS && op->code <= OP_SCAS)
		expect_string(&prediction, evidence);
	if (op->stack_access && op->stack_change >= 0)
		expect_stack(&prediction);
	if (op->memory.use)
		expect_operand(&prediction);
	if (op->stack_change < 0)
		expect_stack(&prediction);
	return before->unknown & prediction.used ? -1 : (int)prediction.count;
}
