/* SPDX-License-Identifier: LGPL-2.1 */
/* Reading only a part of a trace. Part of <itrace/itrace.h>. */
#ifndef ITRACE_SELECT_H
#define ITRACE_SELECT_H

#include <itrace/read.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An instruction is given if it passes every test. A field that is 0 tests nothing. */
struct itrace_selection {
	size_t size;		/* sizeof(struct itrace_selection) */
	/* A thread passes if it is in either list, but see @in_both_lists. */
	const uint32_t *pids;
	size_t pid_count;
	const uint32_t *tids;
	size_t tid_count;
	const char *object;	/* a path, a file's name, a glob, or a stem such as libc */
	/* By the numbers of the WINDOW events that open them. Without a last, the first alone. */
	uint64_t first_window;
	uint64_t last_window;
	/* Of the instructions that pass the tests above, in the order of reading */
	uint64_t skip;
	uint64_t count;
	/* Not 0: a thread must be in each of the lists that is not empty. */
	uint64_t in_both_lists;
	/*
	 * Not 0: if the stretch is the only test, @skip is a position. What lies before
	 * it need not be read, so its events and its part of the totals may be missing.
	 */
	uint64_t may_seek;
};

/*
 * Copies @selection. Only before the first event.
 *
 * Threads that do not pass give no events. Outside the windows and the stretch,
 * the others give only those that tell their state: MAP, COMM, START, STOP,
 * FORK, EXEC, EXIT, LOST, VALUE and REGION. Reading ends with the stretch. Call
 * stacks are followed through all that is left out, and itrace_totals() counts it.
 */
int itrace_select(struct itrace_reader *reader, const struct itrace_selection *selection);

/* At the end: fails with -ENOENT, naming the test, if a selection left no instruction. */
int itrace_check_selection(const struct itrace_reader *reader);

/* Reads a count as people type it: 1000000, 1,000,000, 1e6, 1M or 2.5k. */
int itrace_parse_count(const char *text, uint64_t *count);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_SELECT_H */
