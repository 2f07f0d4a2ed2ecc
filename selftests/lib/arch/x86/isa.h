/* SPDX-License-Identifier: GPL-2.0 */
/* What the portable tests and workloads need of an architecture. The others follow this one. */
#ifndef SELFTEST_ISA_H
#define SELFTEST_ISA_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

#define ISA_NAME		"x86"
#define ISA_MACHINE		"x86_64"	/* as uname gives it */
#define ISA_STEPS_KERNEL	true
#define ISA_KERNEL_ADDRESS	0xffffffff81000000
#define ISA_LARGEST_PAGE	4096
/* From the symbol of a function that uses globals to where its direct callers enter */
#define ISA_ENTRY_OFFSET	0

/* The first bytes of a uprobe and of a marker, and all of a tag's */
#define ISA_BREAKPOINT		0xcc
#define ISA_NOP			0x90
#define ISA_TAG_NOP		"\x0f\x1f\x87ITAG"

/* SDT operands. walk.S counts its rounds in the last. */
#define ISA_CONSTANT(number)	"$" #number
#define ISA_FIRST_ARGUMENT	"%rdi"
#define ISA_SAVED_REGISTER	"%r12d"

/* The body of work(): its loop of 4 instructions stores irregular values; it returns the last */
#define ISA_WORK					\
	"mov $1, %eax\n"				\
	"work_round: imul $0x5851f42d, %rax, %rax\n"	\
	"mov %rax, -8(%rsp)\n"				\
	"dec %rdi\n"					\
	"jnz work_round\n"				\
	"ret\n"

/*
 * Gives the registers and flags known values in a run of plain instructions,
 * for one of the three after it to use the first argument as an address.
 */
#define ISA_KNOWN_STATE									\
	"mov $100, %ecx; 1: dec %ecx; jnz 1b\n"						\
	".irp reg, rax, rbx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"	\
	"lea 0x1111(%rcx), %rcx; mov %rcx, %\\reg\n"					\
	".endr\n"									\
	"cmp %rbx, %rax\n"
#define ISA_JUMP		"jmp *%rdi\n"
#define ISA_STORE		"mov %rax, (%rdi)\n"
#define ISA_LOAD		"mov (%rdi), %rax\n"
#define ISA_ILLEGAL		"ud2\n"
#define ISA_TRAP		"int3\n"
#define ISA_HARMLESS		0x50505050	/* push %rax */

#define ISA_TRAP_FLAG		0x100

/* The registers of a signal's context that are the same in every run */
#define isa_registers(context)	((context)->uc_mcontext.gregs)
#define ISA_REGISTERS		NGREG

static inline uint64_t isa_ip(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RIP];
}

/* For the handler of ISA_TRAP */
static inline void isa_pass_trap(ucontext_t *context)
{
}

static inline bool isa_context_steps(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_EFL] & ISA_TRAP_FLAG;
}

/* Whether the program can see that it is being stepped */
static inline bool isa_sees_steps(void)
{
	return __builtin_ia32_readeflags_u64() & ISA_TRAP_FLAG;
}

static inline uint64_t isa_clock(void)
{
	return __builtin_ia32_rdtsc();
}

/* Runs 10 instructions a round. */
static inline __attribute__((always_inline)) void isa_spin(long rounds)
{
	asm volatile("1: .rept 8; add %0, %%rax; .endr; dec %0; jnz 1b" : "+r"(rounds) : : "rax");
}

/* Stores to address 8, at the label "faulting". */
#define isa_crash() asm volatile(".globl faulting; faulting: movl $1, 8")

/* By the disassembler's text */
static inline bool isa_always_branches(const char *text)
{
	return strstr(text, "jmp") || strstr(text, "ret") ||
	       (strstr(text, "call") && !strstr(text, "syscall"));
}

#endif
