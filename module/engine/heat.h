/* SPDX-License-Identifier: GPL-2.0 */
/* Decides during a batch what is hot, and compiles it. Interrupts and page faults are off. */
#ifndef ITRACE_HEAT_H
#define ITRACE_HEAT_H

#include "engine/divert.h"
#include "machine.h"

/* For one batch. */
struct itrace_heat {
	struct itrace_task *thread;
	struct itrace_region *region;	/* NULL if nothing is to be compiled */
	struct itrace_machine *machine;
	const struct itrace_ranges *ranges;
	const struct itrace_spots *spots;
	int *budget;
	u64 section;			/* the thread's rseq_cs, before the chain */
	bool stuck;			/* at an instruction that the interpreter lacks */
	bool wants_worker;		/* for @wanted */
	u64 wanted;
};

#ifdef ITRACE_ARCH_COMPILES

/* Returns whether the thread had better go to a copy of @ip than on with the batch. */
bool itrace_heat_before_chain(struct itrace_heat *heat, u64 ip, unsigned int done);
/* How many instructions the next chain should have at most. */
unsigned int itrace_heat_chain_limit(const struct itrace_heat *heat);
/* @journal is NULL if no chain could start at @block, which is empty. */
void itrace_heat_after_chain(struct itrace_heat *heat, struct itrace_block *block,
			     const struct itrace_journal *journal);
/* Asks the thread's worker for what it lacks. */
void itrace_heat_after_batch(struct itrace_heat *heat, struct itrace_output *out,
			     struct pt_regs *regs, unsigned int done);
/* The processor has completed a step. */
void itrace_heat_stepped(struct itrace_task *thread);

#else

static inline bool itrace_heat_before_chain(struct itrace_heat *heat, u64 ip, unsigned int done)
{
	return false;
}

static inline unsigned int itrace_heat_chain_limit(const struct itrace_heat *heat)
{
	return ITRACE_CHAIN_INSNS;
}

static inline void itrace_heat_after_chain(struct itrace_heat *heat, struct itrace_block *block,
					   const struct itrace_journal *journal) { }
static inline void itrace_heat_after_batch(struct itrace_heat *heat, struct itrace_output *out,
					   struct pt_regs *regs, unsigned int done) { }
static inline void itrace_heat_stepped(struct itrace_task *thread) { }

#endif

#endif /* ITRACE_HEAT_H */
