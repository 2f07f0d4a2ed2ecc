// SPDX-License-Identifier: GPL-2.0
/* Two threads, and then a child, serve requests. Request N runs 2000 * N + 1 instructions of spend(). */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

void spend(long rounds);
asm("	.text\n"
    "	.type spend, @function\n"
    "spend:	.cfi_startproc\n"
    "	dec %rdi\n"
    "	jnz spend\n"
    "	ret\n"
    "	.cfi_endproc\n"
    "	.size spend, . - spend\n");

volatile int phase = 1, setting = 5, sink;

static void on_signal(int number)
{
	sink = number;
}

__attribute__((noinline)) void handle(int request_id)
{
	sched_yield();
	raise(SIGUSR1);
	spend(1000 * request_id);
	sink = request_id + setting;
}

static void *serve(void *first)
{
	for (int i = 0; i < 2; i++)
		handle((long)first + 2 * i);
	return NULL;
}

int main(void)
{
	pthread_t other;

	signal(SIGUSR1, on_signal);
	pthread_create(&other, NULL, serve, (void *)2);
	serve((void *)1);
	pthread_join(other, NULL);
	phase = 2;
	if (!fork()) {
		handle(5);
		_exit(0);
	}
	phase = 3;
	wait(NULL);
	return 0;
}
