/* SPDX-License-Identifier: GPL-2.0 */
/* Checks that a trace explains every change of address, and sums up its system calls. */
#ifndef KERNEL_FLOW_H
#define KERNEL_FLOW_H

#include "trace.h"

#define PASSED(reason)	(1u << ITRACE_PASSED_##reason)
#define LOST(reason)	(1u << ITRACE_LOST_##reason)
/* The call was followed only part of the way. */
#define CUT_SHORT	(PASSED(UNSAFE) | PASSED(TOO_LONG))

struct call {
	int64_t nr, result;
	bool returned;
	uint64_t instructions;		/* in the kernel */
	unsigned int passed, lost;	/* a bit for each reason */
	unsigned int cpus;		/* a bit for each that ran some of the instructions */
	bool slept, preempted;
};

struct flow {
	struct call *calls;
	size_t call_count;
	struct call all;		/* the sum of the calls, and gaps outside them */
	/* Branches in the kernel whose target was checked against their bytes or their load. */
	uint64_t direct, loaded;
};

/* For 64-bit programs in step mode. Exits at the first thing that is not explained. */
struct flow flow_check(const char *pattern);
/* The same, for a trace that must have no gaps. */
struct flow flow_check_whole(const char *pattern);

/*
 * Evaluates @following, a flow, again if a call was too long, three times in all. By chance one
 * can be: the page allocator's batches take half of the steps allowed with interrupts off.
 */
#define try_for_whole_calls(following) ({				\
	struct flow flow_;						\
	int tries_ = 3;							\
									\
	do {								\
		flow_ = (following);					\
	} while (--tries_ && flow_.all.passed & PASSED(TOO_LONG));	\
	flow_;								\
})

/* The first call of that number, and the sum of all of them. There must be one. */
struct call flow_call(const struct flow *flow, int64_t nr);
struct call flow_calls(const struct flow *flow, int64_t nr);

static inline bool in_kernel(const struct itrace_event *event)
{
	return event->insn.code->flags & ITRACE_BLOCK_KERNEL;
}

/* NULL at the end. */
const struct itrace_event *next_kernel_insn(struct itrace_reader *reader);

#define for_each_kernel_insn(event, reader) \
	for (const struct itrace_event *event; (event = next_kernel_insn(reader));)

#endif
