/* SPDX-License-Identifier: GPL-2.0 */
/* Strings, files and waiting. */
#ifndef SELFTEST_UTIL_H
#define SELFTEST_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

char *format(const char *template, ...) __attribute__((format(printf, 1, 2)));
/* Makes room for element @count of an array that holds @count elements of @size bytes. */
void *grow(void *array, size_t count, size_t size);

/* The whole file, with a NUL after it. @size may be NULL. */
char *read_file(const char *path, size_t *size);
/* One write() to a file that exists. Returns 0 or the errno. */
int write_file(const char *path, const char *text);

/* The path of a program built from selftests/workloads/, or from the architecture's folder there. */
char *workload(const char *name);
/* A new path that ends in @name, in a folder that goes away when the test program ends. */
char *scratch(const char *name);

/* And keeps it there. A @tid of 0 is the caller. */
void move_to_cpu(pid_t tid, int cpu);

/* CLOCK_MONOTONIC. */
double seconds_now(void);

/* There a system call runs many times more instructions, and each step is slower too. */
bool on_debug_kernel(void);

/* True as soon as @condition is; false if it has not been for three minutes. */
#define eventually(condition) ({					\
	double deadline_ = seconds_now() + 180;				\
	int met_;							\
									\
	while (!(met_ = !!(condition)) && seconds_now() < deadline_)	\
		usleep(2000);						\
	met_;								\
})

#endif
