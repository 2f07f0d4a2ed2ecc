// SPDX-License-Identifier: GPL-2.0
/* Marks two windows with <itrace/app.h>. One tag is set outside them, and one within. */
#include <itrace/app.h>

static volatile int sink;

__attribute__((noipa)) void work(int rounds)
{
	while (rounds--)
		sink++;
}

__attribute__((noipa)) void window(uint64_t tag)
{
	itrace_start();
	work(3);
	itrace_tag(tag);
	work(5);
	itrace_stop();
}

int main(void)
{
	for (int i = 0; i < 2; i++) {
		work(100);
		itrace_tag(7);
		window(0x500000000);
	}
	return 0;
}
