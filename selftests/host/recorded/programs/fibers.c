// SPDX-License-Identifier: GPL-2.0
/*
 * Three fibers that take turns, by each way of switching stacks. Two run the same code under
 * different callers, so only their stacks' addresses tell them apart.
 */
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include "probe.h"

#define FIBERS		3
#define TURNS		4
#define STACK_WORDS	2048
#define SAVED		6

enum way { CONTEXT, RETURN, JUMP, LONG_JUMP, MOVED, COPIED };

struct fiber {
	void **sp;
	ucontext_t context;
	jmp_buf buffer;
	int started;
	void *stacks[2][STACK_WORDS] __attribute__((aligned(16)));
};

#define PUSHES	"push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
#define POPS	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
asm(".pushsection .text\n"
    "by_return:" PUSHES "mov %rsp, (%rdi); mov (%rsi), %rsp\n" POPS "ret\n"
    ".type by_return, @function; .size by_return, . - by_return\n"
    "by_jump:" PUSHES "mov %rsp, (%rdi); mov %rsi, %rsp; mov 48(%rsp), %r8\n" POPS
    "lea 8(%rsp), %rsp; jmp *%r8\n"
    ".type by_jump, @function; .size by_jump, . - by_jump\n"
    ".popsection");
void by_return(void ***from, void ***to);
void by_jump(void ***from, void **to);

static struct fiber fibers[FIBERS], boss, *running = &boss;
static void *shared[STACK_WORDS] __attribute__((aligned(16)));
static enum way way;

static FUNCTION void switch_to(struct fiber *to)
{
	struct fiber *from = running;

	running = to;
	from->started = 1;
	if (way == CONTEXT)
		swapcontext(&from->context, &to->context);
	else if (way == JUMP)
		by_jump(&from->sp, to->sp);
	else if (way != LONG_JUMP)
		by_return(&from->sp, &to->sp);
	else if (!_setjmp(from->buffer))
		to->started ? _longjmp(to->buffer, 1) : by_return(&from->sp, &to->sp);
	NO_TAIL_CALL();
}

static FUNCTION void work(void)
{
	for (;;) {
		PROBE();
		switch_to(&boss);
	}
}

static FUNCTION void first(void)
{
	work();
	NO_TAIL_CALL();
}

static FUNCTION void second(void)
{
	work();
	NO_TAIL_CALL();
}

static FUNCTION void alone(void)
{
	for (;;) {
		switch_to(&boss);
		PROBE();
	}
}

static void create(struct fiber *fiber, void (*function)(void))
{
	fiber->stacks[0][STACK_WORDS - 2] = function;
	fiber->sp = (way == COPIED ? shared : fiber->stacks[0]) + STACK_WORDS - 2 - SAVED;
	getcontext(&fiber->context);
	fiber->context.uc_stack.ss_sp = fiber->stacks[1];
	fiber->context.uc_stack.ss_size = sizeof(fiber->stacks[1]);
	makecontext(&fiber->context, function, 0);
}

static void copy_top(void **to, void **from)
{
	memcpy(to + STACK_WORDS - 64, from + STACK_WORDS - 64, 64 * sizeof(*to));
}

static FUNCTION void give_turn(struct fiber *fiber, int turn)
{
	void **old = fiber->stacks[turn % 2], **new = fiber->stacks[!(turn % 2)];

	if (way == MOVED) {
		copy_top(new, old);
		fiber->sp = new + (fiber->sp - old);
	}
	if (way == COPIED)
		copy_top(shared, fiber->stacks[0]);
	switch_to(fiber);
	if (way == COPIED)
		copy_top(fiber->stacks[0], shared);
	PROBE();
}

int main(int argc, char **argv)
{
	way = argv[1][0] - '0';
	create(&fibers[0], first);
	create(&fibers[1], second);
	create(&fibers[2], alone);
	for (int turn = 0; turn < TURNS; turn++) {
		for (int i = 0; i < FIBERS; i++)
			give_turn(&fibers[i], turn);
	}
	return 0;
}
