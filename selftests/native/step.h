/* SPDX-License-Identifier: GPL-2.0 */
/* Has the processor step an instruction that has no copy, and records it. */
#ifndef STEP_H
#define STEP_H

#include "block/registers.h"
#include "tracee.h"

/* The tracee gets @signal first. Returns the signal that it has stopped for, or 0. */
int step(struct itrace_area *area, int signal);

/* Notes that the instruction at which the tracee is has been begun. */
void step_begun(const struct x86_unfinished *unfinished);
/* The tracee's, or with @as_begun those that an unfinished instruction began with. */
void step_registers(struct itrace_registers *registers, bool as_begun);
/* Whether the tracee is in the middle of an instruction or of a system call. */
bool step_is_due(void);

#endif
