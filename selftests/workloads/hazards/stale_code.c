// SPDX-License-Identifier: GPL-2.0
/* Every way for code to change under a tracer that remembers it. */
#include <fcntl.h>
#include <pthread.h>

#include "hazard.h"

#define VERSIONS 4

static unsigned long calls = 3;		/* of each version */
static unsigned long place = ARENA;

/* One that is also run with each version called often enough to be compiled. */
#define REWRITING(name)			\
	static void name(void);		\
	HAZARD(name) { name(); }	\
	HAZARD(hot_##name)		\
	{				\
		calls = 3000;		\
		name();			\
	}				\
	static void name(void)

/* "mov $number, %eax", and with @ret the return after it. */
static unsigned long returning(unsigned long number, bool ret)
{
	return 0xb8 | number << 8 | (ret ? 0xc3UL << 40 : 0);
}

static unsigned long call_arena(void)
{
	return ((snippet_fn *)ARENA)(0, 0, 0);
}

static void try_versions(void (*install)(unsigned long code))
{
	for (int version = 1; version <= VERSIONS; version++) {
		install(returning(version, true));
		for (unsigned long i = 0; i < calls; i++)
			check_equal(((snippet_fn *)place)(0, 0, 0), version);
	}
	for (int version = 1; version <= VERSIONS; version++)
		claim(CLAIM_CODE, place, returning(version, false), calls);
}

static unsigned long *writable = (unsigned long *)ARENA;

static void by_store(unsigned long code)
{
	__atomic_store_n(writable, code, __ATOMIC_RELAXED);
}

REWRITING(code_rewritten)
{
	map_arena(1, RWX);
	try_versions(by_store);
}

static int code_file(unsigned long code)
{
	int file = memfd_create("code", 0);

	check_equal(write(file, &code, sizeof(code)), sizeof(code));
	check(mmap((void *)ARENA, PAGE, RX, MAP_SHARED | MAP_FIXED, file, 0) == (void *)ARENA);
	return file;
}

REWRITING(code_rewritten_through_second_mapping)
{
	writable = mmap(NULL, PAGE, RW, MAP_SHARED, code_file(0), 0);
	try_versions(by_store);
}

static int target_file;
static off_t target_offset;

static void by_write(unsigned long code)
{
	check_equal(pwrite(target_file, &code, sizeof(code), target_offset), sizeof(code));
}

REWRITING(code_rewritten_through_file)
{
	target_file = code_file(0);
	try_versions(by_write);
}

REWRITING(code_rewritten_through_proc)
{
	map_arena(1, RX);
	target_file = open("/proc/self/mem", O_RDWR);
	target_offset = ARENA;
	try_versions(by_write);
}

static void by_mprotect(unsigned long code)
{
	protect(place, RW);
	by_store(code);
	protect(place, RX);
}

REWRITING(code_rewritten_between_mprotects)
{
	map_arena(1, RX);
	try_versions(by_mprotect);
}

/* A page of the program's own file, whose copies have no guard until it is written to. */
asm(".pushsection .text; .balign 4096; own_code: mov $1, %eax; ret; .balign 4096; .popsection");
extern unsigned long own_code[];

static void (*install_later)(unsigned long code);

static void keep_first(unsigned long code)
{
	if (code != returning(1, true))
		install_later(code);
}

static void try_in_own_file(void (*install)(unsigned long code))
{
	writable = own_code;
	target_offset = place = (unsigned long)own_code;
	install_later = install;
	try_versions(keep_first);
}

REWRITING(own_code_rewritten_through_proc)
{
	target_file = open("/proc/self/mem", O_RDWR);
	try_in_own_file(by_write);
}

REWRITING(own_code_rewritten_between_mprotects)
{
	try_in_own_file(by_mprotect);
}

/* The page stays the file's until the first store. */
REWRITING(own_code_rewritten)
{
	protect((unsigned long)own_code, RWX);
	try_in_own_file(by_store);
}

static void by_new_file(unsigned long code)
{
	check(!munmap((void *)ARENA, PAGE));
	close(code_file(code));
}

REWRITING(code_replaced_by_new_file)
{
	try_versions(by_new_file);
}

/* The store changes the very next instruction, in the same block. */
REWRITING(code_rewrites_next_instruction)
{
	/* mov %dil, 1(%rip); mov $0, %eax; ret */
	memcpy(map_arena(1, RWX), "\x40\x88\x3d\1\0\0\0\xb8\0\0\0\0\xc3", 13);
	for (int version = 1; version <= VERSIONS; version++) {
		for (unsigned long i = 0; i < calls; i++)
			check_equal(((snippet_fn *)ARENA)(version, 0, 0), version);
		claim(CLAIM_CODE, ARENA + 7, returning(version, false), calls);
	}
}

/* The trace must show the bytes that ran, not those that they left behind. */
HAZARD(code_rewrites_itself)
{
	/* movb $0x90, -7(%rip); ret */
	memcpy(map_arena(1, RWX), "\xc6\x05\xf9\xff\xff\xff\x90\xc3", 8);
	call_arena();
	check_equal(*writable & 0xff, 0x90);
	claim(CLAIM_CODE, ARENA, 0x90fffffff905c6, 1);
}

static void *break_loop(void *unused)
{
	/* Wait until the loop has been round often enough to be remembered. */
	while (__atomic_load_n(writable + PAGE / 8, __ATOMIC_RELAXED) < 33 * calls)
		usleep(1000);
	__atomic_store_n((unsigned char *)ARENA + 4, 0, __ATOMIC_RELAXED);
	return NULL;
}

/* The loop makes no system call and no store to its own page. */
REWRITING(code_rewritten_by_other_thread)
{
	pthread_t thread;

	/* 1: incq (%rdi); jmp 1b; ret */
	memcpy(map_arena(2, RWX), "\x48\xff\x07\xeb\xfb\xc3", 6);
	check(!pthread_create(&thread, NULL, break_loop, NULL));
	((snippet_fn *)ARENA)(ARENA + PAGE, 0, 0);
	check(!pthread_join(thread, NULL));
	claim_runs(ARENA, writable[PAGE / 8]);
	claim_runs(ARENA + 5, 1);
}

static void return_zero(int signal, siginfo_t *info, void *context)
{
	greg_t *reg = registers(context);

	reg[REG_RAX] = 0;
	reg[REG_RIP] = *(greg_t *)reg[REG_RSP];
	reg[REG_RSP] += 8;
}

HAZARD(code_taken_away)
{
	map_arena(1, RWX);
	by_store(returning(1, true));
	on_signal(SIGSEGV, return_zero);
	check_equal(call_arena() + call_arena(), 2);
	protect(ARENA, RW);
	check_equal(call_arena(), 0);
	protect(ARENA, RX);
	check_equal(call_arena(), 1);
	check(!munmap((void *)ARENA, PAGE));
	check_equal(call_arena(), 0);
	claim_runs(ARENA, 3);
	claim(CLAIM_FAULTS, ARENA, 0, 2);
}

/* The first byte of the mov is in one page, and the rest in the next. */
REWRITING(code_in_two_pages)
{
	unsigned char *start = map_arena(2, RWX) + PAGE - 1;

	on_signal(SIGSEGV, return_zero);
	for (int version = 1; version <= VERSIONS; version++) {
		memcpy(start, &(unsigned long){ returning(version, true) }, sizeof(long));
		for (unsigned long i = 0; i < calls; i++)
			check_equal(((snippet_fn *)start)(0, 0, 0), version);
		claim(CLAIM_CODE, ARENA + PAGE - 1, returning(version, false), calls);
	}
	protect(ARENA + PAGE, RW);
	check_equal(((snippet_fn *)start)(0, 0, 0), 0);
	claim(CLAIM_FAULTS, ARENA + PAGE - 1, 0, 1);
}
