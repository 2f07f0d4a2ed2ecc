// SPDX-License-Identifier: GPL-2.0
/* Loops that the compiler makes as wide as the processor allows. Reads a number of rounds. */
/* selftest: x86 */
#include <stdio.h>

#define SIZE	4096

static float a[SIZE], b[SIZE];
static int order[SIZE];

/* Chosen when it runs, as neither Valgrind nor the guests have all of this processor's instructions. */
__attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), optimize("O3")))
static int work(int round)
{
	int sum = 0;

	for (int i = 0; i < SIZE; i++)
		a[i] = a[i] / 2 + b[i];
	for (int i = 0; i < SIZE; i++)
		b[i] = a[i] > round % 50 ? a[i] / 4 : order[i] & 63;
	for (int i = 0; i < SIZE; i++)
		sum += (order[i] ^ round) * (int)b[i] % 256;
	return sum;
}

int main(void)
{
	unsigned int digest = 0;
	int rounds;

	if (scanf("%d", &rounds) != 1)
		return 2;
	for (int i = 0; i < SIZE; i++)
		order[i] = i * 769 % SIZE;
	while (rounds--)
		digest = digest * 31 + work(rounds);
	printf("%u\n", digest);
	return 0;
}
