// SPDX-License-Identifier: GPL-2.0
/*
 * The fast engine borrows the vector registers, and must give them back as the
 * program left them.
 */
#include <immintrin.h>
#include <sched.h>

#include "hazard.h"

#define ROUNDS		3000
#define EACH(text)	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" text "\n.endr\n"

struct vectors {
	unsigned long words[16][4];
};

/* SSE instructions in a loop of several batches, with a system call in it now and then. */
SNIPPET(count_in_xmm3, EACH("vmovdqu 32 * \\n(%rdi), %ymm\\n") "1:", "paddq %xmm4, %xmm3",
	"test $511, %esi; jnz 2f; mov $24, %eax; syscall\n"
	"2: dec %esi; jnz 1b\n" EACH("vmovdqu %ymm\\n, 32 * \\n(%rdi)") "vzeroupper");

static void check_counting(unsigned long seed)
{
	struct vectors got, wanted;

	for (int i = 0; i < 64; i++)
		got.words[i / 4][i % 4] = (seed + i) * 0x9e3779b97f4a7c15;
	wanted = got;
	wanted.words[3][0] += ROUNDS * wanted.words[4][0];
	wanted.words[3][1] += ROUNDS * wanted.words[4][1];
	count_in_xmm3((unsigned long)&got, ROUNDS, 0);
	check(!memcmp(&got, &wanted, sizeof(got)));
}

/* Two processes take turns on one CPU, and so in one interpreter. */
HAZARD(vectors_survive)
{
	cpu_set_t one = {};
	pid_t child;

	CPU_SET(0, &one);
	check(!sched_setaffinity(0, sizeof(one), &one));
	child = fork();
	check_counting(child ? 1 : 1000);
	if (!child)
		_exit(0);
	expect_success(child);
	claim_runs(AT(count_in_xmm3), 2 * ROUNDS);
}

/* Adds 1 to the word at rdi, and passes it on to 16, 32, 64 and 128 bytes further, rsi times. */
SNIPPET(pass_on, "1:", "lock incq (%rdi)",
	"mov (%rdi), %rax; mov %rax, 16(%rdi)\n"
	"movdqa 16(%rdi), %xmm1; movdqa %xmm1, 32(%rdi)\n"
	"movdqu 32(%rdi), %xmm2; movdqu %xmm2, 64(%rdi)\n"
	"vmovdqu 64(%rdi), %ymm3; vmovdqu %ymm3, 128(%rdi)\n"
	"dec %esi; jnz 1b; vzeroupper");

/* The workload of vm/machine_check.py too. */
HAZARD(every_width_of_access)
{
	unsigned long *words = (void *)map_arena(1, RW);

	pass_on(ARENA, 100, 0);
	check_equal(words[0], 100);
	check_equal(words[128 / sizeof(*words)], 100);
	claim_snippet(pass_on, 100);
}

/* 1 / 3 under the MXCSR in rdi; stores the MXCSR afterwards at rsi. */
SNIPPET(third, "mov %edi, (%rsi); ldmxcsr (%rsi); mov $1, %eax; cvtsi2sd %eax, %xmm0;"
	"mov $3, %eax; cvtsi2sd %eax, %xmm1", "divsd %xmm1, %xmm0",
	"stmxcsr (%rsi); movq %xmm0, %rax");

HAZARD(rounding_and_flags)
{
	const unsigned int masked = _MM_MASK_MASK;
	unsigned int after;

	check_equal(third(masked | _MM_ROUND_DOWN, (unsigned long)&after, 0), 0x3fd5555555555555);
	check_equal(third(masked | _MM_ROUND_UP, (unsigned long)&after, 0), 0x3fd5555555555556);
	check_equal(after, masked | _MM_ROUND_UP | _MM_EXCEPT_INEXACT);
	claim_snippet(third, 2);
}

static unsigned int exceptions;

static void skip_division(int signal, siginfo_t *info, void *context)
{
	check_equal(registers(context)[REG_RIP], AT(third));
	registers(context)[REG_RIP] = NEXT(third);
	exceptions++;
}

HAZARD(unmasked_exception)
{
	unsigned int after;

	on_signal(SIGFPE, skip_division);
	third(_MM_MASK_MASK & ~_MM_MASK_INEXACT, (unsigned long)&after, 0);
	_mm_setcsr(_MM_MASK_MASK);
	/* QEMU raises none, so only the likeness to an untraced run counts. */
	saw("%u exceptions, MXCSR %#x", exceptions, after);
	claim_runs(AT(third), !exceptions);
}
