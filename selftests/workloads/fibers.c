// SPDX-License-Identifier: GPL-2.0
/*
 * Calls of serve() that switch stacks before they end. Each runs inside() three
 * times, unless it is unwound; outside() runs only while no call is under way.
 */
#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define KEEP		__attribute__((noipa))
#define STACK		65536
#define FIBERS		3

static ucontext_t home, fibers[FIBERS];
static char static_stacks[FIBERS][STACK];
static jmp_buf escape;
static volatile int sink;

static KEEP void inside(void)
{
	sink++;
}

static KEEP void outside(void)
{
	sink--;
}

static KEEP void serve(ucontext_t *self, ucontext_t *other)
{
	inside();
	if (!self)
		longjmp(escape, 1);
	swapcontext(self, other);
	inside();
	swapcontext(self, other);
	inside();
	sink++;
}

static void make_fiber(int index, void *stack, void (*body)(int))
{
	getcontext(&fibers[index]);
	fibers[index].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK };
	fibers[index].uc_link = &home;
	makecontext(&fibers[index], (void (*)(void))body, 1, index);
}

static void bounce(int index)
{
	for (;;)
		swapcontext(&fibers[index], &home);
}

/* The call is on the thread's own stack, and visits another. */
static void visit(void *stack)
{
	make_fiber(0, stack, bounce);
	serve(&home, &fibers[0]);
}

static void call_from_fiber(int index)
{
	serve(&fibers[index], &home);
}

static void call_in_ring(int index)
{
	serve(&fibers[index], &fibers[(index + 1) % FIBERS]);
}

static void take_turns(void)
{
	for (int i = 0; i < FIBERS; i++)
		make_fiber(i, static_stacks[i], call_from_fiber);
	for (int i = 0; i < 3 * FIBERS; i++)
		swapcontext(&home, &fibers[i % FIBERS]);
}

/* Neighbouring stacks, with no scheduler between them. */
static void pass_round(void)
{
	for (int i = 0; i < FIBERS; i++)
		make_fiber(i, static_stacks[i], call_in_ring);
	for (int i = 0; i < FIBERS; i++)
		swapcontext(&home, &fibers[i]);
}

static void *resume(void *unused)
{
	swapcontext(&home, &fibers[0]);
	return NULL;
}

static void migrate(void)
{
	pthread_t thread;

	make_fiber(0, static_stacks[0], call_from_fiber);
	resume(NULL);
	for (int i = 0; i < 2; i++) {
		pthread_create(&thread, NULL, resume, NULL);
		pthread_join(thread, NULL);
	}
}

static KEEP void serve_below_a_large_frame(void)
{
	volatile char buffer[STACK];

	buffer[0] = 0;
	serve(NULL, NULL);
	sink += buffer[0];
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	char above[STACK];

	outside();
	if (!strcmp(scene, "above"))
		visit(above);
	else if (!strcmp(scene, "below"))
		visit(static_stacks[0]);
	else if (!strcmp(scene, "turns"))
		take_turns();
	else if (!strcmp(scene, "ring"))
		pass_round();
	else if (!strcmp(scene, "migrate"))
		migrate();
	else if (strcmp(scene, "unwind"))
		errx(2, "no such scene");
	else if (!setjmp(escape))
		serve_below_a_large_frame();
	outside();
	return 0;
}
