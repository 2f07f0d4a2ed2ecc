/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an architecture provides. Unless they say otherwise, functions run with
 * interrupts off, for the current task, and @regs are its user registers.
 */
#ifndef ITRACE_ARCH_H
#define ITRACE_ARCH_H

#include <linux/ptrace.h>

#include "arch_state.h"
#include "block/executed.h"

/* More than one, as some instructions hold back their trap. */
#define ITRACE_STEP_INSNS	3

/* A thread's single step. All zeros is a valid start. */
struct itrace_step {
	bool pending;		/* armed, and not yet finished */
	bool probed;		/* by itrace_step_arm_probed() */
	bool let_go;		/* the thread may have run unarmed since; cleared by the architecture */
	u64 ip;			/* where it was armed */
	struct itrace_arch_state arch;

	/* The outcome, which the caller clears once it is recorded. */
	unsigned int nr_executed;
	struct itrace_executed executed;	/* the first */
	struct itrace_unarmed later[ITRACE_STEP_INSNS - 1];
	bool unseen;		/* others ran after these */
	unsigned long unwritable;	/* it was undone for a write fault here: see mm/fault.h */
	bool starved;		/* a reservation loop keeps failing, and needs a batch's speed */
};

/* What first brought the thread to our notice after its step was armed. */
enum itrace_entry {
	ITRACE_ENTRY_STEP,
	ITRACE_ENTRY_SYSCALL,
	ITRACE_ENTRY_SIGNAL,
	ITRACE_ENTRY_OTHER,	/* an interrupt, or an exception that the kernel dealt with */
};

/* At the module's loading and removal. */
int itrace_arch_init(void);
void itrace_arch_exit(void);

/* The itrace_engine_*() functions below are called between these two, which sleep. */
int itrace_arch_start(void);
void itrace_arch_stop(void);

/*
 * The processor stepped in user mode. With @quiet the kernel has nothing more
 * to do for this exception, unless the step was not ours. Returns whether it was.
 */
bool itrace_engine_stepped(struct pt_regs *regs, bool quiet);
/* It stepped in kernel mode; the context is like an NMI's. Returns whether the step was ours. */
bool itrace_engine_kernel_stepped(struct pt_regs *regs);
/* Disarms the step, before uprobes sees a breakpoint or the kernel moves the thread. */
void itrace_engine_breakpoint(struct pt_regs *regs);
/*
 * Any task has run a breakpoint at @addr in user mode. Returns whether it was
 * ours, in which case the kernel has nothing more to do.
 */
bool itrace_engine_trapped(struct pt_regs *regs, u64 addr);
/* The same for a traced thread. Returns whether @addr is in the copies that it was running. */
bool itrace_engine_left_copy(struct pt_regs *regs, u64 addr);
/* The last thing before user mode, on a CPU that watches returns. */
void itrace_engine_returning(struct pt_regs *regs);

/* Must alternate on each CPU. May be called from the scheduler's switch. */
void itrace_arch_watch_returns(bool watch);
/*
 * @task's next return must be heard of, even if not all are: see arch/generic/user_return.h.
 * Any context. If the task may be in user mode, the caller kicks it.
 */
void itrace_arch_ask_return(struct task_struct *task);

/*
 * Prepares for the instruction at @regs, which is @hidden if that is given.
 * Fails if it cannot be observed.
 */
bool itrace_step_arm(struct itrace_step *step, struct pt_regs *regs, const u8 *hidden, bool values);
/* The same for @code, which a uprobe hides at @regs. Uprobes does the stepping. */
void itrace_step_arm_probed(struct itrace_step *step, struct pt_regs *regs,
			    const u8 code[ITRACE_INSN_MAX], bool values);
/* Whether such a step's copy has yet to run. */
bool itrace_step_out_of_line(struct itrace_step *step);
/* Whether @regs are between two iterations or lanes of an instruction that is being stepped. */
bool itrace_step_repeats(const struct itrace_step *step, const struct pt_regs *regs);
/* Forgets a pending step. */
void itrace_step_cancel(struct itrace_step *step, struct pt_regs *regs);
/* Takes every sign of stepping out of @regs. The step stays pending. */
void itrace_step_disarm(struct itrace_step *step, struct pt_regs *regs);
/*
 * Disarms a pending step and works out what ran. Returns whether the exception
 * was ours alone, and not asked for by the program or a debugger as well.
 */
