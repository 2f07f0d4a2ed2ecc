// SPDX-License-Identifier: GPL-2.0
/* One thread keeps storing new values, while another loads them with no synchronisation. */
#include <pthread.h>

#define LOADS	60

static volatile long shared, is_over;

static __attribute__((noipa)) void arrive(long value)
{
}

static void *store(void *unused)
{
	for (long i = 1; !is_over; i++)
		shared = i;
	return NULL;
}

int main(void)
{
	pthread_t thread;
	long last = 0;

	pthread_create(&thread, NULL, store, NULL);
	for (int i = 0; i < LOADS;) {
		long value = shared;

		if (value - last > 1000) {
			arrive(value);
			last = value;
			i++;
		}
	}
	is_over = 1;
	return pthread_join(thread, NULL);
}
