// SPDX-License-Identifier: GPL-2.0
/* Stack accesses that Zydis cannot judge, against the processor. */

#include "processor.h"

static u8 *in_shadow(const struct itrace_access *access)
{
	EXPECT(window_bytes(access->addr, access->size));
	return shadow.bytes + (access->addr - WINDOW) % WINDOW_SIZE;
}

/* Replays the listed accesses: rbp is pushed, then what is loaded, and last the new frame. */
static void replay_enter(const struct itrace_accesses *accesses, const struct x86_regs *before)
{
	u64 value = before->gpr[X86_RBP];

	for (unsigned int i = 0; i < accesses->count; i++) {
		const struct itrace_access *access = &accesses->list[i];

		if (i && i == accesses->count - 1)
			value = accesses->list[0].addr;
		if (access->flags)
			memcpy(in_shadow(access), &value, access->size);
		else
			memcpy(&value, in_shadow(access), access->size);
	}
}

void test_nested_enter(void)
{
	for (unsigned int round = 0; round < 256; round++) {
		const u8 code[] = { round & 32 ? 0x66 : 0x40, 0xc8, 16, 0, round };
		struct x86_regs regs = processor_load(code, sizeof(code));
		struct itrace_accesses accesses;
		struct x86_insn insn;

		regs.gpr[X86_RSP] = WINDOW + PAGE + 256 + random_below(1024);
		regs.gpr[X86_RBP] = WINDOW + 256 + random_below(1024);
		EXPECT(!x86_decode(code, sizeof(code), true, &insn));
		x86_accesses(&insn, &regs, &accesses);
		EXPECT(accesses.unknown == (2 * (round % 32) > ITRACE_STEP_ACCESSES));
		if (accesses.unknown)
			continue;
		replay_enter(&accesses, &regs);
		EXPECT(processor_step(&regs));
		expect_same_state(code, sizeof(code), &regs, &regs);
	}
}

/* In long mode AMD obeys an operand-size prefix on these, and Intel ignores it. */
void test_narrow_branches(void)
{
	static const u8 codes[][6] = { { 0x66, 0xc3 }, { 0x66, 0xff, 0xd0 }, { 0x66, 0xe8 } };

	for (unsigned int i = 0; i < ARRAY_SIZE(codes); i++) {
		struct x86_regs regs = processor_load(codes[i], sizeof(codes[i]));
		const u64 top = WINDOW + PAGE + 64;
		struct itrace_accesses accesses;
		const struct itrace_access *slot = accesses.list;
		struct x86_insn insn;
		u64 pushed;

		regs.gpr[X86_RSP] = top;
		regs.gpr[X86_RAX] = CODE;
		window_write(top, 8, CODE);
		EXPECT(!x86_decode(codes[i], sizeof(codes[i]), true, &insn));
		x86_accesses(&insn, &regs, &accesses);
		pushed = CODE + insn.size;
		if (slot->flags)
			memcpy(in_shadow(slot), &pushed, slot->size);
		EXPECT(processor_step(&regs));
		EXPECT(regs.gpr[X86_RSP] == (slot->flags ? top - slot->size : top + slot->size));
		expect_same_state(codes[i], insn.size, &regs, &regs);
	}
}
