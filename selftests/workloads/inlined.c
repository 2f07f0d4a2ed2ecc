// SPDX-License-Identifier: GPL-2.0
/*
 * Functions that are inlined in many ways, and count their calls. It prints a line with each
 * name and count. With an argument it traps before and after the work, for a debugger.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define INLINED		static inline __attribute__((always_inline))
#define HOST		static __attribute__((noinline))
#define REPORT(name)	printf(#name " %d\n", name##_calls)

static volatile int plain_calls, pointed_to_calls, branchy_calls, looping_calls, twice_calls,
	choosing_calls, chosen_calls, calling_calls, last_calls, outer_calls, inner_calls,
	testing_calls, realigned_calls, rare_calls, threaded_calls, recursing_calls;
static volatile int rounds = 9, sink;
static int numbers[16] = { 3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3 };

HOST int mix(int value)
{
	sink = value;
	return sink * 3;
}

static __attribute__((cold, noinline)) void complain(int value)
{
	sink = -value;
}

INLINED void plain(int value)
{
	plain_calls++;
	sink = value;
}

static inline void pointed_to(void)
{
	pointed_to_calls++;
}

static void (*volatile pointer)(void) = pointed_to;

INLINED int branchy(int value)
{
	branchy_calls++;
	if (value & 1)
		return mix(value) + 1;
	if (value & 2) {
		sink = value;
		return 5;
	}
	return value * value;
}

INLINED int looping(int count)
{
	int sum = 0;

	looping_calls++;
	for (int i = 0; i < count; i++)
		sum += numbers[i] * sink;
	return sum;
}

INLINED int twice(int value)
{
	twice_calls++;
	return value * 7 + sink;
}

INLINED int choosing(int value)
{
	choosing_calls++;
	switch (value) {
	case 0:
		return mix(4);
	case 1:
		sink = 2;
		/* fallthrough */
	case 2:
		sink = 3;
		break;
	case 3:
		return sink + 9;
	case 4:
		return mix(sink) ^ 6;
	case 6:
		sink += 5;
		break;
	case 7:
		sink ^= 11;
		break;
	}
	return 0;
}

INLINED void chosen(int value)
{
	chosen_calls++;
	sink = value;
}

INLINED int calling(int value)
{
	calling_calls++;
	return mix(mix(value) + 1) + value;
}

INLINED int last(int value)
{
	last_calls++;
	return mix(value + 1);
}

INLINED int inner(int value)
{
	inner_calls++;
	return value ^ sink;
}

INLINED int outer(int value)
{
	outer_calls++;
	return mix(inner(value)) + inner(value + 1);
}

INLINED int testing(int value)
{
	testing_calls++;
	return value < rounds;
}

INLINED void realigned(char *bytes, int size)
{
	realigned_calls++;
	memset(bytes, 1, size);
	sink = mix(bytes[size - 1]);
}

INLINED void rare(int value)
{
	rare_calls++;
	if (__builtin_expect(value % 4 == 3, 0)) {
		complain(value);
		sink = 1;
	}
	sink = 2;
}

INLINED void threaded(int value)
{
	threaded_calls++;
	sink = value;
}

HOST void in_a_recursion(int depth);

/* Recursion is one window. */
INLINED void recursing(int depth)
{
	recursing_calls += !depth;
	if (depth < rounds)
		in_a_recursion(depth + 1);
	sink = depth;
}

HOST void in_loops(void)
{
	for (int i = 0; i < rounds; i++) {
		plain(i);
		pointed_to();
		pointer();
		for (int j = 0; j < rounds; j++)
			sink = branchy(i + j);
		sink = looping(i);
		rare(i);
	}
	for (int i = 0; testing(i); i++)
		mix(i);
}

HOST int in_a_row(int value)
{
	return twice(value) + twice(value + 1) + calling(value) + outer(value) + choosing(value);
}

HOST void in_cases(int value)
{
	switch (value) {
	case 0:
		mix(1);
		/* fallthrough */
	case 1:
		chosen(1);
		break;
	case 2:
		sink = mix(2);
		break;
	case 3:
		chosen(mix(3));
		sink = 8;
		break;
	case 4:
		sink = 4;
		break;
	case 5:
		sink |= 12;
		break;
	case 7:
		sink *= 13;
		break;
	}
}

HOST int at_the_end(int value)
{
	sink = mix(value);
	return last(value);
}

HOST void in_a_moving_frame(int size)
{
	char fixed[64] __attribute__((aligned(64))), bytes[size];

	realigned(bytes, size);
	__asm__ volatile("" : : "r" (fixed), "r" (bytes) : "memory");
	mix(size);
}

HOST void in_an_interpreter(const char *code)
{
	/* cppcheck-suppress syntaxError */
	static const void *const steps[] = { &&stop, &&count, &&other };

	goto *steps[*code++ - '0'];
count:
	threaded(1);
	goto *steps[*code++ - '0'];
other:
	mix(2);
	goto *steps[*code++ - '0'];
stop:
	sink = 0;
}

HOST void in_a_recursion(int depth)
{
	recursing(depth);
	mix(depth);
}

static void report(void)
{
	REPORT(plain);
	REPORT(pointed_to);
	REPORT(branchy);
	REPORT(looping);
	REPORT(twice);
	REPORT(choosing);
	REPORT(chosen);
	REPORT(calling);
	REPORT(last);
	REPORT(outer);
	REPORT(inner);
	REPORT(testing);
	REPORT(realigned);
	REPORT(rare);
	REPORT(threaded);
	REPORT(recursing);
}

int main(int argc, char **argv)
{
	static const char *volatile code = "11212210";

	if (argc > 1)
		raise(SIGTRAP);
	in_loops();
	for (int i = 0; i < rounds; i++) {
		sink = in_a_row(i);
		in_cases(i);
		sink = at_the_end(i);
		in_a_moving_frame(i + 1);
	}
	in_an_interpreter(code);
	in_a_recursion(0);
	if (argc > 1)
		raise(SIGTRAP);
	report();
	return 0;
}
