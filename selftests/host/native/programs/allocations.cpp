// SPDX-License-Identifier: GPL-2.0
/* Each line that allocates says how many loads and stores its blocks get. */
#include <cstdlib>
#include <cstring>
#include <vector>

#define WORDS_IN_LINE	8

static long touch(volatile long *block, int loads, int stores, int stride = 0)
{
	long sum = 0;

	for (int i = 0; i < stores; i++)
		block[i * stride] = i;
	for (int i = 0; i < loads; i++)
		sum += block[i * stride];
	return sum;
}

int main(void)
{
	for (int i = 0; i < 10; i++) {
		long *block = (long *)malloc(64);	/* 300 loads, 10 stores */

		touch(block, 30, 1);
		free(block);
		block = new long[8];	/* 700 loads, 20 stores */
		touch(block, 70, 2);
		delete[] block;
	}
	std::vector<long> some, others;

	some.reserve(8);	/* 11 loads, 3 stores */
	others.reserve(8);	/* 13 loads, 5 stores */
	touch(some.data(), 11, 3);
	touch(others.data(), 13, 5);

	touch((long *)strdup("allocated by the C library"), 1, 1);

	long *wide = (long *)aligned_alloc(64, 4096 * 64);	/* 4096 loads, 4096 stores */

	touch(wide, 4096, 4096, WORDS_IN_LINE);
	return 0;
}
