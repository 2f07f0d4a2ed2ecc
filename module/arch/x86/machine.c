// SPDX-License-Identifier: GPL-2.0
/* Hands the current thread to the interpreter, and takes it back. */

#include <linux/sched.h>

#include <asm/debugreg.h>

#include "block/budget.h"
#include "decode/results.h"
#include "fpu.h"
#include "inspect.h"
#include "machine.h"
#include "regs.h"
#include "rep.h"

/* How often a locked instruction is tried while other threads get there first */
#define ATOMIC_TRIES	128

int itrace_machine_begin(struct itrace_machine *machine, struct itrace_step *step,
			 struct pt_regs *regs, const struct itrace_window *watcher)
{
	struct x86_cpu *cpu = &machine->cpu;
	unsigned int options = x86_has_shadow_stack() ? X86_TRANSLATE_NO_CALLS : 0;

	/* Only the processor raises these traps and faults. */
	if (!user_64bit_mode(regs) || regs->flags & (X86_EFLAGS_TF | X86_EFLAGS_AC) ||
	    hw_breakpoint_active())
		return -EOPNOTSUPP;

	x86_mem_begin(&cpu->mem, watcher);
	x86_regs_load(&cpu->regs, regs, BIT(X86_FS) | BIT(X86_GS));
	x86_cpu_begin(cpu);
	machine->has_vectors = x86_fpu_take(&cpu->slots[SLOT_VECTORS]);
	if (!machine->has_vectors) {
		/* Another task's must be out of reach of a mispredicted op. */
		memset(&cpu->slots[SLOT_VECTORS], 0, X86_VECTOR_SLOTS * sizeof(u64));
		options |= X86_TRANSLATE_NO_VECTORS;
	}
	return options * ITRACE_VARIANT_ARCH;
}

void itrace_machine_end(struct itrace_machine *machine, struct pt_regs *regs)
{
	if (machine->has_vectors)
		x86_fpu_give_back(&machine->cpu.slots[SLOT_VECTORS]);
	x86_cpu_end(&machine->cpu);
	x86_regs_store(regs, &machine->cpu.regs);
}

void itrace_machine_registers(struct itrace_machine *machine, struct itrace_registers *to)
{
	x86_cpu_end(&machine->cpu);
	x86_list_registers(to, &machine->cpu.regs);
}

bool itrace_machine_enter(struct itrace_machine *machine, u64 ip)
{
	struct x86_mem *mem = &machine->cpu.mem;

	if (x86_user_flushed(&mem->user))
		x86_mem_begin(mem, mem->watcher);
	if (!x86_mem_refill(mem, ip, 1, X86_MAY_EXECUTE))
		return false;
	mem->code_pfn = x86_tlb_entry(mem, ip)->pfn;
	return true;
}

bool itrace_machine_holds(struct itrace_machine *machine, const struct itrace_block *block)
{
	bool holds;

	x86_user_open();
	holds = x86_mem_holds(&machine->cpu.mem, block);
	x86_user_close();
	return holds && !x86_user_flushed(&machine->cpu.mem.user);
}

bool itrace_machine_read(struct itrace_machine *machine, void *to, u64 addr, size_t size)
{
	const struct x86_user *user = &machine->cpu.mem.user;
	size_t done = 0;

	if (!x86_mem_refill(&machine->cpu.mem, addr, size, X86_MAY_EXECUTE))
		return false;
	x86_user_open();
	while (done < size && x86_user_load(user, addr + done, sizeof(u64), to + done))
		done += sizeof(u64);
	x86_user_close();
	/* The bytes may be those of a new page, which must not be executed. */
	return done == size && !x86_user_flushed(user);
}

void itrace_machine_translate(const u8 *code, unsigned int size, u64 ip, unsigned int variant,
			      struct itrace_draft *draft)
{
	unsigned int options = variant / ITRACE_VARIANT_ARCH |
			       (variant & ITRACE_VARIANT_RESULTS ? X86_TRANSLATE_RESULTS : 0);

	x86_translate(code, x86_find_tag_nop(code, size), ip, options, draft);
}

unsigned int itrace_machine_execute(struct itrace_machine *machine, struct itrace_block *block,
				    struct itrace_journal *journal)
{
	struct x86_cpu *cpu = &machine->cpu;
	unsigned int tries = 0;

	cpu->mem.walks = 0;
	/* A step would read the values back, while the other thread goes on changing them. */
	do {
		cpu->outrun = false;
		x86_execute(cpu, block, journal);
	} while (unlikely(cpu->outrun) && !journal->tally && !x86_user_flushed(&cpu->mem.user) &&
		 ++tries < ATOMIC_TRIES);
	return itrace_tallied(journal->tally, ITRACE_TALLY_INSN) + ITRACE_ATOMIC_COST * tries +
	       ITRACE_WALK_COST * cpu->mem.walks;
}

/* A rep instruction. It is armed and finished as a step is, so the processor can take over. */
bool itrace_machine_stand_in(struct itrace_machine *machine, struct itrace_step *step,
			     struct pt_regs *regs, bool values, int *budget)
{
	struct itrace_arch_state *state = &step->arch;
	struct x86_cpu *cpu = &machine->cpu;

	*budget -= ITRACE_STAND_IN_COST;
	if (*budget <= 0 || !itrace_machine_enter(machine, regs->ip) ||
	    x86_fetch(regs->ip, regs, &step->executed, &state->insn) ||
	    !x86_rep_supported(&state->insn) ||
	    !x86_mem_refill(&cpu->mem, regs->ip, state->insn.size, X86_MAY_EXECUTE) ||
	    x86_user_flushed(&cpu->mem.user))
		return false;

	itrace_arch_registers(step, regs, &state->before);
	state->decoded = true;
	x86_rep_open(state, regs);
	*budget -= x86_rep_advance(cpu, &state->insn, *budget);
	if (!cpu->regs.gpr[X86_RCX])
		cpu->regs.ip += state->insn.size;
	x86_regs_store(regs, &cpu->regs);
	x86_rep_update(state, regs);
	if (regs->cx)
		return false;
	x86_step_complete(step, regs, values);
	return true;
}
