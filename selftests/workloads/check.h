/* SPDX-License-Identifier: GPL-2.0 */
/* How a workload checks itself: it exits with 1 at the first thing wrong. */
#ifndef WORKLOAD_CHECK_H
#define WORKLOAD_CHECK_H

#include <err.h>
#include <errno.h>

#define check(condition)							\
	((condition) ? (void)0 : errx(1, "%s:%d: %s is false (errno %d)",	\
				      __FILE__, __LINE__, #condition, errno))

static inline void check_equal_at(const char *file, int line, const char *text,
				  unsigned long long got, unsigned long long want)
{
	if (got != want)
		errx(1, "%s:%d: %s is %#llx, not %#llx", file, line, text, got, want);
}

#define check_equal(got, want) check_equal_at(__FILE__, __LINE__, #got, got, want)

#endif
