// SPDX-License-Identifier: GPL-2.0
/* Request N spends N hundred rounds in spend(), under a variable of each kind that holds N. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUESTS	3
#define ROUNDS(id)	(100 * (id))
#define OWN_FRAME	__attribute__((noinline))

enum verb { GET = 1, PUT, DELETE };

struct request {
	long padding;
	int number;
	enum verb verb;
	const char *url;
};

/* It runs 2 * rounds + 1 instructions, and leaves nothing in the registers that it may change. */
void spend(long rounds);
/* The same, for work that belongs to no request */
void idle(long rounds);
void spend_with_r12(long rounds, long value);
asm("	.text\n"
    "	.irp name, spend, idle\n"
    "	.type \\name, @function\n"
    "\\name:	dec %rdi\n"
    "	jnz \\name\n"
    "	ret\n"
    "	.size \\name, . - \\name\n"
    "	.endr\n"
    "	.type spend_with_r12, @function\n"
    "spend_with_r12: push %r12\n"
    "	mov %rsi, %r12\n"
    "	call spend\n"
    "	pop %r12\n"
    "	ret\n"
    "	.size spend_with_r12, . - spend_with_r12\n");

volatile int current = -7, sink;
struct {
	char filler[4096];
	volatile short turn;
} server;

OWN_FRAME int echo(int value)
{
	idle(5);
	sink = value;
	return sink;
}

OWN_FRAME void fetch(int *into, int value)
{
	idle(5);
	*(volatile int *)into = value;
}

/* Optimised, this has lost its parameter by the first call. */
OWN_FRAME void with_parameter(int parameter)
{
	spend(ROUNDS(parameter));
	sink = 0;
}

OWN_FRAME void with_tail_call(int tail)
{
	spend(ROUNDS(tail));
}

OWN_FRAME void with_seventh(int a, int b, int c, int d, int e, int f, int seventh)
{
	spend(ROUNDS(seventh));
	sink = a + b + c + d + e + f + seventh;
}

OWN_FRAME void with_local(int value)
{
	int serial = echo(value);

	spend(ROUNDS(serial));
	sink = serial;
}

OWN_FRAME void with_loop(void)
{
	for (int i = 1; i <= REQUESTS; i++) {
		int fetched;

		fetch(&fetched, i);
		spend(ROUNDS(fetched));
	}
}

OWN_FRAME void with_system_call(int value)
{
	int ends[2], received;

	if (pipe(ends) || write(ends[1], &value, sizeof(value)) < 0 ||
	    read(ends[0], &received, sizeof(received)) < 0)
		abort();
	spend(ROUNDS(value));
	sink = received;
}

static inline __attribute__((always_inline)) void with_inlined(int folded)
{
	spend(ROUNDS(folded));
	sink = folded;
}

OWN_FRAME void with_recursion(int level)
{
	spend(ROUNDS(level) / 2);
	if (level < REQUESTS)
		with_recursion(level + 1);
	spend(ROUNDS(level) / 2);
	sink = level;
}

OWN_FRAME void inner(int shadowed)
{
	spend(ROUNDS(sink));
	sink = shadowed;
}

OWN_FRAME void outer(int shadowed)
{
	sink = shadowed;
	inner(-shadowed);
	sink = shadowed;
}

OWN_FRAME void with_pointer(const struct request *request)
{
	spend(ROUNDS(request->number));
	sink = request->verb;
}

OWN_FRAME void with_globals(int value)
{
	current = value;
	server.turn = value;
	spend(ROUNDS(value));
	current = -7;
	memset((void *)&server, 0, sizeof(server));
}

int main(void)
{
	static const char *const urls[] = { "", "/one", "/two", "/\033[2J" };

	for (int n = echo(1); n <= REQUESTS; n++) {
		struct request *job = malloc(sizeof(*job));

		*job = (struct request){ 0, n, n, urls[n] };
		with_parameter(n);
		with_tail_call(n);
		with_seventh(sink, sink, sink, sink, sink, sink, n);
		with_local(n);
		with_system_call(n);
		with_inlined(n);
		outer(n);
		with_pointer(job);
		with_globals(n);
		spend_with_r12(ROUNDS(n), 0x5000 + n);
		free(job);
	}
	with_loop();
	with_recursion(echo(1));
	return 0;
}
