// SPDX-License-Identifier: GPL-2.0
/* Sorts, formats and parses N numbers with libc, by the same path on every run. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

int main(int argc, char **argv)
{
	unsigned int state = 1;
	double total = 0;
	char **texts;
	int count;

	check(argc == 2);
	count = atoi(argv[1]);
	texts = calloc(count, sizeof(*texts));
	check(texts);
	for (int i = 0; i < count; i++)
		check(asprintf(&texts[i], "%.3f %*d", sqrt(rand_r(&state)), i, i) > 0);
	qsort(texts, count, sizeof(*texts), by_text);
	for (int i = 0; i < count; i++) {
		total += strtod(texts[i], NULL) / strlen(strchr(texts[i], ' '));
		free(texts[i]);
	}
	free(texts);
	printf("%g\n", total);
	return 0;
}
