// SPDX-License-Identifier: GPL-2.0
/*
 * Crashes in the way that its argument names, and with a second one in a thread. A comment marks
 * the line that is to blame with that name, and the line that dies with "dies" after it.
 */
#define _GNU_SOURCE
#include <assert.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
/* The compiler can then assume nothing of the value, or of memory. */
#define HIDDEN(value) ({ __auto_type hidden = (value); asm volatile("" : "+r"(hidden) :: "memory"); hidden; })
#define NO_TAIL_CALL() asm volatile("" ::: "memory")

struct job {
	char name[16];
	long *counter;
	void (*done)(void);
	int share;
	char notes[200];
};

static long total;
struct job job = { .counter = &total, .share = 1 };

static APART void bump(long *counter, int step)
{
	*counter += step;	/* bump dies */
}

static APART void work(struct job *work)
{
	bump(work->counter, 7);
	NO_TAIL_CALL();
}

static APART void forget(struct job *old)
{
	old->counter = NULL;	/* null */
}

static APART void null(void)
{
	forget(&job);
	work(&job);
}

static APART void unset(void)
{
	char *text = getenv("NO_SUCH_VARIABLE");	/* unset */

	total = strlen(text);	/* unset dies */
}

static APART void wild(void)
{
	strcpy(job.name, HIDDEN(&"a name that is too long"[0]));	/* wild */
	work(&job);
}

static APART void copied(void)
{
	struct job *twin = malloc(sizeof(*twin));

	forget(&job);
	memcpy(twin, &job, HIDDEN(sizeof(job)));	/* copies */
	work(twin);
}

static APART void input(void)
{
	int ends[2];

	if (pipe(ends) || write(ends[1], "0123456789abcdefghijklmn", 24) < 0)
		return;
	total = read(ends[0], job.name, HIDDEN(24));	/* input */
	work(&job);
}

static APART void note(long *slots, int index, long number)
{
	slots[index] = number;	/* stray */
}

static APART void stray(void)
{
	static long *latest;

	total += *job.counter;
	note((long *)job.name, 2, atol(HIDDEN(&"123456789"[0])));
	latest = job.counter;
	bump(*HIDDEN(&latest), 1);
}

static APART void misplace(struct job *old)
{
	old->share = INT_MAX;	/* index */
}

static APART void bad_index(void)
{
	misplace(&job);
	bump(&job.counter[job.share], 1);
}

static APART void dangling(void)
{
	job.counter = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(job.counter, 4096);	/* dangling */
	work(&job);
}

static APART void read_only(void)
{
	job.counter = (long *)"a constant";	/* read-only */
	work(&job);
}

static APART void overrun(void)
{
	volatile long *at = mmap(NULL, 9 * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect((char *)at + 8 * 4096, 4096, PROT_NONE);
	for (;;)
		*at++ = 1;	/* overrun dies */
}

static APART void finish(struct job *old)
{
	old->done();	/* finish dies */
	NO_TAIL_CALL();
}

static APART void call_null(void)
{
	job.done = NULL;	/* call-null */
	finish(&job);
}

static APART void call_wild(void)
{
	memset(job.name, 'x', HIDDEN(32));	/* call-wild */
	finish(&job);
}

static APART void fill(volatile char *to, int size)
{
	while (size--)
		*to++ = 'A';	/* smash */
}

static APART __attribute__((no_stack_protector)) void smash(void)
{
	char buffer[16];

	fill(buffer, 64);
}	/* smash dies */

static APART void canary(void)
{
	char buffer[16];

	fill(buffer, 64);
}	/* canary dies */

static APART int descend(int depth)
{
	volatile char frame[200];

	frame[0] = depth;
	return HIDDEN(depth) < 0 ? 0 : descend(depth + 1) + frame[0];	/* recursion */
}

static APART void recursion(void)
{
	descend(0);
}

static void *run_thread(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

static void in_thread(void (*function)(void))
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	pthread_create(&thread, &small, run_thread, function);
	pthread_join(thread, NULL);
}

static APART void big_frame(void)
{
	misplace(&job);
	fill(__builtin_alloca(job.share), 1);	/* big-frame dies */
}

static APART void leave(struct job *old)
{
	old->share--;	/* divide */
}

static APART void divide(void)
{
	leave(&job);
	total = 100 / job.share;	/* divide dies */
}

static APART void asserts(void)
{
	leave(&job);
	assert(job.share > 0);	/* assert dies */
}

static APART void aborts(void)
{
	abort();	/* abort dies */
}

static APART void trap(void)
{
	__builtin_trap();	/* trap dies */
}

static APART void bus(void)
{
	int empty = memfd_create("empty", 0);

	job.counter = mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, empty, 0);	/* bus */
	work(&job);
}

