/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stops tracing when targets wait for a recorder that waits for I/O. A target
 * may be what serves that I/O, through any number of mounts and block devices,
 * so nothing could tell beforehand.
 */
#ifndef CLI_RECORD_STALL_H
#define CLI_RECORD_STALL_H

#include <sys/stat.h>

#include "cli/record/drain.h"

#define STALL_SECONDS	5

struct stall_guard {
	struct itrace_session *session;
	struct drain *drain;
	struct activity *supervisor;	/* the thread that held targets wait for */
	int output;			/* or -1 */
	bool waits_for_room;		/* on_full is "wait" */

	struct stat output_status;
	bool tripped;			/* read this after stall_guard_stop() */
	int quit;			/* an eventfd */
	pthread_t thread;
};

/* The first five members must be set. Dies on failure. */
void stall_guard_start(struct stall_guard *guard);
void stall_guard_stop(struct stall_guard *guard);

#endif
