// SPDX-License-Identifier: GPL-2.0
/*
 * Heap errors that no allocator minds, and then the fatal one that the argument names.
 * A comment names the kind of each.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <immintrin.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUG	static __attribute__((noinline)) void
/* The compiler knows nothing of the result. */
#define hide(value) ({ __auto_type hidden = (value); asm volatile("" : "+r"(hidden) : : "memory"); hidden; })

struct account {
	long links[2];		/* where allocators keep their lists */
	long balance;
	char name[40];
};

static volatile long sink;

BUG use_after_free(void)
{
	struct account *account = hide(calloc(1, sizeof(*account)));

	strcpy(account->name, "a name of some length");
	free(hide(account));
	sink = hide(account)->balance;				/* use-after-free */
	hide(account)->balance = 1;				/* use-after-free */
	sink = strlen(hide(account->name));			/* use-after-free */
	sink = strcmp(hide((char *)"a name"), hide(account->name));	/* use-after-free */
	for (int i = 0; i < 20; i++)
		hide(account)->name[i] = 'x';			/* use-after-free */
	hide(account);
}

BUG use_after_realloc(void)
{
	long *old = hide(malloc(32)), *neighbour = hide(malloc(32));
	long *new = hide(realloc(hide(old), 40000));

	sink = old[3];						/* use-after-free */
	free(new);
	free(neighbour);
}

/* Each size leaves room before the next block. */
BUG overflow_each_kind(void)
{
	void *aligned = NULL;
	char *blocks[10] = {
		malloc(17),
		calloc(3, 11),
		realloc(malloc(5), 49),
		reallocarray(NULL, 13, 5),
		memalign(64, 81),
		posix_memalign(&aligned, 32, 97) ? NULL : aligned,
		valloc(113),
		strdup(hide((char *)"four")),
		malloc(hide(0)),
		malloc(300001),
	};

	hide(blocks[0])[17] = 0;				/* overflow */
	hide(blocks[1])[33] = 0;				/* overflow */
	hide(blocks[2])[49] = 0;				/* overflow */
	hide(blocks[3])[65] = 0;				/* overflow */
	hide(blocks[4])[81] = 0;				/* overflow */
	hide(blocks[5])[97] = 0;				/* overflow */
	hide(blocks[6])[113] = 0;				/* overflow */
	hide(blocks[7])[5] = 0;					/* overflow */
	hide(blocks[8])[0] = 0;					/* overflow */
	hide(blocks[9])[300010] = 0;				/* overflow */
	*(long *)hide(blocks[0] + 16) = 0;			/* overflow */
	for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++)
		free(hide(blocks[i]));
}

BUG overflow_after_shrinking(void)
{
	char *block = hide(realloc(hide(malloc(104)), 90));

	block[96] = 0;						/* overflow */
	free(hide(block));
}

BUG overflow_in_library(void)
{
	static char source[20000] = "twenty characters...";
	char *small = hide(malloc(18)), *medium = hide(malloc(130)), *large = hide(malloc(16385));
	char *to = large;
	size_t count = 16389;

	strcpy(small, hide(source + 0));			/* overflow */
	sprintf(small, "%s%d", hide(source + 0), 7);		/* overflow */
	memset(medium, 0, hide(135));				/* overflow */
	memcpy(medium, source, hide(136));			/* overflow */
	memcpy(large, source, hide(16390));			/* overflow */
	asm volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");	/* overflow */
	free(hide(small));
	free(hide(medium));
	free(hide(large));
}

static __attribute__((noinline, target("avx"))) void store_masked(void)
{
	float *five = hide(malloc(5 * sizeof(float)));
	__m256 zeros = _mm256_setzero_ps();
	int on = hide(-1);

	_mm256_maskstore_ps(five, _mm256_setr_epi32(on, on, on, on, on, 0, 0, 0), zeros);
	_mm256_maskstore_ps(five, _mm256_setr_epi32(on, 0, 0, 0, 0, on, 0, 0), zeros); /* overflow */
	free(hide(five));
}

BUG written_by_kernel(void)
{
	int zeros = open("/dev/zero", O_RDONLY);
	char *buffer = hide(malloc(50));

	sink = read(zeros, buffer, hide(50));
	sink = read(zeros, buffer, hide(53));			/* overflow */
	free(hide(buffer));
	sink = read(zeros, hide(buffer + 16), 8);		/* use-after-free */
	close(zeros);
}

BUG free_twice(void)
{
	char *block = hide(malloc(200));

	free(hide(block));
	free(hide(block));					/* double-free */
	hide(0);
}

BUG use_after_unmapping(void)
{
	char *block = hide(malloc(1 << 22));

	free(hide(block));
	sink = block[70000];					/* unmapped use-after-free */
}

BUG write_before(void)
{
	char *first = hide(malloc(1000)), *second = hide(malloc(1000));

	second[-1] = 0;						/* before overflow */
	hide(first);
	hide(second);
}

BUG free_inside(void)
{
	free(hide((char *)calloc(1, 100) + 32));		/* inside invalid-free */
	hide(0);
}

int main(int argc, char **argv)
{
	use_after_free();
	use_after_realloc();
	overflow_each_kind();
	overflow_after_shrinking();
	overflow_in_library();
	store_masked();
	written_by_kernel();
	if (argc < 2)
		free_twice();
	else if (!strcmp(argv[1], "unmapped"))
		use_after_unmapping();
	else if (!strcmp(argv[1], "before"))
		write_before();
	else
		free_inside();
	_exit(0);
}
