/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an architecture provides for the fast engine. Its arch_machine.h defines
 * struct itrace_machine, of which each CPU has one that starts as all zeros.
 *
 * Interrupts and page faults are off, and @regs are the current task's user registers.
 */
#ifndef ITRACE_MACHINE_H
#define ITRACE_MACHINE_H

#include "arch.h"
#include "arch_machine.h"
#include "block/journal.h"

struct itrace_window;

/*
 * Takes over the thread's registers until itrace_machine_end(). Returns the
 * variant of block that suits the thread, or a negative number if none does.
 * Stores to the variables of @watcher, unless it is NULL, are the processor's.
 */
int itrace_machine_begin(struct itrace_machine *machine, struct itrace_step *step,
			 struct pt_regs *regs, const struct itrace_window *watcher);
void itrace_machine_end(struct itrace_machine *machine, struct pt_regs *regs);

/* As they are between two chains. */
#ifdef ITRACE_ARCH_LISTS_REGISTERS
void itrace_machine_registers(struct itrace_machine *machine, struct itrace_registers *to);
#else
static inline void itrace_machine_registers(struct itrace_machine *machine,
					    struct itrace_registers *to)
{
	to->known = false;
}
#endif

/* Makes the page of @ip the running block's, if the program may execute it. */
bool itrace_machine_enter(struct itrace_machine *machine, u64 ip);
/* Whether memory still holds the grains of @block, and all of it may be executed. */
bool itrace_machine_holds(struct itrace_machine *machine, const struct itrace_block *block);
/* Copies whole grains of code, if all may be executed. */
bool itrace_machine_read(struct itrace_machine *machine, void *to, u64 addr, size_t size);

/*
 * Fills in all of @draft but its grains. Stops after a branch, or before an
 * instruction that is unsupported or cut off, which may be the first. An atomic
 * one makes a block of its own.
 */
void itrace_machine_translate(const u8 *code, unsigned int size, u64 ip, unsigned int variant,
			      struct itrace_draft *draft);

/*
 * Runs @block, which has been entered, and those that itrace_journal_follow()
 * leads to. An instruction that would fault, or that cannot be reproduced
 * exactly, changes nothing. Returns the time taken, as a number of instructions.
 */
unsigned int itrace_machine_execute(struct itrace_machine *machine, struct itrace_block *block,
				    struct itrace_journal *journal);

/*
 * Right after an end: stands in for the processor at an instruction that
 * no block can hold, such as one that repeats. Takes the time from @budget, and
 * returns whether the instruction completed, with the outcome in @step.
 */
bool itrace_machine_stand_in(struct itrace_machine *machine, struct itrace_step *step,
			     struct pt_regs *regs, bool values, int *budget);

#endif /* ITRACE_MACHINE_H */
