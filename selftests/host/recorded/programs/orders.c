// SPDX-License-Identifier: GPL-2.0
/* Two threads take three orders each, whose text is made outside the function that takes them. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

volatile long sink;

/* It overwrites the first text, once it has read it, and the second before that. */
__attribute__((noipa)) int take(char *text, char *scratch, int id)
{
	volatile char *both[] = { text, scratch };
	int length = 0;

	for (int i = 0; i < 2; i++)
		both[1][i] = "x"[i];
	sink = both[1][0] + both[1][1];
	while (both[0][length])
		length++;
	both[0][0] = '#';
	sink = getppid();
	return length + id;
}

__attribute__((noipa)) long take_all(long first, int count)
{
	long total = 0;

	for (int i = 0; i < count; i++) {
		char text[128], scratch[128] = "old";

		snprintf(text, sizeof(text), "order %ld", first + i);
		total += take(text, scratch, first + i);
	}
	return total;
}

static void *work(void *first)
{
	sink = take_all((long)first, 3);
	return NULL;
}

__attribute__((noipa)) void handle(int number)
{
	sink = number;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, (void *)20);
	work((void *)10);
	pthread_join(thread, NULL);
	signal(SIGUSR1, handle);
	raise(SIGUSR1);
	return argc - 1;
}
