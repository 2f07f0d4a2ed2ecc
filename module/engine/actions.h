/* SPDX-License-Identifier: GPL-2.0 */
/* What a trigger does to a thread that gets there. */
#ifndef ITRACE_ACTIONS_H
#define ITRACE_ACTIONS_H

#include "thread/task.h"
#include "trigger/trigger.h"

/* A trigger's actions, with the operands that they need. */
struct itrace_visit {
	unsigned long actions;
	u64 tag, cfa;
	u64 marker[4 + ITRACE_MARKER_ARGS];	/* the numbers of a MARKER record */
};

/* @regs are those before the trigger's instruction. With @may_sleep, pages are brought in. */
void itrace_visit_read(struct itrace_visit *visit, struct itrace_task *thread,
		       struct itrace_trigger *trigger, struct pt_regs *regs, bool may_sleep);

/* The rest run with interrupts off. */
void itrace_visit_act(const struct itrace_visit *visit, struct itrace_task *thread,
		      struct itrace_output *out, const struct itrace_trigger *trigger,
		      struct pt_regs *regs);

/* Runs the triggers at @ip that are known by address, with the registers in thread->before. */
void itrace_visit_spots(struct itrace_task *thread, struct itrace_output *out, u64 ip);

/* Does all that follows from an instruction that was stepped: its triggers, record and stack. */
void itrace_account_step(struct itrace_task *thread, struct itrace_output *out,
			 struct itrace_mappings *mappings, const struct itrace_executed *insn);

#endif /* ITRACE_ACTIONS_H */
