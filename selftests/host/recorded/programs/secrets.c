// SPDX-License-Identifier: GPL-2.0
/*
 * secrets HOW GUESS: handles a guess of 8 letters in ways that leak it, or do not.
 * HOW is a letter, so that choosing takes the same path whatever the stack's alignment.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LENGTH	8
#define TABLE	256
#define APART	__attribute__((noipa))

static const char password[LENGTH] = "password";
static unsigned char sbox[TABLE];
static volatile int result;

static APART int leaky_equal(const char *a, const char *b)
{
	for (int i = 0; i < LENGTH; i++) {
		if (a[i] != b[i])	/* early exit */
			return 0;
	}
	return 1;
}

static APART int steady_equal(const char *a, const char *b)
{
	int difference = 0;

	for (int i = 0; i < LENGTH; i++)
		difference |= a[i] ^ b[i];
	return !difference;
}

static APART int look_up(const unsigned char *table, unsigned char index)
{
	return table[index];	/* lookup */
}

/* It reads every entry. */
static APART int scan(const unsigned char *table, unsigned char index)
{
	int found = 0;

	for (int i = 0; i < TABLE; i++)
		found |= table[i] & -(i == index);
	return found;
}

static APART int realigned(const char *guess)
{
	char copy[LENGTH] __attribute__((aligned(64)));

	for (int i = 0; i < LENGTH; i++)
		copy[i] = guess[i];
	return steady_equal(copy, password);
}

static APART int verify(char how, const char *guess, unsigned char *const tables[4])
{
	int sum = 0;

	if (how == 'l')
		return leaky_equal(guess, password);
	if (how >= '0' && how <= '3')
		return look_up(tables[how - '0'], guess[LENGTH - 1]);
	for (int i = 0; i < 4; i++)
		sum += scan(tables[i], guess[LENGTH - 1]);
	return sum + steady_equal(guess, password) + realigned(guess);
}

static void *steady_thread(void *guess)
{
	result = steady_equal(guess, password);
	return NULL;
}

static void *leaky_thread(void *guess)
{
	result = leaky_equal(guess, password);
	return NULL;
}

/* The one that leaks is the second thread of the second child. */
static void in_children(char *guess)
{
	for (int i = 0; i < 2; i++) {
		pthread_t threads[2];
		char copy[LENGTH];

		if (fork())
			continue;
		for (int k = 0; k < LENGTH; k++)
			copy[k] = guess[k];
		pthread_create(&threads[0], NULL, steady_thread, copy);
		pthread_create(&threads[1], NULL, i ? leaky_thread : steady_thread, copy);
		pthread_join(threads[0], NULL);
		pthread_join(threads[1], NULL);
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
}

int main(int argc, char **argv)
{
	unsigned char local[TABLE] = {};
	unsigned char *tables[] = {
		sbox, local, calloc(1, TABLE),
		mmap(NULL, TABLE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	};

	if (argv[1][0] == 'f')
		in_children(argv[2]);
	else
		result = verify(argv[1][0], argv[2], tables);
	free(tables[2]);
	return 0;
}
