// SPDX-License-Identifier: GPL-2.0
/*
 * Instructions of many kinds, all in functions named mix_*, and a sum of what they
 * did. "mixture locked|restartable THREADS ROUNDS" has threads contend for a counter.
 */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rseq_counter.h"

#define MIX __attribute__((noipa))

static uint64_t shared, table[16];

static MIX uint64_t mix_integer(uint64_t seed)
{
	for (unsigned int i = 0; i < 3; i++) {
		seed = seed * 6364136223846793005 + (seed >> 7) / (i + 3);
		table[seed >> 60] ^= seed & 1 ? seed << i : ~seed;
	}
	return seed;
}

static MIX uint64_t mix_locked(uint64_t seed)
{
	uint64_t old = __atomic_fetch_add(&shared, seed, __ATOMIC_SEQ_CST) + seed;

	__atomic_compare_exchange_n(&shared, &old, seed ^ 5, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	__atomic_fetch_or(&shared, 0x100, __ATOMIC_SEQ_CST);
	return __atomic_exchange_n(&shared, 7, __ATOMIC_SEQ_CST);
}

static MIX uint64_t mix_floating(uint64_t seed)
{
	volatile double x = seed % 1000;

	return (x * 1.25 + 3) / (x + 0.5) * 1e6;
}

#ifdef __x86_64__
#define VECTOR __attribute__((vector_size(16)))

/* The last instruction's address is part of the result. */
static MIX uint64_t mix_x87(uint64_t seed)
{
	volatile long double x = seed % 977;
	uint64_t result = (x * x + 1.5L) / (x + 2) * 1000;
	uint32_t environment[7];

	asm volatile("fld1; fstp %%st; fnstenv %0; fldenv %0" : "=m"(environment));
	return result + environment[3];
}

static MIX uint64_t mix_sse(uint64_t seed)
{
	volatile int32_t VECTOR source = { seed, seed >> 8, seed >> 16, seed >> 24 };
	const int32_t VECTOR order = { 3, 1, 0, 2 };
	int32_t VECTOR bits = (source + (source >> 3)) ^ __builtin_shuffle(source, order);
	float VECTOR floats = __builtin_convertvector(bits, float VECTOR);

	bits += floats * floats > floats;
	return bits[0] + bits[1] + bits[2] + bits[3];
}

/* VEX opcodes that are jumps, returns, pushes, popf and nop in the first map. */
static MIX uint64_t mix_avx2(uint64_t seed)
{
	uint64_t lanes[4];

	asm volatile("vmovq %1, %%xmm0; vpbroadcastq %%xmm0, %%ymm0; vpshufd $27, %%ymm0, %%ymm1\n"
		     "vpsrlw $3, %%ymm1, %%ymm2; vpslld $5, %%ymm2, %%ymm2; vpsrlq $1, %%ymm2, %%ymm2\n"
		     "vpcmpeqb %%ymm0, %%ymm1, %%ymm3; vpxor %%ymm3, %%ymm2, %%ymm2\n"
		     "vcmpltps %%ymm0, %%ymm1, %%ymm3; vpsubsb %%ymm3, %%ymm2, %%ymm2\n"
		     "vpor %%ymm1, %%ymm2, %%ymm2; vandnps %%ymm2, %%ymm0, %%ymm1\n"
		     "vmovd %%xmm2, %k1; vmovdqu %%ymm1, %0; vzeroupper"
		     : "=m"(lanes), "+r"(seed) : : "xmm0", "xmm1", "xmm2", "xmm3");
	return seed + lanes[0] + lanes[3];
}

/* Each tells where it ran, or that it was stepped, or has a prefix that misleads. */
static MIX uint64_t mix_odd(uint64_t seed)
{
	uint64_t flags, here, after_call, copy[4], *to = copy, *from = table, count = 4;
	uint64_t number = SYS_getuid, r8 = 11;

	asm volatile("lea -128(%%rsp), %%rsp; xor %k0, %k0; pushf; pop %0; call 1f; 1: pop %1\n"
		     "lea 128(%%rsp), %%rsp" : "=&r"(flags), "=r"(here) : : "cc");
	asm volatile("syscall" : "+a"(number), "=c"(after_call) : : "r11", "memory");
	asm volatile("mov %1, %%r8; xchg %%r8, %%rax; pause; cs nopw 0x100(%%rax, %%rax)\n"
		     "nopl 1(%%rax, %%rax); ds mov %%r8, %1" : "+a"(seed), "+r"(r8) : : "r8");
	asm volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
	return seed + 3 * r8 + flags + here + after_call + copy[0] + copy[3];
}

static sigjmp_buf recovery;
static uint64_t fault_address;
static volatile int zero;

static void on_fault(int signal, siginfo_t *info, void *context)
{
	fault_address += (uint64_t)info->si_addr;
	siglongjmp(recovery, 1);
}

static MIX int mix_divide(int by)
{
	return 1000 / by;
}

static MIX __attribute__((naked)) void own_breakpoint(void)
{
	asm("int3; ret");
}

static void on_trap(int signal)
{
	shared++;
}

static uint64_t own_kinds(uint64_t seed)
{
	signal(SIGTRAP, on_trap);
	own_breakpoint();
	sigaction(SIGFPE, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
	if (!sigsetjmp(recovery, 1))
		mix_divide(zero);
	return mix_x87(seed) + mix_sse(seed) + mix_avx2(seed) + mix_odd(seed) + fault_address +
	       shared;
}
#else
static uint64_t own_kinds(uint64_t seed)
{
	return 0;
}
#endif

static unsigned long per_cpu[CPU_SETSIZE];
static void (*increment)(void);

static MIX void race_locked(void)
{
	__atomic_fetch_add(per_cpu, 1, __ATOMIC_RELAXED);
}

static MIX void race_restartable(void)
{
	rseq_increment(per_cpu);
}

static void *racer(void *rounds)
{
	for (long i = 0; i < (long)rounds; i++)
		increment();
	return NULL;
}

static void race(int count, long rounds)
{
	pthread_t threads[count];

	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, racer, (void *)rounds);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		shared += per_cpu[cpu];
	printf("%lu\n", shared);
}

int main(int argc, char **argv)
{
	uint64_t sum = 1;

	if (argc == 4) {
		increment = strcmp(argv[1], "locked") ? race_restartable : race_locked;
		race(atoi(argv[2]), atol(argv[3]));
		return 0;
	}
	for (int round = 0; round < 2; round++) {
		sum += mix_integer(sum);
		sum += mix_locked(sum);
		sum += mix_floating(sum);
		sum += own_kinds(sum);
	}
	printf("%lx\n", sum);
	return 0;
}
