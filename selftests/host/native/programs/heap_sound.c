// SPDX-License-Identifier: GPL-2.0
/* Correct uses of the heap that look like errors, and then one error, to show that it is followed. */
#define _GNU_SOURCE
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <wchar.h>

#define ROW	48
#define MIB	(1 << 20)

#pragma weak mallocx
#pragma weak rallocx
#pragma weak xallocx
#pragma weak sallocx
#pragma weak sdallocx
void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
size_t sallocx(const void *block, int flags);
void sdallocx(void *block, size_t size, int flags);

static volatile size_t sink, huge = 1UL << 62, unseen;
static char *volatile last;

static void scan(char *text, char *copy, size_t size)
{
	wchar_t *wide = (wchar_t *)text;
	size_t length = size / sizeof(*wide);

	memset(text, 'a', size - 1);
	text[size - 1] = '\0';
	strcpy(copy, text);
	sink = strlen(text) + strnlen(text, huge) + strcmp(text, copy) + strcasecmp(copy, text) +
	       strncmp(text, copy, huge) + memcmp(text, copy, size) + !strchr(text, 'b') +
	       !strrchr(text, 'b') + !memchr(text, 'b', size) + !memrchr(text, 'b', size) +
	       !rawmemchr(text, 0) + strspn(text, copy) + strcspn(text, "bc") + !strstr(text, "ab") +
	       strlen(text + size - 1) + strcmp(text + size / 2, copy + size / 2);
	*copy = '\0';
	strcat(copy, text);
	strncpy(copy, text + size / 2, size);
	memmove(text, copy, size);
	if (length) {
		wmemset(wide, 'a', length - 1);
		wide[length - 1] = 0;
		sink = wcslen(wide) + !wcschr(wide, 'b') + wcscmp(wcscpy((wchar_t *)copy, wide), wide);
	}
}

/* Every string has freed neighbours, and the last free leaves its address in registers. */
static void scan_between_freed(size_t size)
{
	char *row[ROW];

	for (int i = 0; i < ROW; i++)
		row[i] = i % 3 ? malloc(size) : reallocarray(NULL, 1, size);
	for (int i = 0; i < ROW; i += 2)
		free(row[i]);
	for (int i = 1; i < ROW; i += 4) {
		scan(row[i], row[i + 2], size);
		free(row[i]);
		free(row[i + 2]);
	}
}

static void use_all_there_is(void)
{
	char *block = malloc(33);

	memset(block, 1, malloc_usable_size(block));
	last = realloc(block, huge);
	last = reallocarray(block, huge, huge);
	last = calloc(huge, huge);
	memset(block, 2, 33);
	for (size_t size = 1; size < 4 * MIB; size = size * 3 + 1) {
		last = realloc(block, size);
		block = last;
		block[size - 1] = block[0] = 3;
	}
	free(realloc(block, 0));
	if (!mallocx)
		return;
	block = rallocx(mallocx(100, 0), 20000, 0);
	memset(block, 4, sallocx(block, 0));
	memset(block, 5, xallocx(block, 20000, 50000, 0));
	sdallocx(block, sallocx(block, 0), 0);
}

/* The program maps memory where blocks were. */
static void map_over_freed(void)
{
	char *blocks[40], *own;

	free(memset(malloc(40 * MIB), 1, 4096));
	own = mmap(NULL, 40 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t at = 0; at < 40 * MIB; at += MIB)
		own[at + 64]++;
	munmap(own, 40 * MIB);
	for (int i = 0; i < 40; i++)
		blocks[i] = malloc(100000);
	for (int i = 0; i < 40; i++)
		free(blocks[i]);
	malloc_trim(0);
	own = sbrk(MIB);
	for (size_t at = 0; at < MIB; at += 4096)
		own[at]++;
}

static ucontext_t caller, coroutine;

static void run_on_heap(void)
{
	free(strdup("in a coroutine"));
}

static void switch_stacks(void)
{
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, run_on_heap, 0);
	swapcontext(&caller, &coroutine);
	free(coroutine.uc_stack.ss_sp);
}

/* Beyond the deepest stack that the reader keeps */
static void descend(int depth)
{
	char *block = calloc(1, 40);

	if (depth)
		descend(depth - 1);
	block[39]++;
	free(block);
}

int main(int argc, char **argv)
{
	static const size_t sizes[] = { 1, 3, 8, 15, 16, 24, 31, 32, 33, 64, 72, 160, 192, 257, 700 };
	char *block = malloc(19);

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
		scan_between_freed(sizes[i]);
	use_all_there_is();
	map_over_freed();
	switch_stacks();
	block[19 + unseen] = 0;					/* overflow */
	free(block);
	descend(4200);
	return 0;
}
