// SPDX-License-Identifier: GPL-2.0
/* Tracing makes time pass; programs must still get on. */
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <time.h>

#include "../rseq_counter.h"
#include "hazard.h"

SNIPPET(tick, "", "inc %rdx", "");
SNIPPET(count_down, "", "dec %rdi", "jnz count_down_at");
SNIPPET(forever, "", "jmp forever_at", "");

static long long nanoseconds(const struct timespec *time)
{
	return time->tv_sec * 1000000000LL + time->tv_nsec;
}

HAZARD(vdso_clock)
{
	struct timespec before, during, after;

	for (int i = 0; i < 100; i++) {
		check(!syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &before));
		check(!clock_gettime(CLOCK_MONOTONIC, &during));
		check(!syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &after));
		check(nanoseconds(&before) <= nanoseconds(&during));
		check(nanoseconds(&during) <= nanoseconds(&after));
		tick(0, 0, 0);
	}
	claim_snippet(tick, 100);
}

static unsigned long alarms;

static void count_alarm(int signal, siginfo_t *info, void *context)
{
	if (__atomic_add_fetch(&alarms, 1, __ATOMIC_RELAXED) == 300)
		set_timer(0, 0);
}

/* The next signal is due before the handler is done. */
HAZARD(fast_timer)
{
	unsigned long rounds = 0;

	on_signal(SIGALRM, count_alarm);
	set_timer(20, 20);
	for (; __atomic_load_n(&alarms, __ATOMIC_RELAXED) < 300; rounds++)
		count_down(100, 0, 0);
	signal(SIGALRM, SIG_IGN);
	claim_snippet(count_down, rounds * 100);
	claim_runs((unsigned long)count_alarm, alarms);
}

static sigjmp_buf way_out;

static void leave_loop(int signal, siginfo_t *info, void *context)
{
	if (registers(context)[REG_RIP] == (greg_t)AT(forever))
		siglongjmp(way_out, 1);
	set_timer(10000, 0);
}

HAZARD(signal_ends_endless_loop)
{
	on_signal(SIGALRM, leave_loop);
	if (!sigsetjmp(way_out, 1)) {
		set_timer(10000, 0);
		forever(0, 0, 0);
	}
	claim_runs(NEXT(forever), 0);
}

static void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	check(!sched_setaffinity(0, sizeof(set), &set));
}

HAZARD(migration)
{
	for (int i = 0; i < 50; i++) {
		run_on(i % 2);
		check_equal(sched_getcpu(), i % 2);
		count_down(10, 0, 0);
	}
	claim_snippet(count_down, 500);
}

/* Only an abort leaves this section. */
SNIPPET(endless_section,
	".pushsection .data; .balign 32; 3: .long 0, 0;"
	".quad endless_section_at, 2f - endless_section_at, endless_section_next; .popsection;"
	"movq $3b, (%rdi)",
	"cmpq $0, (%rdi); jne endless_section_at; 2: xor %eax, %eax; ret; .long 0x53053053",
	"mov $1, %eax");

static void abort_sections(void)
{
	/* The kernel also forgets the section if it preempts just before it. */
	for (int aborts = 0; aborts < 5;)
		aborts += endless_section((unsigned long)&rseq_area()->rseq_cs, 0, 0);
	claim_runs(NEXT(endless_section), 5);
	claim(CLAIM_JUMPS, NEXT(endless_section), 0, 0);
}

static void rearm(int signal, siginfo_t *info, void *context)
{
	set_timer(5000, 0);
}

HAZARD(rseq_aborted_by_signal)
{
	on_signal(SIGALRM, rearm);
	set_timer(5000, 0);
	abort_sections();
	signal(SIGALRM, SIG_IGN);
}

HAZARD(rseq_aborted_by_preemption)
{
	pid_t rival;

	run_on(0);
	rival = fork();
	while (!rival)
		usleep(2000);
	abort_sections();
	kill(rival, SIGKILL);
}

static bool finished;

static void *fence_sections(void *unused)
{
	run_on(1);
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED)) {
		check(!syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, 0, 0));
		usleep(1000);
	}
	return NULL;
}

/* This switches no thread out. In a copy the section would be forgotten, and not aborted. */
HAZARD(hot_rseq_aborted_by_membarrier)
{
	const int rounds = 20;
	pthread_t thread;

	check(!syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ, 0, 0));
	check(!pthread_create(&thread, NULL, fence_sections, NULL));
	run_on(0);
	for (int i = 0; i < rounds; i++) {
		count_down(3000, 0, 0);
		check_equal(endless_section((unsigned long)&rseq_area()->rseq_cs, 0, 0), 1);
	}
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	check(!pthread_join(thread, NULL));
	claim_runs(NEXT(endless_section), rounds);
	claim(CLAIM_JUMPS, NEXT(endless_section), 0, 0);
}
