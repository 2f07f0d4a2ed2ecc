// SPDX-License-Identifier: GPL-2.0
/* The tracer's trap flag must not show, and the program's own must work. */
#include <sys/wait.h>

#include "hazard.h"

#define GETPID "mov $39, %eax"

SNIPPET(push64, "", "pushfq", "pop %rax");
SNIPPET(push16, "xor %eax, %eax", "pushfw", "pop %ax");
SNIPPET(push_after_syscall, GETPID, "syscall", "pushfq; pop %rax");
SNIPPET(push_after_mov_ss, "mov %ss, %eax", "mov %eax, %ss", "pushfq; pop %rax");
SNIPPET(push_after_cpuid, "push %rbx; xor %eax, %eax", "cpuid", "pushfq; pop %rax; pop %rbx");
SNIPPET(r11, GETPID, "syscall", "mov %r11, %rax");
SNIPPET(r11_after_mov_ss, GETPID "; mov %ss, %edx; mov %edx, %ss", "syscall", "mov %r11, %rax");
SNIPPET(r11_kept, "mov %rdi, %r11; mov $20, %eax", "int $0x80", "mov %r11, %rax");
SNIPPET(pop64, "push $0x202", "popfq", "pushfq; pop %rax");
SNIPPET(pop16, "pushw $0x202", "popfw", "pushfq; pop %rax");
SNIPPET(iret, "mov %rsp, %rax; mov %ss, %edx; push %rdx; push %rax; push $0x202;"
	"mov %cs, %edx; push %rdx; push $iret_next", "iretq", "pushfq; pop %rax");

#define HIDES_FLAG(name)						\
	HAZARD(name)							\
	{								\
		for (int i = 0; i < 3; i++)				\
			check_equal(name(0, 0, 0) & (TF | 2), 2);	\
		claim_snippet(name, 3);					\
	}

HIDES_FLAG(push64)
HIDES_FLAG(push16)
HIDES_FLAG(push_after_syscall)
HIDES_FLAG(push_after_mov_ss)
HIDES_FLAG(push_after_cpuid)
HIDES_FLAG(r11)
HIDES_FLAG(r11_after_mov_ss)
HIDES_FLAG(pop64)
HIDES_FLAG(pop16)
HIDES_FLAG(iret)

/* Only syscall copies the flags to r11; elsewhere bit 8 is the program's data. */
HAZARD(r11_kept)
{
	check_equal(r11_kept(0x346, 0, 0), 0x346);
	claim_snippet(r11_kept, 1);
}

SNIPPET(kill_self, "mov $62, %eax", "syscall", "pushfq; pop %rax");
SNIPPET(spin_until, "mov $0x346, %r11d", "cmpl $0, (%rdi)", "je spin_until_at; mov %r11, %rax");

static greg_t frame[NGREG];
static unsigned long flags_in_handler;
static int handled;

static void keep_frame(int signal, siginfo_t *info, void *context)
{
	memcpy(frame, registers(context), sizeof(frame));
	flags_in_handler = push64(0, 0, 0);
	handled++;
}

HAZARD(frame_after_syscall)
{
	on_signal(SIGUSR1, keep_frame);
	check_equal(kill_self(getpid(), SIGUSR1, 0) & TF, 0);
	check_equal(frame[REG_RIP], NEXT(kill_self));
	check_equal(TF & (frame[REG_EFL] | frame[REG_R11] | flags_in_handler), 0);
	claim_snippet(kill_self, 1);
	claim_runs((unsigned long)keep_frame, 1);
}

HAZARD(frame_after_interrupt)
{
	on_signal(SIGALRM, keep_frame);
	set_timer(20000, 0);
	check_equal(spin_until((unsigned long)&handled, 0, 0), 0x346);
	check_equal(TF & (frame[REG_EFL] | flags_in_handler), 0);
	claim_runs((unsigned long)keep_frame, 1);
}

static struct {
	int code;
	unsigned long ip, flag;
} traps[32];
static unsigned int trap_count;

static void note_trap(int signal, siginfo_t *info, void *context)
{
	check(trap_count < 32);
	traps[trap_count].code = info->si_code;
	traps[trap_count].ip = registers(context)[REG_RIP];
	traps[trap_count++].flag = registers(context)[REG_EFL] & TF;
}

static void run_trapping(snippet_fn *code, unsigned int least)
{
	on_signal(SIGTRAP, note_trap);
	saw("flag %#lx", code(getpid(), SIGTRAP, 0) & TF);
	check(trap_count >= least);
	for (unsigned int i = 0; i < trap_count; i++)
		saw("SIGTRAP code %d at %#lx flag %#lx", traps[i].code, traps[i].ip, traps[i].flag);
	claim_runs((unsigned long)note_trap, trap_count);
}

#define SET_TF		"pushfq; orl $0x100, (%rsp); popfq;"
#define CLEAR_TF	"pushfq; mov (%rsp), %rax; andl $~0x100, (%rsp); popfq"

SNIPPET(own_flag, SET_TF "nop; jmp 1f; ud2; 1:", "add $1, %rdx", CLEAR_TF);
SNIPPET(own_flag_syscall, SET_TF GETPID, "syscall", "nop; nop;" CLEAR_TF "; mov %r11, %rax");
SNIPPET(own_flag_rep, "lea -16(%rsp), %rdi; mov $3, %ecx;" SET_TF, "rep stosb", CLEAR_TF);
SNIPPET(int3, "xor %eax, %eax", "int3", "nop");
SNIPPET(int_3, "xor %eax, %eax", ".byte 0xcd, 3", "nop");

#define TRAPS(name, least)			\
	HAZARD(name)				\
	{					\
		run_trapping(name, least);	\
		claim_snippet(name, 1);		\
	}

TRAPS(own_flag, 7)
TRAPS(own_flag_syscall, 7)
TRAPS(own_flag_rep, 7)
TRAPS(int3, 1)
TRAPS(int_3, 1)
TRAPS(kill_self, 1)

SNIPPET(flag_from_handler, "mov $62, %eax; mov $10, %esi; syscall", "nop", CLEAR_TF);

static void set_flag_in_frame(int signal, siginfo_t *info, void *context)
{
	registers(context)[REG_EFL] |= TF;
}

HAZARD(own_flag_by_sigreturn)
{
	on_signal(SIGUSR1, set_flag_in_frame);
	run_trapping(flag_from_handler, 5);
	claim_snippet(flag_from_handler, 1);
}

/* A forced SIGTRAP would unblock the signal and reset its action. */
HAZARD(sigtrap_blocked_and_ignored)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTRAP);
	signal(SIGTRAP, SIG_IGN);
	check(!sigprocmask(SIG_BLOCK, &set, NULL));
	push64(0, 0, 0);
	check(!sigpending(&set) && !sigismember(&set, SIGTRAP));
	check(!sigprocmask(SIG_BLOCK, NULL, &set) && sigismember(&set, SIGTRAP));
	check(signal(SIGTRAP, SIG_DFL) == SIG_IGN);
	claim_snippet(push64, 1);
}

HAZARD(own_flag_kills)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(own_flag(0, 0, 0));
	check_equal(waitpid(child, &status, 0), child);
	check_equal(WTERMSIG(status), SIGTRAP);
	claim_runs(AT(own_flag), 0);
}
