// SPDX-License-Identifier: GPL-2.0
/* String instructions with a rep prefix, against the processor. */

#include <asm/processor-flags.h>

#include "block/budget.h"
#include "processor.h"

static struct x86_regs random_rep(u8 *code, struct x86_insn *insn)
{
	static const u8 opcodes[] = { 0xa4, 0xa5, 0xa4, 0xa5, 0xaa, 0xab, 0xa6, 0xad };
	struct x86_regs regs;
	unsigned int size = 0;

	code[size++] = random_below(8) ? 0xf3 : 0xf2;
	if (!random_below(4))
		code[size++] = random_below(2) ? 0x66 : 0x65;
	if (!random_below(3))
		code[size++] = 0x48;
	code[size++] = opcodes[random_below(ARRAY_SIZE(opcodes))];
	EXPECT(!x86_decode(code, size, true, insn));

	regs = processor_load(code, size);
	regs.gpr[X86_RCX] = random_below(28);
	regs.gpr[X86_RDI] = random_address() - random_below(20);
	regs.gpr[X86_RSI] = random_below(2) ? regs.gpr[X86_RDI] + random_below(24) - 12 :
					      random_address();
	for (int i = -16; i < 16; i += 8)
		window_write(regs.gpr[X86_RSI] + i, 8, random_bits());
	regs.gpr[X86_RSI] -= regs.seg_base[insn->segment];
	return regs;
}

/* The whole range must be the union of the iterations' accesses. */
static void check_range(const struct x86_insn *insn, const struct x86_regs *first,
			const struct x86_regs *latest, const struct x86_regs *last)
{
	bool down = first->flags & X86_EFLAGS_DF;
	struct itrace_accesses whole, low, high;

	x86_rep_accesses(insn, first, last, &whole);
	x86_accesses(insn, down ? latest : first, &low);
	x86_accesses(insn, down ? first : latest, &high);
	EXPECT(whole.count == (first->gpr[X86_RCX] == last->gpr[X86_RCX] ? 0 : low.count));
	for (unsigned int i = 0; i < whole.count; i++) {
		const struct itrace_access *range = &whole.list[i];

		EXPECT(range->addr == low.list[i].addr && range->flags == low.list[i].flags);
		EXPECT(range->addr + range->size == high.list[i].addr + high.list[i].size);
	}
}

static void try_rep(void)
{
	unsigned int budget = random_below(4) ? 1000 : random_below(60), used;
	struct x86_regs first, latest, real;
	static struct host_machine machine;
	struct x86_cpu *cpu = &machine.cpu;
	struct x86_insn insn;
	bool supported;
	u8 code[4];

	first = random_rep(code, &insn);
	latest = first;
	real = first;
	machine_start(&machine, &first, &shadow);
	supported = insn.action == X86_DO_MOVS || insn.action == X86_DO_STOS;
	EXPECT(x86_rep_supported(&insn) == supported);
	used = supported ? x86_rep_advance(cpu, &insn, budget) : 0;
	EXPECT(used <= budget + 2 * ITRACE_WALK_COST);
	EXPECT(used || cpu->regs.gpr[X86_RCX] == first.gpr[X86_RCX]);
	/* Away from the window's edges, it runs to its end. */
	if (supported && budget == 1000 && first.gpr[X86_RCX] &&
	    first.gpr[X86_RDI] - (WINDOW + PAGE + 256) < PAGE - 512 &&
	    first.gpr[X86_RSI] - (WINDOW + 256) < WINDOW_SIZE - 512)
		EXPECT(!cpu->regs.gpr[X86_RCX]);

	/* One iteration at a time, since processors differ in how many a step makes. */
	for (u64 left = first.gpr[X86_RCX]; left > cpu->regs.gpr[X86_RCX]; left--) {
		latest = real;
		real.gpr[X86_RCX] = 1;
		if (!processor_step(&real))
			fail(code, insn.size, "went past a fault");
		real.gpr[X86_RCX] = left - 1;
		real.ip = CODE;
	}
	expect_same_state(code, insn.size, &cpu->regs, &real);
	check_range(&insn, &first, &latest, &real);
}

void test_rep(void)
{
	for (unsigned int round = 0; round < 10000; round++)
		try_rep();
}
