// SPDX-License-Identifier: GPL-2.0
/* Every way in which a C program's calls and returns fail to pair up. Build it with -O2. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "probe.h"

#define STACK_SIZE	65536

static jmp_buf plain_buffer;
static sigjmp_buf signal_buffer;
static ucontext_t resumer, coroutine;
static int *volatile nowhere;

static FUNCTION void tail_end(void)
{
	PROBE();
}

static FUNCTION void tail_middle(void (*next)(void))
{
	next();
}

static FUNCTION void tail_calls(void)
{
	tail_middle(tail_end);
}

static void pong(int left);

static FUNCTION void ping(int left)
{
	if (left)
		pong(left - 1);
	else
		PROBE();
}

static FUNCTION void pong(int left)
{
	ping(left);
}

static FUNCTION int compare(const void *a, const void *b)
{
	PROBE();
	return *(const int *)a - *(const int *)b;
}

static FUNCTION void library_calls(void)
{
	struct timespec now;

	for (int i = 0; i < 3; i++) {
		int pair[] = { 2, 1 };

		getppid();
		qsort(pair, 2, sizeof(*pair), compare);
	}
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	PROBE();
}

/* From the fifth level to the second, which the function's name alone does not tell */
static FUNCTION void descend(int level)
{
	if (level == 2 && setjmp(plain_buffer)) {
		PROBE();
		return;
	}
	if (level == 5)
		longjmp(plain_buffer, 1);
	if (level < 5)
		descend(level + 1);
	NO_TAIL_CALL();
}

static FUNCTION void first_handler(int number)
{
	PROBE();
}

static FUNCTION void second_handler(int number)
{
	PROBE();
}

static FUNCTION void escaping_handler(int number)
{
	PROBE();
	siglongjmp(signal_buffer, 1);
}

static FUNCTION void crash(void)
{
	*nowhere = 1;
}

static FUNCTION void signals(void)
{
	struct sigaction on_other_stack = { .sa_handler = first_handler, .sa_flags = SA_ONSTACK };
	/* It lies above the frames that its handler interrupts. */
	char other_stack[STACK_SIZE];
	sigset_t both;

	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &on_other_stack, NULL);
	signal(SIGUSR2, second_handler);
	signal(SIGSEGV, escaping_handler);
	kill(getpid(), SIGUSR1);
	PROBE();

	/* The second handler interrupts the first before its first instruction. */
	sigemptyset(&both);
	sigaddset(&both, SIGUSR1);
	sigaddset(&both, SIGUSR2);
	sigprocmask(SIG_BLOCK, &both, NULL);
	kill(getpid(), SIGUSR1);
	kill(getpid(), SIGUSR2);
	sigprocmask(SIG_UNBLOCK, &both, NULL);
	PROBE();

	if (!sigsetjmp(signal_buffer, 1))
		crash();
	PROBE();
}

static FUNCTION void recurse(int left)
{
	if (left)
		recurse(left - 1);
	NO_TAIL_CALL();
}

static FUNCTION void give_way(void)
{
	swapcontext(&coroutine, &resumer);
	NO_TAIL_CALL();
}

static FUNCTION void generate(void)
{
	for (;;)
		give_way();
}

static FUNCTION void coroutines(void)
{
	static char stack[STACK_SIZE];

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&coroutine, generate, 0);
	for (int i = 0; i < 3; i++) {
		swapcontext(&resumer, &coroutine);
		PROBE();
	}
}

static FUNCTION void *in_thread(void *unused)
{
	PROBE();
	return NULL;
}

static FUNCTION void in_child(void)
{
	PROBE();
	execl("/proc/self/exe", "stacks", "again", NULL);
	abort();
}

static FUNCTION void family(void)
{
	pthread_t thread;

	if (!fork())
		in_child();
	wait(NULL);
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	PROBE();
}

static FUNCTION void scenes(void)
{
	tail_calls();
	ping(5000);
	library_calls();
	for (int i = 0; i < 3; i++)
		descend(1);
	signals();
	coroutines();
	family();
	PROBE();
}

int main(int argc, char **argv)
{
	if (argc == 1)
		scenes();
	else if (argc == 3)
		recurse(atoi(argv[2]));
	PROBE();
	return 0;
}
