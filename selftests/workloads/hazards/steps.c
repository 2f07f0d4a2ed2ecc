// SPDX-License-Identifier: GPL-2.0
/* Places where a step goes missing or counts twice. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <time.h>

#include "hazard.h"

/* System call 500 does not exist, and neither does its result, -ENOSYS. */
SNIPPET(syscall_twice, "mov $500, %eax", "syscall", "syscall");
SNIPPET(syscall_then_jump, "mov $39, %eax", "syscall", "jmp 1f; ud2; 1:");
SNIPPET(syscall_then_return, "mov $39, %eax", "syscall", "");
SNIPPET(int80, "mov $20, %eax", "int $0x80", "inc %rdx");
SNIPPET(mov_ss, "mov %ss, %eax", "mov %eax, %ss", "inc %rdx");
SNIPPET(mov_ss_then_jump, "mov %ss, %eax", "mov %eax, %ss", "jmp 1f; ud2; 1:");
SNIPPET(cpuid, "push %rbx; xor %eax, %eax", "cpuid", "pop %rbx");
SNIPPET(rdtsc, "", "rdtsc", "inc %rdx");
SNIPPET(jump_to_next, "", "jmp jump_to_next_next", "nop");

#define RUNS_ONCE_EACH(name)			\
	HAZARD(name)				\
	{					\
		for (int i = 0; i < 3; i++)	\
			name(0, 0, 0);		\
		claim_snippet(name, 3);		\
	}

RUNS_ONCE_EACH(syscall_twice)
RUNS_ONCE_EACH(syscall_then_jump)
RUNS_ONCE_EACH(syscall_then_return)
RUNS_ONCE_EACH(int80)
RUNS_ONCE_EACH(mov_ss)
RUNS_ONCE_EACH(mov_ss_then_jump)
RUNS_ONCE_EACH(cpuid)
RUNS_ONCE_EACH(rdtsc)
RUNS_ONCE_EACH(jump_to_next)

/* With UMIP the kernel emulates this. */
SNIPPET(umip, "", "smsw %eax", "inc %rdx");

HAZARD(umip)
{
	saw("%#lx", umip(0, 0, 0) & 1);
	claim_snippet(umip, 1);
}

/* time(), which the kernel emulates together with its return. */
SNIPPET(vsyscall, "mov $0xffffffffff600400, %rax", "call *%rax", "inc %rdx");

HAZARD(vsyscall)
{
	time_t before = time(NULL);

	check((time_t)vsyscall(0, 0, 0) >= before);
	claim_snippet(vsyscall, 1);
	claim(CLAIM_JUMPS, NEXT(vsyscall), 0, 0);
}

/* In 32-bit code 0x40 is "inc %eax"; in 64-bit code it is an idle prefix. */
SNIPPET(far_call, "push %rbx; mov %rsp, %rbx; mov %rdi, %rsp; xor %eax, %eax; lcall *1f;"
	"mov %rbx, %rsp; pop %rbx; ret; 1: .long far_call_at; .word 0x23;",
	".byte 0x40", ".byte 0x90, 0xcb");

HAZARD(far_call_to_32_bits)
{
	map_arena(1, RW);
	check_equal(far_call(ARENA + PAGE, 0, 0), 1);
	claim_snippet(far_call, 1);
	claim(CLAIM_CODE, AT(far_call), 0x40, 1);
}

SNIPPET(redirected, "mov $62, %eax; syscall", "ud2", "mov $7, %eax");

static void redirect(int signal, siginfo_t *info, void *context)
{
	registers(context)[REG_RIP] = NEXT(redirected);
}

HAZARD(sigreturn_elsewhere)
{
	on_signal(SIGUSR1, redirect);
	check_equal(redirected(getpid(), SIGUSR1, 0), 7);
	claim_runs(AT(redirected), 0);
	claim_runs(NEXT(redirected), 1);
}

SNIPPET(first_handler, "", "nop", "");
SNIPPET(second_handler, "", "nop", "");

