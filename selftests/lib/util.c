// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "isa.h"
#include "util.h"

char *format(const char *template, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, template);
	if (vasprintf(&text, template, arguments) < 0)
		err(1, "format");
	va_end(arguments);
	return text;
}

void *grow(void *array, size_t count, size_t size)
{
	/* The capacity is the next power of two. */
	if (count & (count - 1))
		return array;
	array = reallocarray(array, count ? 2 * count : 1, size);
	if (!array)
		err(1, "grow");
	return array;
}

char *read_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char block[65536], *text;
	size_t length;
	FILE *copy = open_memstream(&text, &length);
	ssize_t got;

	if (fd < 0 || !copy)
		err(1, "%s", path);
	while ((got = read(fd, block, sizeof(block))) > 0)
		fwrite(block, 1, got, copy);
	if (got < 0 || fclose(copy))
		err(1, "reading %s", path);
	close(fd);
	if (size)
		*size = length;
	return text;
}

int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	ssize_t written;
	int error;

	if (fd < 0)
		return errno;
	written = write(fd, text, strlen(text));
	error = written < 0 ? errno : 0;
	if (!error && (size_t)written != strlen(text))
		errx(1, "%s took only %zd bytes of '%s'", path, written, text);
	close(fd);
	return error;
}

char *workload(const char *name)
{
	const char *folder = getenv("ITRACE_WORKLOADS");
	char *own;

	if (!folder)
		errx(1, "ITRACE_WORKLOADS is not set: this program is for the test guest");
	own = format("%s/%s/%s", folder, ISA_NAME, name);
	return access(own, F_OK) ? format("%s/%s", folder, name) : own;
}

char *scratch(const char *name)
{
	char *folder = format("%s/XXXXXX", getenv("TMPDIR") ?: "/tmp");

	if (!mkdtemp(folder))
		err(1, "%s", folder);
	return format("%s/%s", folder, name);
}

void move_to_cpu(pid_t tid, int cpu)
{
	cpu_set_t one = {};

	CPU_SET(cpu, &one);
	if (sched_setaffinity(tid, sizeof(one), &one))
		err(1, "CPU %d", cpu);
}

double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

bool on_debug_kernel(void)
{
	return !access("/proc/lockdep", F_OK);
}
