// SPDX-License-Identifier: GPL-2.0
/* Makes a function of 203 instructions, runs it, and only then names it for perf. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
	/* mov $100, %ecx; nop; 1: dec %ecx; jnz 1b; ret */
	static const char code[] = "\xb9\x64\0\0\0\x90\xff\xc9\x75\xfc\xc3";
	void *memory = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	memcpy(memory, code, sizeof(code));
	((void (*)(void))memory)();
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map)
		return 1;
	fprintf(map, "%lx %zx JS:*spin app.js:3\n", (unsigned long)memory, sizeof(code));
	return fclose(map);
}
