/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds and counts the paths that trips around loops take.
 *
 * Each call of a function keeps the blocks that it has run. A jump back to an
 * instruction among them closes a path, which is counted and cut out. So an outer
 * loop's path goes once through an inner loop, and no path holds a callee's code.
 */
#ifndef FORMATS_LOOP_PATHS_H
#define FORMATS_LOOP_PATHS_H

#include <itrace/itrace.h>

struct loop_path {
	const struct itrace_function *function;
	uint64_t jumps;		/* a hash of those taken, in which order does not count */
	uint64_t length;
	uint64_t trips;
	const struct itrace_insn *insns[];	/* from wherever it was first closed */
};

/* All zeroes at first */
struct loop_paths {
	struct itrace_table table;	/* of struct loop_path */
	struct itrace_array threads;
	size_t memory;
	bool thinned;			/* cold paths were forgotten to bound memory */
};

/* Needs ITRACE_READ_BLOCKS and ITRACE_READ_STACKS. */
int loop_paths_add(struct loop_paths *paths, struct itrace_reader *reader,
		   const struct itrace_event *event);
/* Those in which most instructions ran come first. */
void loop_paths_sort(struct loop_paths *paths);
void loop_paths_release(struct loop_paths *paths);

#endif
