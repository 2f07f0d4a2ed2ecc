// SPDX-License-Identifier: GPL-2.0
/* A rep instruction is one instruction, however it goes. */
#include "hazard.h"

#define COUNT "mov %rdx, %rcx;"
#define LEFT "cld; mov %rcx, %rax"

SNIPPET(copy_up, COUNT, "rep movsb", LEFT);
SNIPPET(copy_down, COUNT "std", "rep movsq", LEFT);
SNIPPET(fill, COUNT "mov $0x5a, %eax", "rep stosb", LEFT);
SNIPPET(scan, COUNT "mov $0x5a, %eax", "repne scasb", LEFT);
SNIPPET(compare, COUNT, "repe cmpsb", LEFT);

static unsigned char *numbered_arena(void)
{
	unsigned char *arena = map_arena(2, RW);

	for (int i = 0; i < 256; i++)
		arena[i] = i;
	return arena;
}

static void copy_bytes(unsigned long count)
{
	const unsigned char *arena = numbered_arena();

	check_equal(copy_up(ARENA + PAGE, ARENA + 1, count), 0);
	check(!memcmp(arena + PAGE, arena + 1, count) && !arena[PAGE + count]);
	claim_snippet(copy_up, 1);
	if (count) {
		claim(CLAIM_READS, AT(copy_up), ARENA + 1, count);
		claim(CLAIM_WRITES, AT(copy_up), ARENA + PAGE, count);
	} else {
		claim(CLAIM_SPARES, AT(copy_up), 0, -1UL);
	}
}

HAZARD(rep_zero)
{
	copy_bytes(0);
}

HAZARD(rep_one)
{
	copy_bytes(1);
}

HAZARD(rep_many)
{
	copy_bytes(200);
}

HAZARD(rep_down)
{
	const unsigned char *arena = numbered_arena();

	check_equal(copy_down(ARENA + PAGE + 152, ARENA + 152, 20), 0);
	check(!memcmp(arena + PAGE, arena, 160));
	claim_snippet(copy_down, 1);
	claim(CLAIM_READS, AT(copy_down), ARENA, 160);
	claim(CLAIM_WRITES, AT(copy_down), ARENA + PAGE, 160);
}

/* Copying forwards by one byte spreads the first, unlike memmove(). */
HAZARD(rep_overlapping)
{
	const unsigned char *arena = numbered_arena();

	copy_up(ARENA + 8, ARENA + 7, 100);
	check_equal(arena[107], 7);
	claim_snippet(copy_up, 1);
}

HAZARD(rep_ends_early)
{
	unsigned char *arena = numbered_arena();

	check_equal(scan(ARENA, 0, 200), 200 - 0x5b);
	memcpy(arena + PAGE, arena, 10);
	check_equal(compare(ARENA + PAGE, ARENA, 200), 200 - 11);
	claim_snippet(scan, 1);
	claim_snippet(compare, 1);
	claim(CLAIM_READS, AT(scan), ARENA, 0x5b);
	claim(CLAIM_READS, AT(compare), ARENA + PAGE, 11);
}

static void allow_second_page(int signal, siginfo_t *info, void *context)
{
	saw("%lld left at %p", registers(context)[REG_RCX], info->si_addr);
	/* The handler has a rep of its own, which must not be mixed up with it. */
	copy_up(ARENA, ARENA + 16, 3);
	protect(ARENA + PAGE, RW);
}

HAZARD(rep_interrupted_by_fault)
{
	const unsigned char *arena = numbered_arena();

	protect(ARENA + PAGE, PROT_NONE);
	on_signal(SIGSEGV, allow_second_page);
	check_equal(fill(ARENA + PAGE - 50, 0, 100), 0);
	check_equal(arena[PAGE + 49], 0x5a);
	claim_snippet(fill, 1);
	claim(CLAIM_WRITES, AT(fill), ARENA + PAGE - 50, 100);
}

/* QEMU takes an interrupt within a rep only when the count is a multiple of 65,536. */
#define LONG_FILL (20 * PAGE)

static unsigned int interruptions;

static void count_interruption(int signal, siginfo_t *info, void *context)
{
	const greg_t *reg = registers(context);

	if (reg[REG_RIP] == (greg_t)AT(fill) && reg[REG_RCX] < (greg_t)LONG_FILL)
		__atomic_add_fetch(&interruptions, 1, __ATOMIC_RELAXED);
	set_timer(3000, 0);
}

HAZARD(rep_interrupted_by_signal)
{
	unsigned long fills = 0;

	map_arena(LONG_FILL / PAGE, RW);
	on_signal(SIGALRM, count_interruption);
	set_timer(3000, 0);
	for (; __atomic_load_n(&interruptions, __ATOMIC_RELAXED) < 2; fills++)
		check_equal(fill(ARENA, 0, LONG_FILL), 0);
	signal(SIGALRM, SIG_IGN);
	claim_snippet(fill, fills);
	claim(CLAIM_WRITES, AT(fill), ARENA, LONG_FILL);
}
