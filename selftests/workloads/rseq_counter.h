/* SPDX-License-Identifier: GPL-2.0 */
/* A per-CPU counter with no lock, right only if preemption aborts the section. */
#ifndef RSEQ_COUNTER_H
#define RSEQ_COUNTER_H

#include <sys/rseq.h>

static inline struct rseq *rseq_area(void)
{
	return (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

/* The nops widen the window between the load and the store. */
static inline void rseq_increment(unsigned long *per_cpu)
{
	struct rseq *area = rseq_area();

	asm volatile(".pushsection .data; .balign 32\n"
		     "3: .long 0, 0; .quad 1f, 2f - 1f, 4f; .popsection\n"
		     "jmp 4f; .long %c[signature]\n"
		     "4: lea 3b(%%rip), %%rax; mov %%rax, %[section]\n"
		     "1: mov %[cpu], %%ecx; mov (%[base], %%rcx, 8), %%rax\n"
		     ".rept 8; nop; .endr; jmp 5f; 5: inc %%rax\n"
		     "mov %%rax, (%[base], %%rcx, 8)\n"
		     "2:"
		     : [section] "=m" (area->rseq_cs)
		     : [cpu] "m" (area->cpu_id), [base] "r" (per_cpu), [signature] "i" (RSEQ_SIG)
		     : "rax", "rcx", "cc", "memory");
}

#endif
