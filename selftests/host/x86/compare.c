// SPDX-License-Identifier: GPL-2.0
/* Runs one block on the processor and in the interpreter. */

#include <asm/processor.h>
#include <asm/processor-flags.h>

#include "processor.h"

unsigned long results_compared;

u64 random_address(void)
{
	u64 inside = WINDOW + PAGE + 256 + random_below(PAGE - 512);

	if (!random_below(8))
		return WINDOW + random_below(3) * PAGE - random_below(random_below(2) ? 10 : 34);
	return random_below(4) ? inside & -(8ULL << random_below(3)) : inside;
}

void finish_encoding(u8 *next, u8 modrm)
{
	u64 words[] = { random_operand(), random_operand() };

	if ((next[-1] & 0xfc) == 0xa0 && random_below(2)) {
		words[0] = random_address();
	} else {
		bool has_sib = modrm < 0xc0 && (modrm & 7) == 4;

		*next++ = modrm;
		if (has_sib)
			*next++ = random_bits();
		if (modrm < 0x40 && (next[-1] & 7) == 5)
			words[0] = words[0] << 32 | (random_address() - (has_sib ? 0 : CODE + 7));
	}
	memcpy(next, words, sizeof(words));
	/* Many vector instructions are supported only with a small immediate. */
	if (modrm >= 0xc0 && !random_below(4))
		*next &= random_below(2) ? 7 : 63;
}

static u64 access_address(const struct x86_insn *insn, const struct x86_regs *regs, unsigned int i)
{
	struct itrace_accesses accesses;

	x86_accesses(insn, regs, &accesses);
	return accesses.list[i].addr;
}

/* Finds a register that the address depends on, and moves it as far as needed. */
static void aim_access(const struct x86_insn *insn, struct x86_regs *regs, unsigned int i)
{
	u64 addr = access_address(insn, regs, i), target = random_address();

	for (unsigned int n = 0; n <= X86_NR_GPRS; n++) {
		unsigned int reg = (n ? n : insn->base) % X86_NR_GPRS;
		s64 slope;

		regs->gpr[reg]++;
		slope = access_address(insn, regs, i) - addr;
		regs->gpr[reg]--;
		if (slope > 0) {
			regs->gpr[reg] += (s64)(target - addr) / slope;
			return;
		}
	}
}

void aim_accesses(const u8 *code, unsigned int size, struct x86_regs *regs)
{
	struct itrace_accesses accesses;
	struct x86_insn insn;

	EXPECT(!x86_decode(code, size, true, &insn));
	x86_accesses(&insn, regs, &accesses);
	for (unsigned int i = 0; i < accesses.count; i++) {
		u64 value = random_below(4) ? random_operand() : regs->gpr[X86_RAX];
		u64 size = accesses.list[i].size, addr;

		aim_access(&insn, regs, i);
		addr = access_address(&insn, regs, i);
		if (insn.opcode == 0xae && random_below(4))
			value = MXCSR_DEFAULT | (u16)value;
		if (size <= sizeof(value))
			window_write(addr, size, random_below(8) ? value : random_vector_word());
		for (u64 at = 0; size > sizeof(value) && at < size; at += sizeof(value))
			window_write(addr + at, sizeof(value), random_vector_word());
	}
}

/* Intel's undefined OF after a rotation depends on how the count and operand are encoded. */
bool overflow_may_differ(const struct x86_insn *insn)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL && insn->map == X86_MAP_PRIMARY &&
	       (insn->opcode & ~1) == 0xc0 && (insn->reg & 7) < 4 && insn->imm != 1;
}

/* Notes what memory holds for the loads, or the stores. */
static void read_values(struct itrace_accesses *accesses, u8 flags)
{
	for (unsigned int i = 0; i < accesses->count; i++) {
		struct itrace_access *access = &accesses->list[i];
		const u8 *bytes = window_bytes(access->addr, access->size);

		if (bytes && access->flags == flags)
			memcpy(access->value, bytes, access->size);
	}
}

