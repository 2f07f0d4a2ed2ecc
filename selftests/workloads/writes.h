/* SPDX-License-Identifier: GPL-2.0 */
/* What the workload "writes" tells its test about each case. */
#ifndef WORKLOAD_WRITES_H
#define WORKLOAD_WRITES_H

#include <stdint.h>

#define ARENA_SIZE	(64 * 1024)
#define POISON		0xa5
/* The arguments of the calls of getppid() around a case. */
#define CASE_BEGINS	0x5eed01
#define CASE_ENDS	0x5eed02

enum expectation {
	WRITES,		/* for certain, and perhaps elsewhere too */
	DOUBTS,		/* some bounded range may have been written */
	SILENT,
	ANYWHERE,
	FRAMES,		/* a signal's frame, which has holes */
};

/* The file is a series of these. */
struct write_case {
	char name[96];
	uint64_t arena;
	int64_t expectation;
	uint8_t before[ARENA_SIZE], after[ARENA_SIZE];
};

#endif
