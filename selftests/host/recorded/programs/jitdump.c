// SPDX-License-Identifier: GPL-2.0
/*
 * Makes three loops at one address, and names them in the jitdump file that it puts in the folder
 * argv[1]. A child runs one. The file is buffered, so no system call tells when they change.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static FILE *dump;
static char *memory;

/* Of 2 * @turns + 2 instructions */
static void compile(const char *name, uint8_t turns)
{
	/* mov $turns, %ecx; 1: dec %ecx; jnz 1b; ret */
	const uint8_t code[16] = { 0xb9, turns, 0, 0, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3 };
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t vma, address, length, index;
	} load = {
		.size = sizeof(load) + strlen(name) + 1 + sizeof(code),
		.vma = (uintptr_t)memory,
		.address = (uintptr_t)memory,
		.length = sizeof(code),
		.index = turns,
	};
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	load.time = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
	memcpy(memory, code, sizeof(code));
	fwrite(&load, sizeof(load), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, sizeof(code), 1, dump);
}

static void run(void)
{
	((void (*)(void))memory)();
}

int main(int argc, char **argv)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };
	char path[256];

	snprintf(path, sizeof(path), "%s/jit-%d.dump", argv[1], getpid());
	dump = fopen(path, "w+");
	if (!dump || mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return 1;
	fwrite(header, sizeof(header), 1, dump);
	memory = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	compile("forked", 10);
	if (!fork()) {
		run();
		_exit(0);
	}
	wait(NULL);
	compile("first", 100);
	run();
	compile("second", 200);
	run();
	return fclose(dump);
}