/* What the processor can do, and the interpreter leaves to it once it sees the operand. */
static bool is_left_alone(const struct x86_insn *insn, const struct itrace_accesses *accesses)
{
	const struct itrace_access *access = accesses->list;
	bool exchanges = insn->map == X86_MAP_PRIMARY && (insn->opcode & ~1) == 0x86;
	u32 value;

	if (!accesses->count)
		return false;
	/* Some processors let the SHA instructions off the alignment that the manuals demand. */
	if (insn->lock || exchanges || (insn->map > X86_MAP_0F && (insn->opcode & 0xf8) == 0xc8))
		return access->addr % access->size;
	memcpy(&value, access->value, sizeof(value));
	return insn->map == X86_MAP_0F && insn->opcode == 0xae && !access->flags &&
	       !x86_mxcsr_is_quiet(value);
}

/* Returns whether the interpreter should complete the instruction. */
static bool step_for_real(const struct x86_insn *insn, struct x86_regs *regs,
			  struct itrace_accesses *accesses)
{
	u8 *window = window_bytes(WINDOW, WINDOW_SIZE), before[WINDOW_SIZE];
	struct x86_regs after = *regs;

	x86_accesses(insn, regs, accesses);
	for (unsigned int i = 0; i < accesses->count; i++)
		if (is_foreign(accesses->list[i].addr))
			return false;

	read_values(accesses, 0);
	if (is_left_alone(insn, accesses))
		return false;
	memcpy(before, window, WINDOW_SIZE);
	if (!processor_step(&after) || after.ip >= X86_MEM_USER_END) {
		/*
		 * The processor may store before it faults: a call to a bad address pushes, and on
		 * Skylake a movbe with both 66 and REX.W fills the first of two pages.
		 */
		memcpy(window, before, WINDOW_SIZE);
		return false;
	}
	read_values(accesses, ITRACE_ACCESS_STORE);
	*regs = after;
	return true;
}

static void expect_same_vectors(const struct itrace_block *block,
				const struct host_machine *machine)
{
	const u64 *words = &machine->cpu.slots[SLOT_VECTORS];

	for (unsigned int i = 0; i < X86_VECTOR_SLOTS; i++)
		if (words[i] != vectors.words[i])
			fail(block->code, block->code_size, "word %u of ymm%u is %llx, not %llx",
			     i % SLOTS_PER_VECTOR, i / SLOTS_PER_VECTOR, words[i],
			     vectors.words[i]);
	if (machine->mxcsr != vectors.mxcsr)
		fail(block->code, block->code_size, "mxcsr is %x, not %x", machine->mxcsr,
		     vectors.mxcsr);
}

unsigned int compare_block(struct itrace_block *block, const struct x86_regs *start)
{
	static struct host_machine machine;
	const u64 *data = machine.journal.data;
	const struct x86_regs *interpreted = &machine.cpu.regs;
	unsigned int done, count, offset = 0;
	struct x86_regs real = *start;

	machine_start(&machine, start, &shadow);
	memcpy(&machine.cpu.slots[SLOT_VECTORS], vectors.words, sizeof(vectors.words));
	machine.mxcsr = vectors.mxcsr;
	done = run_block(&machine, block);

	for (count = 0; count < block->nr_insns; count++) {
		struct itrace_accesses accesses;
		struct x86_insn insn;

		EXPECT(!x86_decode(block->code + offset, block->code_size - offset, true, &insn));
		if (!step_for_real(&insn, &real, &accesses))
			break;
		if (count < done && !sites_match(block, count, &data, &accesses, true))
			fail(block->code + offset, insn.size, "sites differ");
		if (count < done && result_site(block, count)) {
			if (!result_matches(result_site(block, count), data, &real))
				fail(block->code + offset, insn.size, "the result differs");
			results_compared++;
			data += 2;
		}
		if (overflow_may_differ(&insn))
			real.flags ^= (real.flags ^ interpreted->flags) & X86_EFLAGS_OF;
		offset += insn.size;
	}
	if (done != count)
		fail(block->code, block->code_size, "%u completed, not %u", done, count);
	expect_same_state(block->code, block->code_size, interpreted, &real);
	expect_same_vectors(block, &machine);
	return done;
}
