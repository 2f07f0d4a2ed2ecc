// SPDX-License-Identifier: GPL-2.0
/* Frames that end in unusual ways, and then the crash that the argument names. Build with -O2. */
#include "probe.h"

/* early returns to another symbol than the one that called it. */
asm(".pushsection .text\n"
    ".type early, @function; early: nop; ret; .size early, . - early\n"
    ".type before, @function; before: call early; .size before, . - before\n"
    ".type after, @function; after: call probe; ret; .size after, . - after\n"
    ".popsection");
void before(void);

static FUNCTION void target(void)
{
	PROBE();
}

static void (*volatile hook)(void) = target;
static void (*volatile nothing)(void);
static int *volatile nowhere;

static inline int peek(volatile int *address)
{
	return *address;	/* in peek */
}

static FUNCTION int victim(volatile int *address)
{
	return peek(address);	/* in victim */
}

static FUNCTION void crash(char how)
{
	if (how == 'f')
		victim(nowhere);	/* calls victim */
	if (how == 'n')
		nothing();	/* calls nothing */
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	before();
	hook();
	crash(argv[1][0]);
	NO_TAIL_CALL();
	return 0;
}
