// SPDX-License-Identifier: GPL-2.0
/*
 * mappings COUNT ROUNDS: calls each of COUNT separate mappings, ROUNDS times.
 *
 * selftest: x86
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define PAGE	4096
#define RET	0xc3

typedef void (*function)(void);

static long sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

/* Mappings of one page of a file never merge. Prints how often the later rounds slept. */
int main(int argc, char **argv)
{
	long count = atol(argv[1]), rounds = atol(argv[2]), before = 0;
	function *code = calloc(count, sizeof(*code));
	int file = memfd_create("code", 0);

	if (write(file, &(unsigned char){ RET }, 1) != 1)
		err(1, "write");
	for (long i = 0; i < count; i++) {
		code[i] = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
		if (code[i] == MAP_FAILED)
			err(1, "mmap");
	}
	for (long round = 0; round < rounds; round++) {
		for (long i = 0; i < count; i++)
			code[i]();
		if (!round)
			before = sleeps();
	}
	printf("%ld\n", sleeps() - before);
	free(code);
	return 0;
}
