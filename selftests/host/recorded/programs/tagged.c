// SPDX-License-Identifier: GPL-2.0
/* The same loop under two tags, then in a thread with an odd name, and then in a child. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <itrace/app.h>

static __attribute__((noipa)) void work(int trips)
{
	for (volatile int i = 0; i < trips; i++)
		;
}

static void *named(void *unused)
{
	prctl(PR_SET_NAME, "a\n\033[1m\xff");
	work(300);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	for (int round = 0; round < 3; round++) {
		itrace_tag(7);
		work(100);
		itrace_tag(UINT64_MAX);
		work(200);
	}
	itrace_tag(0);
	pthread_create(&thread, NULL, named, NULL);
	pthread_join(thread, NULL);
	if (!fork())
		work(400);
	wait(NULL);
	return 0;
}
