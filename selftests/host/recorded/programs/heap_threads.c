// SPDX-License-Identifier: GPL-2.0
/* The heap among threads and processes, in the way that the argument names. Errors have comments. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define RING		16
#define MESSAGES	900
#define WORKERS		3
/* Beyond the threads' caches, so that calloc() takes the last one that was freed */
#define LARGE		2001

static char *volatile shared;
static volatile long sink, unseen;
static sem_t asked, answered;

static void *release(void *block)
{
	free(block);
	return NULL;
}

static void in_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, argument);
	pthread_join(thread, NULL);
}

static void *overrun(void *block)
{
	((char *)block)[100] = 0;				/* bugs overflow */
	return NULL;
}

static void handle(int signal)
{
	sink = shared[2002];					/* bugs use-after-free */
}

static void make_errors(char *program)
{
	char *kept = malloc(100), *given = malloc(3000), *fence = malloc(3000);

	in_thread(overrun, kept);
	in_thread(release, given);
	sink = given[2000];					/* bugs use-after-free */
	shared = given;
	signal(SIGUSR1, handle);
	raise(SIGUSR1);
	if (!fork()) {
		sink = given[2001];				/* bugs use-after-free */
		release(kept);
		execl(program, program, "again", NULL);
	}
	wait(NULL);
	kept[50] = 1;
	free(fence);
	in_thread(release, kept);
	free(kept);						/* bugs double-free */
}

static void begin_again(void)
{
	shared = malloc(100 + unseen);
	shared[50] = 1;
	shared[101] = 1;					/* bugs overflow */
}

static char *make_message(unsigned int *seed)
{
	size_t size = 1 + rand_r(seed) % 90;
	char *message = memset(malloc(size + 1), 'm', size);

	message[size] = '\0';
	return message;
}

static void use_message(char *message)
{
	size_t length = strlen(message);

	message = realloc(message, length + 9);
	message[length + 8] = '\0';
	free(message);
}

/* Plain loads and stores are all that order the two ends. */
static char *_Atomic ring[RING];

static void *consume(void *unused)
{
	for (int i = 0; i < MESSAGES; i++) {
		char *message;

		for (int tries = 1; !(message = atomic_load_explicit(&ring[i % RING], memory_order_acquire)); tries++) {
			if (!(tries % 200))
				sched_yield();
		}
		atomic_store_explicit(&ring[i % RING], NULL, memory_order_release);
		use_message(message);
	}
	return NULL;
}

static void pass_without_locks(void)
{
	unsigned int seed = 1;
	pthread_t consumer;

	pthread_create(&consumer, NULL, consume, NULL);
	for (int i = 0; i < MESSAGES; i++) {
		char *message = make_message(&seed);

		while (atomic_load_explicit(&ring[i % RING], memory_order_acquire))
			sched_yield();
		atomic_store_explicit(&ring[i % RING], message, memory_order_release);
	}
	pthread_join(consumer, NULL);
}

static void *swap_messages(void *number)
{
	unsigned int seed = (long)number;

	for (int i = 0; i < MESSAGES / WORKERS; i++) {
		char *message = atomic_exchange(&ring[rand_r(&seed) % RING], make_message(&seed));

		if (message)
			use_message(message);
	}
	return NULL;
}

static void tick(int signal)
{
	shared[0]++;
}

/* Signals interrupt the allocator anywhere. */
static void churn(void)
{
	struct itimerval often = { { 0, 20000 }, { 0, 20000 } };
	pthread_t workers[WORKERS];

	shared = malloc(1);
	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &often, NULL);
	pass_without_locks();
	for (long i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, swap_messages, (void *)i);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	signal(SIGALRM, SIG_IGN);
}

/* A trace that lacks calloc() shows a use after free, and a double free. */
static void free_first(void)
{
	free(malloc(LARGE));
}

static void *allocate_again(void *unused)
{
	shared = calloc(1, LARGE);
	return NULL;
}

static void use_last(void)
{
	shared[LARGE - 1] = 1;
	free(shared);
}

static void overflow_last(void)
{
	shared = malloc(70 + unseen);
	shared[70] = 0;						/* last overflow */
}

static void *serve(void *unused)
{
	sem_wait(&asked);
	allocate_again(NULL);
	sem_post(&answered);
	sem_wait(&asked);
	return NULL;
}

static void ask_helper(void)
{
	free_first();
	sem_post(&asked);
	sem_wait(&answered);
	use_last();
}

/* It says when it is ready to be traced, and waits for a line. */
static void wait_for_tracer(void)
{
	char line;

	sink = write(STDOUT_FILENO, "\n", 1);
	sink = read(STDIN_FILENO, &line, 1);
}

int main(int argc, char **argv)
{
	pthread_t helper;

	if (!strcmp(argv[1], "bugs")) {
		make_errors(argv[0]);
		_exit(0);
	}
	if (!strcmp(argv[1], "again")) {
		begin_again();
		_exit(0);
	}
	if (!strcmp(argv[1], "churn")) {
		churn();
	} else if (!strcmp(argv[1], "alone")) {
		free_first();
		allocate_again(NULL);
		use_last();
	} else {
		shared = malloc(10);
		pthread_create(&helper, NULL, serve, NULL);
		if (argc > 2)
			wait_for_tracer();
		shared[9] = 0;
		free(shared);
		ask_helper();
		sem_post(&asked);
		pthread_join(helper, NULL);
	}
	overflow_last();
	return 0;
}
