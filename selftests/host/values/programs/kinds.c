// SPDX-License-Identifier: GPL-2.0
/* Passes, returns and keeps values of every kind. Run without arguments. */
#include <complex.h>
#include <stdbool.h>
#include <unistd.h>

#ifdef __clang__
#define CALLED __attribute__((noinline, weak))
#else
#define CALLED __attribute__((noipa))
#endif

enum colour { RED, GREEN = 5, BLUE = -2 };
struct pair { int x, y; };
struct mixed { double weight; long count; };
struct floats { float a, b, c; };
struct big { long first, second, third; };
struct bits { unsigned int low : 3; int middle : 7; unsigned long high : 40; };
struct packed { char tag; int value; } __attribute__((packed));
struct request {
	int id;
	const char *path;
	struct { short ids[3]; } head;
	union { int number; float real; };
	struct request *next;
};

struct { long hits[4]; struct pair last; } stats;
static __thread int per_thread = 77;
volatile long sink;

CALLED int integers(signed char a, unsigned short b, int c, unsigned long d, long e, bool f, char g,
		    enum colour h)
{
	int sum = a + b + c;

	sink = d + e + f + g + h;
	return sum;
}

CALLED double reals(float a, double b, int c, long double d)
{
	sink = a + c + d;
	return b;
}

CALLED struct pair swap(struct pair in)
{
	return (struct pair){ in.y, in.x };
}

CALLED struct mixed count_one(struct mixed in, int by)
{
	in.count += by;
	return in;
}

CALLED struct floats rotate(struct floats in)
{
	return (struct floats){ in.b, in.c, in.a };
}

CALLED struct big spread(int first, struct big in, struct packed odd, int last)
{
	return (struct big){ first + in.third, odd.value + odd.tag, last };
}

CALLED struct bits fields(struct bits in)
{
	in.middle--;
	return in;
}

CALLED __int128 wide(long a, __int128 b)
{
	return b - a;
}

CALLED double complex same(double complex z)
{
	sink = creal(z);
	return z;
}

CALLED const char *skip(const char *text, size_t count)
{
	while (count--)
		text++;
	return text;
}

CALLED void bump(int *counter)
{
	++*counter;
}

CALLED int escapes(int value)
{
	bump(&value);
	return value;
}

CALLED long fibonacci(int n)
{
	if (n > 1) {
		long left = fibonacci(n - 1);
		long right = fibonacci(n - 2);

		sink = right;
		return left + right;
	}
	return n;
}

CALLED int forward(int value)
{
	return escapes(value * 2);
}

static inline __attribute__((always_inline)) int weigh(int amount, int factor)
{
	int product = amount * factor;

	bump(&product);
	return product + amount;
}

CALLED void look(const short *slot)
{
	sink = *slot;
}

CALLED int serve(struct request *request, int unused_later)
{
	static int served;
	char buffer[8] = "abc";
	int grid[2][2] = { { 1, 2 }, { 3, 4 } };
	int total = unused_later;

	for (int i = 0; i < 3; i++) {
		int total_before = total;

		total += weigh(request->head.ids[i], request->id);
		stats.hits[i] = total - total_before;
		bump(&grid[i & 1][1]);
	}
	served++;
	per_thread += served;
	sink = *skip(buffer, 1) + close(-1);
	look(&request->head.ids[2]);
	return total;
}

int main(int argc, char **argv)
{
	struct request second = { .id = 8, .path = "/b" };
	struct request first = { 7, "/a\n\"\033", { { 10, 20, 30 } }, { .number = 9 }, &second };
	int one = argc;

	integers(-one, 65535, -3, -1UL, -5, one, 'x', BLUE);
	reals(1.5, 0.1, 3, 2.25);
	swap((struct pair){ one, -2 });
	count_one((struct mixed){ 2.5, 40 }, 2);
	rotate((struct floats){ 1, 2, 0.3 });
	spread(one, (struct big){ 10, 20, 30 }, (struct packed){ 'a', 3 }, 4);
	fields((struct bits){ 5, -9, 1UL << 39 });
	wide(one, -((__int128)1 << 100));
	same(1.5 + 2 * I);
	skip("hello, world", 7);
	forward(21);
	fibonacci(4);
	serve(&first, 100);
	return write(1, "done\n", 5) != 5;
}
