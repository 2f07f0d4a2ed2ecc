/* SPDX-License-Identifier: GPL-2.0 */
/* A ptrace single-stepper: a witness of what ran that owes nothing to the module. */
#ifndef SELFTEST_STEPPER_H
#define SELFTEST_STEPPER_H

#include <itrace/format.h>
#include <stdint.h>

#include "process.h"

struct steps {
	struct process *process;	/* it has ended */
	uint64_t *ips;
	/* Before each, as a trace lists them. On x86-64 only. */
	uint64_t (*registers)[ITRACE_X86_REGISTERS];
	size_t count;
};

/*
 * Steps the first thread of @argv, started as by process_spawn(), from its exec
 * to its exit, or kills it after @limit instructions if that is not 0. A rep
 * instruction counts once, where it ends. The program must take no SIGTRAP, and
 * its handlers must not nest or change the registers of a rep that they interrupt.
 */
struct steps stepper_run(char *const argv[], size_t limit);

#endif
