// SPDX-License-Identifier: GPL-2.0
/* ChampSim's input: 64 bytes for each instruction. */
#include <endian.h>

#include "formats/builtin.h"
#include "formats/one_thread.h"

/* ChampSim's numbers for registers */
enum {
	SP = 6,
	FLAGS = 25,
	IP = 26,
	UNWRITTEN,	/* stands in where a branch must read some register */
	OTHERS = 32,
};

struct registers {
	uint8_t written[2];
	uint8_t read[4];
};

struct record {
	uint64_t ip;
	uint8_t is_branch;
	uint8_t taken;
	struct registers registers;
	uint64_t stores[2];
	uint64_t loads[4];
};

_Static_assert(sizeof(struct record) == 64, "ChampSim's input_instr");

/* ChampSim tells the kinds of branch apart by their registers alone. */
static const struct registers branches[] = {
	[ITRACE_INSN_JUMP] =		 { { IP },	{ IP } },
	[ITRACE_INSN_JUMP_CONDITIONAL] = { { IP },	{ IP, FLAGS } },
	[ITRACE_INSN_JUMP_INDIRECT] =	 { { IP },	{ UNWRITTEN } },
	[ITRACE_INSN_CALL] =		 { { IP, SP },	{ IP, SP } },
	[ITRACE_INSN_CALL_INDIRECT] =	 { { IP, SP },	{ IP, SP, UNWRITTEN } },
	[ITRACE_INSN_RETURN] =		 { { IP, SP },	{ SP } },
};

struct champsim {
	struct one_thread one;
	struct itrace_array blocks;	/* for each, an array of struct registers */
};

static bool is_branch(const struct itrace_insn *insn)
{
	return insn->kind >= ITRACE_INSN_JUMP && insn->kind <= ITRACE_INSN_RETURN;
}

/* Fills the free slots. Never with the instruction pointer, which would make a branch. */
static void add_registers(uint8_t *slots, size_t room, const struct itrace_registers *set,
			  uint8_t lowest)
{
	size_t used = 0;

	while (used < room && slots[used] && slots[used] != UNWRITTEN)
		used++;
	for (size_t i = 0; i < set->count && used < room; i++) {
		uint8_t number = set->numbers[i];

		if (number < lowest)
			continue;
		if (number == ITRACE_REGISTER_SP)
			slots[used++] = SP;
		else if (number == ITRACE_REGISTER_FLAGS)
			slots[used++] = FLAGS;
		else
			slots[used++] = OTHERS + number;
	}
}

static struct registers registers_of(const struct itrace_insn *insn)
{
	struct itrace_description what = { .size = sizeof(what) };
	struct registers registers = {};

	if (is_branch(insn))
		registers = branches[insn->kind];
	if (itrace_describe(insn, &what))
		return registers;
	if (!is_branch(insn)) {
		add_registers(registers.written, sizeof(registers.written), &what.written,
			      ITRACE_REGISTER_SP);
		add_registers(registers.read, sizeof(registers.read), &what.read,
			      ITRACE_REGISTER_SP);
	} else {
		add_registers(registers.read, sizeof(registers.read), &what.read,
			      ITRACE_REGISTER_OTHERS);
	}
	return registers;
}

static const struct registers *block_registers(struct champsim *champsim,
					       const struct itrace_block *block)
{
	struct registers **slot = itrace_array_at(&champsim->blocks, block->index, sizeof(*slot));

	if (!slot)
		return NULL;
	if (!*slot) {
		*slot = calloc(block->insn_count, sizeof(**slot));
		for (size_t i = 0; *slot && i < block->insn_count; i++)
			(*slot)[i] = registers_of(block->insns[i]);
	}
	return *slot;
}

static void add_accesses(struct record *record, const struct itrace_access *accesses, size_t first,
			 size_t end)
{
	size_t loads = 0, stores = 0;

	for (size_t i = first; i < end; i++) {
		if (accesses[i].store && stores < sizeof(record->stores) / sizeof(uint64_t))
			record->stores[stores++] = htole64(accesses[i].address);
		if (!accesses[i].store && loads < sizeof(record->loads) / sizeof(uint64_t))
			record->loads[loads++] = htole64(accesses[i].address);
	}
}

static int champsim_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct champsim *champsim = conversion->state;
	const struct registers *registers;
	const struct itrace_block *block;

	if (!is_own_block(conversion->reader, &champsim->one, event))
		return 0;
	block = event->block.code;
	registers = block_registers(champsim, block);
	if (!registers)
		return -ENOMEM;
	for (size_t i = 0; i < block->insn_count; i++) {
		struct record record = {
			.ip = htole64(block->insns[i]->ip),
			.is_branch = is_branch(block->insns[i]),
			.taken = event->block.taken && i == block->insn_count - 1,
			.registers = registers[i],
		};

		if (event->block.access_count)
			add_accesses(&record, event->block.accesses,
				     i ? event->block.access_ends[i - 1] : 0,
				     event->block.access_ends[i]);
		fwrite_unlocked(&record, sizeof(record), 1, conversion->out);
	}
	return 0;
}

static void champsim_release(struct itrace_conversion *conversion)
{
	struct champsim *champsim = conversion->state;
	struct registers **blocks = champsim->blocks.items;

	for (size_t i = 0; i < champsim->blocks.count; i++)
		free(blocks[i]);
	free(blocks);
}

const struct itrace_format format_champsim = {
	.version = ITRACE_PLUGIN_VERSION,
	.needs = ITRACE_NEEDS_ACCESSES,
	.name = "champsim",
	.summary = "one thread's instructions, registers and addresses, for ChampSim",
	.read_flags = ITRACE_READ_BLOCKS,
	.state_size = sizeof(struct champsim),
	.event = champsim_event,
	.release = champsim_release,
};
