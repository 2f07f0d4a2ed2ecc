// SPDX-License-Identifier: GPL-2.0
/* Runs one block on the processor and in the interpreter. */

#include <asm/processor.h>
#include <asm/processor-flags.h>

#include "processor.h"

u64 random_address(void)
{
	if (!random_below(8))
		return WINDOW + random_below(3) * PAGE - random_below(10);
	return WINDOW + PAGE + 256 + random_below(PAGE - 512);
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

		aim_access(&insn, regs, i);
		window_write(access_address(&insn, regs, i), accesses.list[i].size, value);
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

static void undo_stores(const struct itrace_accesses *accesses)
{
	for (unsigned int i = 0; i < accesses->count; i++) {
		const struct itrace_access *access = &accesses->list[i];
		u8 *bytes = window_bytes(access->addr, access->size);

		if (bytes && access->flags)
			memcpy(bytes, access->value, access->size);
	}
}

/* Returns whether the interpreter should complete the instruction. */
static bool step_for_real(const struct x86_insn *insn, struct x86_regs *regs,
			  struct itrace_accesses *accesses)
{
	struct x86_regs after = *regs;

	x86_accesses(insn, regs, accesses);
	for (unsigned int i = 0; i < accesses->count; i++)
		if (is_foreign(accesses->list[i].addr))
			return false;

	read_values(accesses, 0);
	read_values(accesses, ITRACE_ACCESS_STORE);
	if (!processor_step(&after) || after.ip >= X86_MEM_USER_END) {
		/* A call to a bad address may already have pushed. */
		if (insn->kind == ITRACE_INSN_CALL_INDIRECT)
			undo_stores(accesses);
		return false;
	}
	read_values(accesses, ITRACE_ACCESS_STORE);
	*regs = after;
	return true;
}

static bool values_match(const struct itrace_datum *data, const struct itrace_accesses *accesses)
{
	for (unsigned int i = 0; i < accesses->count; i++)
		if (memcmp(&data[i].value, accesses->list[i].value, accesses->list[i].size))
			return false;
	return true;
}

unsigned int compare_block(const struct itrace_block *block, const struct x86_regs *start)
{
	struct x86_cpu cpu = { .regs = *start, .mem = &shadow };
	unsigned int done = run_block(&cpu, block), count, offset = 0, site = 0;
	struct x86_regs real = *start;

	for (count = 0; count < block->nr_insns; count++) {
		struct itrace_accesses accesses;
		struct x86_insn insn;

		EXPECT(!x86_decode(block->code + offset, block->code_size - offset, true, &insn));
		if (!step_for_real(&insn, &real, &accesses))
			break;
		if (count < done && !(sites_match(&cpu, block, count, site, &accesses) &&
				      values_match(cpu.data + site, &accesses)))
			fail(block->code + offset, insn.size, "sites differ");
		if (overflow_may_differ(&insn))
			real.flags ^= (real.flags ^ cpu.regs.flags) & X86_EFLAGS_OF;
		offset += insn.size;
		site += block->insns[count].nr_sites;
	}
	if (done != count)
		fail(block->code, block->code_size, "%u completed, not %u", done, count);
	expect_same_state(block->code, block->code_size, &cpu.regs, &real);
	return done;
}
