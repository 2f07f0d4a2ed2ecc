// SPDX-License-Identifier: GPL-2.0

#include <err.h>

#include <itrace/itrace.h>

#include "file.h"

static struct itrace_writer *writer;
static u64 spent;

u64 nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void check(int result)
{
	if (result < 0)
		errx(2, "%s", itrace_error());
}

void file_open(int fd)
{
	check(itrace_writer_open(&writer, fd, 1));
}

void file_write(const void *chunk, size_t size)
{
	spent -= nanoseconds(CLOCK_THREAD_CPUTIME_ID);
	check(itrace_writer_write(writer, 0, chunk, size));
	spent += nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

void file_close(void)
{
	spent -= nanoseconds(CLOCK_THREAD_CPUTIME_ID);
	check(itrace_writer_close(writer, true));
	spent += nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

double file_seconds(void)
{
	return spent / 1e9;
}
