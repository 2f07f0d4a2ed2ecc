// SPDX-License-Identifier: GPL-2.0
/* rep movs and rep stos, which would otherwise trap at every iteration. */

#include <asm/processor-flags.h>

#include "block/budget.h"
#include "interp.h"

/* Two mappings of one page can overlap too, so only the offsets in a page are compared. */
#define PAGE_OFFSET_BITS	0xfff

static bool reads_own_stores(u64 from, u64 to)
{
	u64 ahead = (to - from) & PAGE_OFFSET_BITS;

	return ahead && ahead < sizeof(u64);
}

bool x86_rep_supported(const struct x86_insn *insn)
{
	return insn->special == X86_SPECIAL_REP && insn->address_size == 8 && !insn->lock &&
	       (insn->action == X86_DO_MOVS || insn->action == X86_DO_STOS);
}

unsigned int x86_rep_advance(struct x86_cpu *cpu, const struct x86_insn *insn, unsigned int budget)
{
	bool copies = insn->action == X86_DO_MOVS, down = cpu->regs.flags & X86_EFLAGS_DF;
	unsigned int element = insn->memory_size, cost = 1 + copies, used = 0, together = 1;
	u64 *gpr = cpu->regs.gpr, base = 0, mask = x86_size_mask(element);
	u64 value = (gpr[X86_RAX] & mask) * (~0ULL / mask);

	if (insn->segment == X86_FS)
		base = cpu->regs.seg_base[X86_FS];
	else if (insn->segment == X86_GS)
		base = cpu->regs.seg_base[X86_GS];
	if (!down && !(copies && reads_own_stores(base + gpr[X86_RSI], gpr[X86_RDI])))
		together = sizeof(u64) / element;

	cpu->mem.walks = 0;
	x86_user_open();
	while (gpr[X86_RCX] && used + cost + ITRACE_WALK_COST * cpu->mem.walks <= budget &&
	       !x86_user_flushed(&cpu->mem.user)) {
		unsigned int count = gpr[X86_RCX] >= together ? together : 1;
		unsigned int size = count * element;
		s64 step = down ? -(s64)size : size;

		if (copies && !x86_mem_load(&cpu->mem, base + gpr[X86_RSI], size, &value))
			break;
		if (!x86_mem_store(&cpu->mem, gpr[X86_RDI], size, value))
			break;
		if (copies)
			gpr[X86_RSI] += step;
		gpr[X86_RDI] += step;
		gpr[X86_RCX] -= count;
		used += cost;
	}
	x86_user_close();
	return used + ITRACE_WALK_COST * cpu->mem.walks;
}