static APART void overflow(char *first, char *second)
{
	memset(first, 'x', HIDDEN(32));	/* heap */
	free(second);	/* heap dies */
	NO_TAIL_CALL();
}

static APART void heap(void)
{
	char *first = malloc(24), *second = malloc(24);

	overflow(first, second);
}

static APART void free_twice(void)
{
	char *block = malloc(24);

	free(HIDDEN(block));	/* free-twice */
	free(HIDDEN(block));	/* free-twice dies */
	NO_TAIL_CALL();
	/* cppcheck-suppress memleak */
}

static APART void heap_fault(void)
{
	long *first = HIDDEN(malloc(24)), *second = HIDDEN(malloc(24));

	free(first);
	free(HIDDEN(second));
	*HIDDEN(second) = 0x1234567800 ^ (long)second >> 12;	/* heap-fault */
	job.counter = HIDDEN(malloc(24));
	job.counter = HIDDEN(malloc(24));	/* heap-fault dies */
}

static sigjmp_buf safety;

static void on_fault(int number)
{
	switch (total) {
	case 'r':
		signal(number, SIG_DFL);
		raise(number);
		break;
	case 'a':
		abort();
	case 'e':
		_exit(3);
	case 'd':
		signal(number, SIG_DFL);
		break;
	default:
		siglongjmp(safety, 1);
	}
}

static void with_handler(char how)
{
	total = how;
	signal(SIGSEGV, on_fault);
	if (!sigsetjmp(safety, 1))
		null();
}

static void survive_then_abort(void)
{
	with_handler('s');
	aborts();
}

/* Both children crash, and their parent does not. */
static APART void children(void)
{
	forget(&job);
	if (!fork())
		work(&job);
	wait(NULL);
	if (!fork())
		divide();
	wait(NULL);
}

static APART void killed(void)
{
	if (!fork())
		_exit(kill(getppid(), SIGABRT));
	for (;;)
		pause();
}

static const struct {
	const char *name;
	void (*run)(void);
} mishaps[] = {
	{ "null", null }, { "unset", unset }, { "wild", wild }, { "copied", copied },
	{ "input", input }, { "index", bad_index }, { "dangling", dangling },
	{ "read-only", read_only }, { "overrun", overrun }, { "call-null", call_null },
	{ "call-wild", call_wild }, { "smash", smash }, { "canary", canary },
	{ "recursion", recursion }, { "big-frame", big_frame }, { "divide", divide },
	{ "assert", asserts }, { "abort", aborts }, { "trap", trap }, { "bus", bus },
	{ "heap", heap }, { "free-twice", free_twice }, { "heap-fault", heap_fault },
	{ "survive-then-abort", survive_then_abort },
	{ "children", children }, { "killed", killed }, { "stray", stray },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < sizeof(mishaps) / sizeof(*mishaps); i++) {
		if (!strcmp(argv[1], mishaps[i].name))
			argc > 2 ? in_thread(mishaps[i].run) : mishaps[i].run();
	}
	if (!strncmp(argv[1], "handler-", 8))
		with_handler(argv[1][8]);
	return 0;
}
