/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Small programs that each do one thing that tracers get wrong. A hazard
 * checks itself, and prints two kinds of line for whoever traces it:
 * "saw ..." must be the same traced and untraced, and "claim ..." says what
 * the trace must hold.
 */
#ifndef HAZARD_H
#define HAZARD_H

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "../check.h"
#include "claim.h"

#define PAGE	4096UL
#define ARENA	0x10000000UL	/* fixed, so that two runs see the same addresses */
#define TF	0x100UL
#define RW	(PROT_READ | PROT_WRITE)
#define RX	(PROT_READ | PROT_EXEC)
#define RWX	(RW | PROT_EXEC)

struct hazard {
	const char *name;
	void (*run)(void);
};

#define HAZARD(name)								\
	static void hazard_##name(void);					\
	static const struct hazard entry_##name					\
	__attribute__((used, section("hazards"))) = { #name, hazard_##name };	\
	static void hazard_##name(void)

typedef unsigned long snippet_fn(unsigned long rdi, unsigned long rsi, unsigned long rdx);

/* A function in assembly, with labels on and after the instruction of interest. */
#define SNIPPET(name, before, insn, after)					\
	asm(".pushsection .text; .type " #name ", @function\n"			\
	    #name ": " before "\n" #name "_at: " insn "\n"			\
	    #name "_next: " after "\nret\n"					\
	    ".size " #name ", . - " #name "; .popsection");			\
	extern snippet_fn name;							\
	extern char name##_at[], name##_next[]

#define AT(name)	((unsigned long)name##_at)
#define NEXT(name)	((unsigned long)name##_next)

/* The instruction of interest and the one after it each completed @count times. */
#define claim_snippet(name, count) \
	(claim_runs(AT(name), count), claim_runs(NEXT(name), count))

#define saw(format, ...) printf("saw " format "\n", ##__VA_ARGS__)

void claim(enum claim_kind kind, unsigned long ip, unsigned long what, unsigned long amount);

static inline void claim_runs(unsigned long ip, unsigned long count)
{
	claim(CLAIM_RUNS, ip, 0, count);
}

typedef void handler_fn(int signal, siginfo_t *info, void *context);

static inline greg_t *registers(void *context)
{
	return ((ucontext_t *)context)->uc_mcontext.gregs;
}

void on_signal(int signal, handler_fn *handler);
/* SIGALRM after @first microseconds, then every @interval; zeros stop it. */
void set_timer(long first, long interval);
/* Fresh memory at ARENA. */
unsigned char *map_arena(unsigned int pages, int protection);
void protect(unsigned long address, int protection);
void expect_success(pid_t child);

#endif
