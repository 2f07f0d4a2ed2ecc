// SPDX-License-Identifier: GPL-2.0
/* Takes a value on the journey that the arguments name, and passes it to arrive(). */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define SIZE_MAX_COPIED	65536

struct parcel {
	int weight;
	long contents[3];
};

struct parcel parcel;
static long from[SIZE_MAX_COPIED / sizeof(long)], to[SIZE_MAX_COPIED / sizeof(long)];

static APART void arrive(long value)
{
	asm volatile("" :: "r"(value));
}

static APART long make(void)
{
	return 0x1122334455;	/* made */
}

static APART void copy(long size)
{
	from[size / 16] = make();
	memcpy(to, from, size);	/* copies */
	arrive(to[size / 16]);
}

static APART void fill(long size)
{
	memset(to, make(), size);
	arrive(to[size / 16]);
}

static void clobber(int number)
{
	asm volatile("mov $-1, %%r9; pcmpeqb %%xmm5, %%xmm5" ::: "r9", "xmm5");
}

static void interfere(int number, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_R9] = 99;	/* interferes */
}

/* It is in r9 and xmm5 while the handler runs. */
static APART void interrupt(long way)
{
	struct sigaction action = { .sa_handler = clobber };
	long value = make(), number = SYS_kill, pid = getpid(), other;

	if (way == 2)
		action = (struct sigaction){ .sa_sigaction = interfere, .sa_flags = SA_SIGINFO };
	sigaction(SIGUSR1, &action, NULL);
	asm volatile("mov %0, %%r9; movq %0, %%xmm5; syscall; mov %%r9, %0; movq %%xmm5, %2"
		     : "+b"(value), "+a"(number), "=d"(other) : "D"(pid), "S"(SIGUSR1)
		     : "rcx", "r9", "r11", "xmm5", "memory");
	arrive(way == 1 ? other : value);
}

static APART void busy(void)
{
	asm volatile("xor %%ebx, %%ebx" ::: "rbx", "rbp", "r12", "r13", "r14", "r15");
}

static APART void wait_for(long calls)
{
	long value = make();

	while (calls--)
		busy();
	arrive(value);
}

static APART void walk(long steps)
{
	char *volatile at = calloc(1, steps + 1);	/* allocates */

	for (long i = 0; i < steps; i++)
		at += 1;
	arrive((long)at);
}

static APART void count(long steps)
{
	arrive(make() + steps);	/* adds */
}

static APART void remap(long size)
{
	long *old = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *new;

	old[5] = make();
	new = mremap(old, 4096, 8192, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)0x70000000);	/* maps */
	arrive(new[size]);
}

static APART void input(long size)
{
	if (read(STDIN_FILENO, from, size) == size)
		arrive(from[0]);
}

static APART void pack(long weight)
{
	struct parcel *sent = &parcel;

	sent->contents[1] = make();
	sent->weight = 7;	/* weighs */
	arrive(weight);
	asm volatile("" :: "r"(sent) : "memory");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long number);
	} journeys[] = {
		{ "copy", copy }, { "fill", fill }, { "interrupt", interrupt }, { "wait", wait_for },
		{ "walk", walk }, { "count", count }, { "remap", remap }, { "input", input },
		{ "pack", pack },
	};

	for (size_t i = 0; i < sizeof(journeys) / sizeof(*journeys); i++) {
		if (!strcmp(argv[1], journeys[i].name))
			journeys[i].run(atol(argv[2]));
	}
	return 0;
}