bool itrace_step_finish(struct itrace_step *step, struct pt_regs *regs, enum itrace_entry entry,
			bool values);

#ifdef ITRACE_ARCH_LISTS_REGISTERS
/*
 * The thread's, while no step is armed. With @step, they are those that it
 * began with if it is between two iterations of an instruction.
 */
void itrace_arch_registers(const struct itrace_step *step, struct pt_regs *regs,
			   struct itrace_registers *to);
#else
static inline void itrace_arch_registers(const struct itrace_step *step, struct pt_regs *regs,
					 struct itrace_registers *to)
{
	to->known = false;
}
#endif

/* Reads up to 8 bytes as a number, if that needs no page fault and disturbs nothing. */
bool itrace_arch_peek_user(u64 addr, unsigned int size, u64 *value);
/* The same for a range within one page, and only if the thread could read it too. */
bool itrace_arch_copy_readable(u64 addr, void *to, size_t size);
/* The bytes below the stack pointer that a signal's frame leaves alone. */
unsigned int itrace_arch_red_zone(struct pt_regs *regs);
/*
 * @step has just completed with accesses that are unknown. Returns the size of the
 * range at @addr that holds all its stores, or 0 if there is no telling.
 */
size_t itrace_arch_saved_area(const struct itrace_step *step, struct pt_regs *regs, u64 *addr);
/* The link register, or 0 where calls leave the return address on the stack. */
u64 itrace_arch_return_address(struct pt_regs *regs);
/* The size of a return address on the stack, or 0 where there is a link register. */
unsigned int itrace_arch_return_slot(struct pt_regs *regs);
/* The register in which Go keeps the current goroutine. */
u64 itrace_arch_goroutine(struct pt_regs *regs);
/* The register that programs may keep a tag in, if there is one. */
bool itrace_arch_has_register_tag(void);
u64 itrace_arch_register_tag(void);

/* Whether uprobes runs the instruction that begins @code just as the processor would. */
bool itrace_arch_suits_uprobe(const u8 *code, unsigned int size);
/* Whether the code of @mm is of the instruction set that breakpoints are. */
bool itrace_arch_takes_breakpoints(struct mm_struct *mm);
/* Whether user memory may still hold an instruction that raises a breakpoint's trap at @addr. */
bool itrace_arch_traps_at(u64 addr);
/* After a breakpoint's worth of a program's code was written at the kernel address @code. */
void itrace_arch_flush_code(void *code);
/* Whether the current task's system call @nr makes a thread or a process. */
bool itrace_arch_syscall_forks(long nr);

struct itrace_kernel_outcome {
	enum itrace_passed_reason passed;	/* what ran unseen first, or 0 */
	bool completed;				/* step->executed did */
};

enum itrace_look {
	ITRACE_LOOK_NOT,
	ITRACE_LOOK_AHEAD,	/* it may raise no trap of its own; the caller moves @regs back */
	ITRACE_LOOK_DONE,	/* we have stood in for the processor */
};

bool itrace_arch_steps_kernel(void);
/* Starts stepping the caller. */
void itrace_arch_kernel_step_on(void);

/* For the step exception, whose @regs these take. Arming fails if stepping must stop. */
bool itrace_arch_kernel_arm(struct itrace_step *step, struct pt_regs *regs, bool values);
/* May move @regs past the armed instruction. The caller then finishes it, and arms the next. */
enum itrace_look itrace_arch_kernel_look_past(struct itrace_step *step, struct pt_regs *regs);
struct itrace_kernel_outcome itrace_arch_kernel_finish(struct itrace_step *step,
						       struct pt_regs *regs, bool values);
void itrace_arch_kernel_step_off(struct itrace_step *step, struct pt_regs *regs);

#endif /* ITRACE_ARCH_H */
