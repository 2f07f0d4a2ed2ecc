// SPDX-License-Identifier: GPL-2.0
/* What a hot loop can learn of its own state must show no sign of a copy. */
#include <stdint.h>

#include "hazard.h"

#define SIGNALS		100
#define CARRY		1
#define MARK		0x0101010101010101UL	/* times its number, in each of r8 to r15 */

/* What holds before each instruction of the loop. */
extern const struct point {
	unsigned long ip, added, pushed;
} points[], points_end[];

extern const char looping[], looping_end[];
unsigned long counter, shadow;
static unsigned long signals, landed;

/* rbx counts the rounds, and rbp is the stack pointer outside them. Returns rsi. */
unsigned long run_rounds(unsigned long rounds);
asm(".macro point adds, pushes, insn:vararg\n"
    "	.pushsection .data; .quad 9f, added, pushed; .popsection\n"
    "9:	\\insn\n"
    "	added = added + \\adds; pushed = pushed + \\pushes\n"
    ".endm\n"
    "added = 0; pushed = 0\n"
    ".pushsection .data; .balign 8; points: .popsection\n"
    ".pushsection .text; run_rounds:\n"
    ".irp r, rbx, rbp, r12, r13, r14, r15; push %\\r; .endr\n"
    ".irp n, 8, 9, 10, 11, 12, 13, 14, 15; movabs $0x0101010101010101 * \\n, %r\\n; .endr\n"
    "xor %ebx, %ebx; xor %esi, %esi; mov %rbx, counter(%rip); mov %rsp, %rbp; mov %r8, %rcx\n"
    "lea 2f(%rip), %rdx; stc\n"
    "looping:\n"
    "point 1, 0, incq counter(%rip)\n"
    "point 0, 8, push %r11\n"
    "point 1, 0, lock incq counter(%rip)\n"
    "point 0, 8, call *%rdx\n"
    "added = 3; pushed = 8\n"
    "point 0, -8, pop %r11\n"
    "point 0, 0, mov %r10, %rax\n"
    "point 0, 0, xchg %rax, shadow(%rip)\n"
    "point 1, 0, lock incq counter(%rip)\n"
    "point 0, 0, cmovnc shadow(%rip), %r15\n"
    "point -4, 0, lea 1(%rbx), %rbx\n"
    "point 0, 0, dec %rdi\n"
    "point 0, 0, jnz looping\n"
    "point 0, 0, jmp looping_end\n"
    "added = 2; pushed = 16\n"
    "2: point 1, 0, incq counter(%rip)\n"
    "point 0, 0, ret\n"
    "looping_end: mov %rsi, %rax\n"
    ".irp r, r15, r14, r13, r12, rbp, rbx; pop %\\r; .endr; ret; .popsection\n"
    ".pushsection .data; points_end: .popsection");

static void check_context(int signal, siginfo_t *info, void *context)
{
	extern const char __executable_start[], etext[];
	const struct point *point = points;
	greg_t *reg = registers(context);
	const char *ip = (const char *)reg[REG_RIP];

	check(ip >= __executable_start && ip < etext);
	if (__atomic_add_fetch(&signals, 1, __ATOMIC_RELAXED) < SIGNALS)
		set_timer(300 + signals * 7, 0);
	if (ip < looping || ip >= looping_end)
		return;
	while (point->ip != (unsigned long)ip)
		check(++point < points_end);
	check_equal(counter, 4 * reg[REG_RBX] + point->added);
	check_equal(reg[REG_RBP] - reg[REG_RSP], point->pushed);
	check_equal(reg[REG_EFL] & (TF | CARRY), CARRY);
	check_equal(reg[REG_RCX], 8 * MARK);
	for (int i = 0; i < 8; i++)
		check_equal(reg[REG_R8 + i], (8 + i) * MARK);
	reg[REG_RSI]++;
	__atomic_add_fetch(&landed, 1, __ATOMIC_RELAXED);
}

HAZARD(hot_loop_under_a_timer)
{
	const unsigned long each = 1000;
	unsigned long rounds = 0, changes = 0;

	on_signal(SIGALRM, check_context);
	set_timer(300, 0);
	for (; __atomic_load_n(&signals, __ATOMIC_RELAXED) < SIGNALS || rounds < 8 * each; rounds += each)
		changes += run_rounds(each);
	check_equal(changes, __atomic_load_n(&landed, __ATOMIC_RELAXED));
	claim_runs((unsigned long)looping, rounds);
}

SNIPPET(x87_loop, "fld1; 1: fchs", "fmull (%rsi)", "dec %rdi; jnz 1b");

static void show_x87_frame(int signal, siginfo_t *info, void *context)
{
	const struct _libc_fpstate *state = ((ucontext_t *)context)->uc_mcontext.fpregs;

	saw("frame: ip %#lx data %#lx opcode %#x", state->rip, state->rdp, state->fop);
}

HAZARD(hot_x87_remembers_the_original)
{
	static const double one = 1;
	uint32_t environment[7];

	on_signal(SIGUSR1, show_x87_frame);
	for (int i = 0; i < 4; i++) {
		x87_loop(5000, (unsigned long)&one, 0);
		asm volatile("fnstenv %0; fldenv %0" : "=m"(environment));
		check_equal(environment[3], AT(x87_loop));
		saw("environment: opcode %#x data %#x", environment[4] >> 16, environment[5]);
		asm volatile("fstp %st");
		x87_loop(5000, (unsigned long)&one, 0);
		raise(SIGUSR1);
		asm volatile("fstp %st");
	}
	claim_snippet(x87_loop, 40000);
}
