// SPDX-License-Identifier: GPL-2.0
/* Makes as many calls as its argument says, and dies in a recursion. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

volatile long sink;
int *nowhere;
int ways = 2;

__attribute__((noinline)) long square(long number)
{
	return number * number;
}

__attribute__((noinline)) long sum_squares(long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += square(i);
	return sum;
}

/* Only the last of the calls from its one site fails, after others have come and gone. */
__attribute__((noinline)) int descend(int level, int path)
{
	if (!level)
		return path == 7 ? *nowhere : 0;
	for (int i = 0; i < ways; i++)
		sink = descend(level - 1, 2 * path + i);
	return 0;
}

__attribute__((noinline)) void label(const char *text)
{
	sink = *text;
}

int main(int argc, char **argv)
{
	char line[8];

	sink = read(open("/proc/self/comm", O_RDONLY), line, sizeof(line));
	label("\033[2J\"é\xff");
	label("\1\2");
	label("0123456789012345678901234567890123456789012345678901234567890123456789");
	label("");
	sink = sum_squares(atol(argv[1]));
	return descend(3, 0);
}
