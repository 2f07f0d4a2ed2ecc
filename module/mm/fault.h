/* SPDX-License-Identifier: GPL-2.0 */
/* Page faults that a worker takes for a thread, as the exception handler cannot sleep. */
#ifndef ITRACE_FAULT_H
#define ITRACE_FAULT_H

#include <linux/mm_types.h>
#include <linux/signal_types.h>

/* Returns a reference to the readable page at @addr, or NULL. Sleeps. */
struct page *itrace_fault_in(struct mm_struct *mm, unsigned long addr);

/*
 * That of a store which the module makes for the program, as for a store-conditional,
 * which fails whenever it is stepped. The thread waits meanwhile, and the
 * instruction is then stepped again or gets its signal.
 */
struct itrace_write_fault {
	unsigned long addr;	/* 0 if there is none */
	unsigned long ip;
	int signal, code;	/* the worker's verdict, or 0 */
};

/* For the worker. Sleeps. */
void itrace_fault_resolve(struct itrace_write_fault *fault, struct mm_struct *mm);
/* For the thread, once the worker is done. @ip is where it is about to go on. */
void itrace_fault_conclude(struct itrace_write_fault *fault, unsigned long ip);

/* Sends the current thread a fault's signal, which it can neither block nor ignore. */
void itrace_fault_raise(struct kernel_siginfo *info);

#endif /* ITRACE_FAULT_H */
