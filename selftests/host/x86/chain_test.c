// SPDX-License-Identifier: GPL-2.0
/* Chains of blocks, on a loop whose counts are known by construction. */

#include "test.h"

#define BASE		0x400000ULL
#define STACK		(BASE + 2 * PAGE_SIZE)
#define ROUNDS		10

static const u8 program[] = {
	0xe8, 0x0b, 0, 0, 0,	/* 0: call 16 */
	0xff, 0xc9,		/* 5: dec ecx */
	0x75, 0xf7,		/*    jnz 0 */
	0x0f, 0x0b,		/* 9: ud2 */
	0, 0, 0, 0, 0,
	0x83, 0xc0, 0x01,	/* 16: add eax, 1 */
	0xc3,			/*     ret */
};

enum { CALLER = 0, LATCH = 5, END = 9, CALLEE = 16, ADDEND = 18 };

static u8 bytes[2 * PAGE_SIZE];
static struct host_machine machine;

static struct itrace_block *translate(unsigned int offset)
{
	return add_block(bytes + offset, sizeof(program) - offset, BASE + offset, 0, true);
}

static void restart(void)
{
	const struct x86_regs regs = { .gpr = { [X86_RCX] = ROUNDS, [X86_RSP] = STACK } };

	machine_start(&machine, &regs, &(struct host_memory) { bytes, BASE, sizeof(bytes) });
}

static bool ends(struct itrace_block *first, unsigned int count, unsigned int offset, bool stuck)
{
	return run_chain(&machine, first) == count && machine.cpu.regs.ip == BASE + offset &&
	       machine.journal.stuck == stuck;
}

void test_chain_terms(void)
{
	struct itrace_block *caller, *callee;

	memcpy(bytes, program, sizeof(program));
	caller = translate(CALLER);
	callee = translate(CALLEE);
	restart();
	EXPECT(ends(caller, 3, LATCH, false));	/* which has no block yet */

	translate(LATCH);
	translate(END);
	restart();
	EXPECT(ends(caller, 5 * ROUNDS, END, true) && machine.cpu.regs.gpr[X86_RAX] == ROUNDS);
	EXPECT(machine.journal.end - machine.journal.blocks == 3 * ROUNDS);
	EXPECT(machine.journal.tally == 5 * ROUNDS +
	       ROUNDS * (ITRACE_TALLY_LOAD + ITRACE_TALLY_STORE) +
					(3 * ROUNDS - 1) * ITRACE_TALLY_BRANCH);

	restart();
	machine.journal.limit = 7;
	EXPECT(ends(caller, 6, CALLEE, false));

	restart();
	machine.journal.ceiling = STACK - 8;
	EXPECT(ends(caller, 3, LATCH, false) && machine.journal.sp == STACK);

	restart();
	machine.journal.span = 5;
	callee->span = 5;
	EXPECT(ends(caller, 3, LATCH, false));

	/* A store to the running block's page is the processor's. */
	restart();
	machine.cpu.regs.gpr[X86_RSP] = STACK - PAGE_SIZE;
	EXPECT(ends(translate(LATCH), 2, CALLER, true));
}

void test_chain_rewritten(void)
{
	struct itrace_block *caller;

	memcpy(bytes, program, sizeof(program));
	caller = translate(CALLER);
	translate(CALLEE);
	translate(LATCH);
	translate(END);
	restart();
	EXPECT(ends(caller, 5 * ROUNDS, END, true));

	bytes[ADDEND] = 3;
	restart();
	EXPECT(ends(caller, 1, CALLEE, false));
	translate(CALLEE);
	restart();
	EXPECT(ends(caller, 5 * ROUNDS, END, true) && machine.cpu.regs.gpr[X86_RAX] == 3 * ROUNDS);
}

/* The program's own store stands in for another CPU, which counts a flush at that moment. */
void test_flushes(void)
{
	static const u8 rep_stosq[] = { 0xf3, 0x48, 0xab };
	struct x86_cpu *cpu = &machine.cpu;
	struct itrace_block *caller;
	struct x86_insn insn;

	memcpy(bytes, program, sizeof(program));
	memset(bytes + PAGE_SIZE, 0, PAGE_SIZE);
	caller = translate(CALLER);
	translate(CALLEE);
	restart();
	cpu->mem.user.flushed = &bytes[STACK - BASE - sizeof(u64)];
	EXPECT(ends(caller, 1, CALLEE, false));

	EXPECT(!x86_decode(rep_stosq, sizeof(rep_stosq), true, &insn));
	restart();
	cpu->regs.gpr[X86_RAX] = 1;
	cpu->regs.gpr[X86_RDI] = BASE + PAGE_SIZE;
	cpu->mem.user.flushed = &bytes[PAGE_SIZE + 2 * sizeof(u64)];
	x86_rep_advance(cpu, &insn, 1000);
	EXPECT(cpu->regs.gpr[X86_RCX] == ROUNDS - 3);
}
