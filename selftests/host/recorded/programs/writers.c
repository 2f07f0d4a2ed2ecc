// SPDX-License-Identifier: GPL-2.0
/* Accesses that a plain load or store does not show. The first argument picks one. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <immintrin.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART	__attribute__((noipa))
#define PAGE	4096

static volatile long balance, baton, sink;
static int lanes[8], table[256] = { 1 };
static pthread_spinlock_t lock;
static long turns;

static APART void stale(void)
{
	balance = 7;
	lanes[2] = 7;
	lanes[4] = 7;
}

static APART void store_masked(__m256i mask)
{
	_mm256_maskstore_epi32(lanes, mask, mask);	/* masked */
}

static APART void gather(int secret)
{
	sink = _mm256_cvtsi256_si32(_mm256_i32gather_epi32(table, _mm256_set1_epi32(secret), 4));
}

static APART void look_up(const char *pages, int secret)
{
	sink = pages[secret * PAGE];
}

/* Two threads, on CPUs of their own, take turns to store 1, 2, 3 and so on. */
static void *pass_baton(void *id)
{
	cpu_set_t cpus = {};
	long seen;

	CPU_SET((long)id, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	do {
		pthread_spin_lock(&lock);
		seen = baton;
		if (seen < turns && seen % 2 == (long)id)
			baton = seen + 1;
		pthread_spin_unlock(&lock);
		sched_yield();
	} while (seen < turns);
	return NULL;
}

static APART void retry(int times)
{
	while (times--)
		sink++;
}

static APART void serve(int size)
{
	if (size > 100)	/* large */
		retry(size);
	sink = size;
}

static void *serve_small(void *unused)
{
	serve(3);
	return NULL;
}

int main(int argc, char **argv)
{
	int number = atoi(argv[2]);
	pthread_t thread;

	stale();
	switch (*argv[1]) {
	case 'w':
		store_masked(_mm256_setr_epi32(0, 0, -1, -1, 0, 0, 0, 0));
		return read(open("/dev/zero", O_RDONLY), (void *)&balance, number) != number;
	case 'g':
		gather(number);
		return 0;
	case 'p':
		look_up(mmap(NULL, 256 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), number);
		return 0;
	case 's':
		serve(1);
		serve(number);
		pthread_create(&thread, NULL, serve_small, NULL);
		return pthread_join(thread, NULL);
	default:
		turns = number;
		pthread_spin_init(&lock, 0);
		pthread_create(&thread, NULL, pass_baton, (void *)1);
		pass_baton(NULL);
		return pthread_join(thread, NULL);
	}
}
