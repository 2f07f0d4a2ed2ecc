// SPDX-License-Identifier: GPL-2.0
/*
 * What a debugger meets in one thread: a system call that writes, a signal, the vdso, a child,
 * libraries that take turns at one address, and an exec. With -DPLUGIN=name it is such a library.
 */
#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef PLUGIN

__thread int visits = 40;

int PLUGIN(int guest)
{
	int room = guest + 1;

	visits += 2;
	return room;	/* visited */
}

int (*entry)(int) = PLUGIN;

#else

static char letter[8] = "old";
static volatile int signals;
static int total;

static void on_signal(int number)
{
	signals += number;
}

static int square(int side)
{
	int area = side * side;

	return area;
}

static void visit(const char *path, int guest)
{
	void *library = dlopen(path, RTLD_NOW);
	void *entry = dlsym(library, "entry");

	total += (*(int (**)(int))entry)(guest);
	dlclose(library);
}

static void in_child(void)
{
	_exit(square(3));
}

int main(int argc, char **argv)
{
	struct timespec now;
	int ends[2];

	if (argc < 3)
		return square(2);
	for (int i = 0; i < 10; i++)
		total += square(i);	/* sums */
	pipe(ends);
	write(ends[1], "new", 4);
	read(ends[0], letter, sizeof(letter));	/* reads */
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	clock_gettime(CLOCK_MONOTONIC, &now);
	visit(argv[1], 1);
	visit(argv[2], 2);
	if (!fork())
		in_child();
	wait(NULL);
	execv(argv[3], argv + 3);
}

#endif