/* Both frames are built before either handler runs an instruction. */
HAZARD(stacked_handlers)
{
	sigset_t all, old;

	signal(SIGUSR1, (sighandler_t)AT(first_handler));
	signal(SIGUSR2, (sighandler_t)AT(second_handler));
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	raise(SIGUSR1);
	raise(SIGUSR2);
	sigprocmask(SIG_SETMASK, &old, NULL);
	claim_snippet(first_handler, 1);
	claim_snippet(second_handler, 1);
}

SNIPPET(blocking_read, "xor %eax, %eax; xor %ecx, %ecx", "syscall", "nop");

static int restart_pipe[2];

static void release_reader(int signal, siginfo_t *info, void *context)
{
	greg_t *reg = registers(context);

	/* rcx tells a call that was wound back from one that has not begun. */
	if (reg[REG_RIP] == (greg_t)AT(blocking_read) && reg[REG_RCX])
		check_equal(write(restart_pipe[1], "x", 1), 1);
	else
		set_timer(20000, 0);
}

HAZARD(restarted_syscall)
{
	char byte;

	check(!pipe(restart_pipe));
	on_signal(SIGALRM, release_reader);
	set_timer(20000, 0);
	check_equal(blocking_read(restart_pipe[0], (unsigned long)&byte, 1), 1);
	claim_runs(AT(blocking_read), 2);
	claim_runs(NEXT(blocking_read), 1);
}

SNIPPET(filtered, "mov $110, %eax", "syscall", "nop");

static void answer_filtered(int signal, siginfo_t *info, void *context)
{
	check_equal((registers(context)[REG_EFL] | registers(context)[REG_R11]) & TF, 0);
	registers(context)[REG_RAX] = 42;
}

/* A call that seccomp turns away never reaches the sys_enter tracepoint. */
static void filter_getppid(unsigned int action, long result)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { 4, filter };

	check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	check(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	check_equal(filtered(0, 0, 0), result);
	claim_snippet(filtered, 1);
}

HAZARD(seccomp_errno)
{
	filter_getppid(SECCOMP_RET_ERRNO | EPERM, -EPERM);
}

HAZARD(seccomp_trap)
{
	on_signal(SIGSYS, answer_filtered);
	filter_getppid(SECCOMP_RET_TRAP, 42);
}

/* The child exits with the trap flag, as it sees it in r11 and in the flags. */
#define CHILD_EXITS "test %eax, %eax; jnz 1f; pushfq; pop %rdi; or %r11, %rdi; shr $8, %edi;" \
		    "and $1, %edi; mov $60, %eax; syscall; 1:"

SNIPPET(raw_fork, "mov $57, %eax", "syscall", CHILD_EXITS);
SNIPPET(raw_vfork, "mov $58, %eax", "syscall", CHILD_EXITS);

HAZARD(fork)
{
	expect_success(raw_fork(0, 0, 0));
	claim_runs(AT(raw_fork), 1);
	claim_runs(NEXT(raw_fork), 2);
}

HAZARD(vfork)
{
	expect_success(raw_vfork(0, 0, 0));
	claim_runs(AT(raw_vfork), 1);
	claim_runs(NEXT(raw_vfork), 2);
}

/* CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_VFORK | CLONE_THREAD */
SNIPPET(raw_thread, "mov $0x14f00, %edi; mov $56, %eax", "syscall", CHILD_EXITS);

HAZARD(thread)
{
	map_arena(1, RW);
	check((long)raw_thread(0, ARENA + PAGE, 0) > 0);
	claim_runs(AT(raw_thread), 1);
	claim_runs(NEXT(raw_thread), 2);
}

extern char _start[];

static void *exec_self(void *unused)
{
	execle("/proc/self/exe", "hazards", "exec", NULL, (char *[]){ "EXECUTED=1", NULL });
	err(1, "exec");
}

HAZARD(exec)
{
	if (!getenv("EXECUTED"))
		exec_self(NULL);
	claim_runs((unsigned long)_start, 2);
}

HAZARD(exec_from_second_thread)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, exec_self, NULL));
	for (;;)
		pause();
}

SNIPPET(raw_exec, "mov $59, %eax", "syscall", "nop");

HAZARD(failed_exec)
{
	static const char *const arguments[] = { "none", NULL };

	check_equal(raw_exec((unsigned long)"/", (unsigned long)arguments, 0), -EACCES);
	claim_snippet(raw_exec, 1);
}
