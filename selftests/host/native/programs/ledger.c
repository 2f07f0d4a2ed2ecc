// SPDX-License-Identifier: GPL-2.0
/* Locals of many kinds: a tree, a callback, structures by value, floating point, an array of any size. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
	int number;
	unsigned int is_debit:1;
	double amount;
	char note[12];
	struct entry *sides[2];
};

struct span {
	int low;
	int high;
};

static unsigned int draw(unsigned int *state)
{
	*state = *state * 1103515245 + 12345;
	return *state >> 16;
}

static struct entry *enter(struct entry *root, int number, double amount)
{
	int side;

	if (!root) {
		struct entry fresh = { number, number & 1, amount, "", {} };

		snprintf(fresh.note, sizeof(fresh.note), "no. %d", number);
		return memcpy(malloc(sizeof(fresh)), &fresh, sizeof(fresh));
	}
	side = number > root->number;
	root->sides[side] = enter(root->sides[side], number, amount);
	return root;
}

static double balance(const struct entry *root, struct span span)
{
	double sum = 0;

	for (int side = 0; root && side < 2; side++)
		sum += balance(root->sides[side], span);
	if (root && root->number >= span.low && root->number < span.high)
		sum += root->is_debit ? -root->amount : root->amount;
	return sum;
}

static int compare(const void *left, const void *right)
{
	const long *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static long median(const struct entry *root, int count)
{
	long totals[count];

	memset(totals, 0, sizeof(totals));
	for (int i = 0; i < count; i++)
		totals[i] = balance(root, (struct span){ 100 * i, 100 * i + 250 });
	qsort(totals, count, sizeof(*totals), compare);
	return totals[count / 2];
}

int main(int argc, char **argv)
{
	struct entry *root = NULL;
	unsigned int state = 7;

	for (int i = 0; i < 24; i++) {
		int number = draw(&state) % 1000;

		root = enter(root, number, draw(&state) / 8.0);
	}
	return median(root, 6 + argc) == 1;
}
