// SPDX-License-Identifier: GPL-2.0
/* Says whether the kernel can read a page that a protection key closes. On hardware it cannot. */
/* selftest: x86 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

int main(void)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int key = pkey_alloc(0, PKEY_DISABLE_ACCESS), ends[2];

	check(page != MAP_FAILED && key > 0 && !pipe(ends));
	page[0] = 1;
	check(!pkey_mprotect(page, 4096, PROT_READ | PROT_WRITE, key));
	printf("the kernel %s the key\n", write(ends[1], page, 1) == 1 ? "ignored" : "obeyed");
	return 0;
}
