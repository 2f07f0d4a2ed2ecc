// SPDX-License-Identifier: GPL-2.0
/* Calls through a stub: once to bind it, and then bound. */
#include <unistd.h>

int main(void)
{
	getppid();
	getppid();
	return 0;
}
