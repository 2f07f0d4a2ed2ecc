// SPDX-License-Identifier: GPL-2.0
/* Ordinary code for comparing counts with Valgrind's: loops, recursion, tail calls, callbacks. */
#include <stdlib.h>

#define FUNCTION	__attribute__((noipa))
#define COUNT		200

static unsigned int numbers[COUNT];

static FUNCTION unsigned int fibonacci(unsigned int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static FUNCTION unsigned int scramble(unsigned int number)
{
	return number & 1 ? number * 2654435761U >> 7 : number / 2 + 12345;
}

static FUNCTION unsigned int checksum(unsigned int sum)
{
	for (int i = 0; i < COUNT; i++)
		sum = scramble(sum) + numbers[i];
	return scramble(sum);
}

static FUNCTION unsigned int compute(void)
{
	for (int i = 1; i < COUNT; i++)
		numbers[i] = scramble(numbers[i - 1] + i);
	return checksum(1) + checksum(2);
}

static FUNCTION int compare(const void *left, const void *right)
{
	unsigned int a = *(const unsigned int *)left, b = *(const unsigned int *)right;

	return (a > b) - (a < b);
}

static FUNCTION void sort(void)
{
	qsort(numbers, COUNT, sizeof(numbers[0]), compare);
}

int main(void)
{
	unsigned int result = compute() + fibonacci(15);

	sort();
	return !(result + numbers[0]);
}
