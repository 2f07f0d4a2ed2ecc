// SPDX-License-Identifier: GPL-2.0
/*
 * meddler DEED: a thread does that to all that itrace has mapped into the process,
 * while another runs a hot loop. Unless the deed is to scribble, the loop's results must be right.
 * Prints "meddling" once it has found something.
 */
/* selftest: x86 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"

#define PAGE		4096
#define ROUNDS		500
#define PARTS_MAX	16
#define NR_MSEAL	462
#define SCRIBBLES	20000
#define LOG_IN_USE	(128 * 1024)	/* at the end of the data */

static struct part {
	uint64_t *start;
	size_t size;
	bool code;
} parts[PARTS_MAX];

static unsigned long laps;
static bool finished;

static void run_on(int cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	check(!sched_setaffinity(0, sizeof(set), &set));
}

static void __attribute__((noipa)) add(unsigned long *sum, unsigned long amount)
{
	char bytes[8], *to = bytes;
	const void *from = &amount;
	size_t count = sizeof(bytes);

	asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
	__atomic_fetch_add(sum, amount, __ATOMIC_RELAXED);
}

static void *run_laps(void *unused)
{
	run_on(0);
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED)) {
		unsigned long sum = 0;

		for (unsigned long i = 0; i < ROUNDS; i++)
			add(&sum, i);
		check_equal(sum, ROUNDS * (ROUNDS - 1) / 2);
		/* The trace stays short, however long the other thread takes. */
		if (__atomic_add_fetch(&laps, 1, __ATOMIC_RELAXED) > 200)
			usleep(10000);
	}
	return NULL;
}

static void await_laps(unsigned long count)
{
	count += __atomic_load_n(&laps, __ATOMIC_RELAXED);
	while (__atomic_load_n(&laps, __ATOMIC_RELAXED) < count)
		usleep(500);
}

static size_t find_parts(void)
{
	static char text[16384];
	int maps = open("/proc/self/maps", O_RDONLY);
	size_t count = 0, size = 0;
	ssize_t got;

	while ((got = read(maps, text + size, sizeof(text) - 1 - size)) > 0)
		size += got;
	text[size] = '\0';
	close(maps);
	for (char *line = strtok(text, "\n"); line && count < PARTS_MAX; line = strtok(NULL, "\n")) {
		unsigned long start = strtoul(line, &line, 16), end = strtoul(line + 1, &line, 16);

		if (strstr(line, " /itrace (deleted)"))
			parts[count++] = (struct part){ (void *)start, end - start, line[3] == 'x' };
	}
	return count;
}

static uint64_t draw(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005 + 1442695040888963407;
	return state ^ state >> 32;
}

static volatile uint64_t *in_log(const struct part *part)
{
	return part->start + (part->size - 8 - draw() % LOG_IN_USE) / 8;
}

static void scribble_on_log(const struct part *part)
{
	for (int i = 0; !part->code && i < SCRIBBLES; i++)
		*in_log(part) = draw();
}

/* So that the heads of entries are good ones, in the wrong places. */
static void shuffle_log(const struct part *part)
{
	for (int i = 0; !part->code && i < SCRIBBLES; i++)
		*in_log(part) = *in_log(part);
}

static void scribble_on_slots(const struct part *part)
{
	for (int i = 0; !part->code && i < SCRIBBLES; i++)
		((volatile uint64_t *)part->start)[draw() % 128] ^= 1ULL << draw() % 64;
}

static void unmap(const struct part *part)
{
	check(!munmap(part->start, part->size));
}

static void punch(const struct part *part)
{
	check(!munmap(part->start + PAGE / 8, PAGE));
}

static void map_over(const struct part *part)
{
	check(mmap(part->start, part->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		   -1, 0) == part->start);
}

static void move(const struct part *part)
{
	void *to = mmap(NULL, part->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(mremap(part->start, part->size, part->size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
}

static void protect(const struct part *part)
{
	check(!mprotect(part->start, part->size, PROT_NONE));
}

static void discard(const struct part *part)
{
	check(!madvise(part->start, part->size, MADV_DONTNEED));
}

static void seal(const struct part *part)
{
	check(!syscall(NR_MSEAL, part->start, part->size, 0) || errno == ENOSYS);
}

static void overstep(const struct part *part)
{
	int memory = open("/proc/self/mem", O_RDWR);

	check(mprotect(part->start, part->size, PROT_READ | PROT_WRITE | PROT_EXEC));
	check(pwrite(memory, "", 1, (off_t)part->start) < 0);
	check(madvise(part->start, part->size, MADV_DOFORK));
	check(mremap(part->start, part->size, 2 * part->size, MREMAP_MAYMOVE) == MAP_FAILED);
	check(!mlock(part->start, part->size));
	close(memory);
}

static const struct deed {
	const char *name;
	void (*run)(const struct part *part);
} deeds[] = {
	{ "scribble_on_log", scribble_on_log }, { "scribble_by_shuffling", shuffle_log },
	{ "scribble_on_slots", scribble_on_slots }, { "unmap", unmap }, { "punch", punch },
	{ "map_over", map_over }, { "move", move }, { "protect", protect }, { "discard", discard },
	{ "seal", seal }, { "overstep", overstep },
};

int main(int argc, char **argv)
{
	const struct deed *deed = deeds;
	pthread_t thread;
	size_t count;

	check(argc == 2);
	while (strcmp(deed->name, argv[1]))
		check(++deed < deeds + sizeof(deeds) / sizeof(*deeds));
	check(!setrlimit(RLIMIT_CORE, &(struct rlimit){}));
	run_on(1);
	check(!pthread_create(&thread, NULL, run_laps, NULL));
	await_laps(4);
	count = find_parts();
	check(count);
	check(write(STDOUT_FILENO, "meddling\n", 9) == 9);

	/* A loop whose registers are spoiled may never end. */
	if (strstr(deed->name, "scribble"))
		check(!setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 400000 }, NULL));
	for (size_t i = 0; i < count; i++)
		deed->run(&parts[i]);
	await_laps(4);
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	check(!pthread_join(thread, NULL));
	raise(SIGSTOP);
	return 0;
}
