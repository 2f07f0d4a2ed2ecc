/* SPDX-License-Identifier: GPL-2.0 */
/* The tracee's MEMORY and REGION records, from the module's table and /proc. */
#ifndef MEMORY_H
#define MEMORY_H

#include "arch/x86/decode/decode.h"

/* Without ITRACE_CHUNK_ACCESSES, the rest record nothing. */
void memory_open(unsigned int chunk_flags);
void memory_exec(void);

void memory_before_call(u64 number, const u64 *gpr);
/* Before its SYSRET, and after. */
void memory_after_call(void);
void memory_after_sysret(void);

/* The tracee is at the start of a handler. */
void memory_frame(void);
/* Before the record of an instruction whose accesses are unknown. */
void memory_saved_area(const struct x86_insn *insn, const struct x86_regs *before);

#endif
