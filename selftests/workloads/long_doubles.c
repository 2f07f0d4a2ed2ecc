// SPDX-License-Identifier: GPL-2.0
/* Bodies that pull at each other, in the x87's precision. Reads a number of steps. */
/* selftest: x86 */
#include <math.h>
#include <stdio.h>

#define BODIES	6

static struct body {
	long double at[3], speed[3];
} bodies[BODIES];

static void pull(struct body *a, struct body *b)
{
	long double apart[3], square = 0.01L;

	for (int i = 0; i < 3; i++) {
		apart[i] = a->at[i] - b->at[i];
		square += apart[i] * apart[i];
	}
	for (int i = 0; i < 3; i++) {
		long double change = 0.001L * apart[i] / (square * sqrtl(square));

		a->speed[i] -= change;
		b->speed[i] += change;
	}
}

int main(void)
{
	int steps;

	if (scanf("%d", &steps) != 1)
		return 2;
	for (int i = 0; i < 3 * BODIES; i++)
		bodies[i / 3].at[i % 3] = i * i % 7;
	while (steps--) {
		for (int i = 0; i < BODIES; i++)
			for (int j = 0; j < i; j++)
				pull(&bodies[i], &bodies[j]);
		for (int i = 0; i < 3 * BODIES; i++)
			bodies[i / 3].at[i % 3] += 0.001L * bodies[i / 3].speed[i % 3];
	}
	printf("%.15Lg\n", bodies->at[0]);
	return 0;
}
