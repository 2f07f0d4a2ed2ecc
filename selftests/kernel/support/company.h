/* SPDX-License-Identifier: GPL-2.0 */
/* Other users of the kernel's traps and text patching, to be active beside the module. */
#ifndef KERNEL_COMPANY_H
#define KERNEL_COMPANY_H

#include <stdint.h>

struct company {
	void (*start)(void);
	/* Returns how much it saw of its own, to show that it was at work. */
	uint64_t (*stop)(void);
	const char *file;	/* which shows that the kernel has it */
};

/* Breakpoints, return probes and probes that ftrace serves. */
extern const struct company with_kprobes;
/* Sampling with call chains, and a tracepoint that the module uses too. */
extern const struct company with_perf;
/* ftrace on the system calls, the scheduler and the path of the step exception. */
extern const struct company with_function_tracer, with_graph_tracer;
/* ftrace on every function, which makes a call some tens of times longer. */
extern const struct company with_all_functions, with_whole_graph;

#endif
