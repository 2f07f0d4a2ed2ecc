/* SPDX-License-Identifier: GPL-2.0 */
/* A thread for each of a session's buffers, copying it to a recorded file. */
#ifndef CLI_RECORD_DRAIN_H
#define CLI_RECORD_DRAIN_H

#include <pthread.h>
#include <stdatomic.h>

#include <itrace/itrace.h>

#include "cli/record/activity.h"

struct drain_thread {
	struct drain *drain;
	unsigned int buffer;
	int fd;
	pthread_t id;
	struct activity activity;	/* all but waiting for data */
};

struct drain {
	struct itrace_writer *writer;	/* NULL only waits for the end */
	int wakeup;		/* an eventfd, raised when a thread ends */
	atomic_uint running;
	unsigned int count;
	struct drain_thread *threads;

	_Atomic(char *) error;	/* the first that a thread met */
};

/* Both die on failure. A buffer gives end-of-file if started before the group has a target. */
void drain_open(struct drain *drain, struct itrace_session *session, struct itrace_writer *writer);
void drain_start(struct drain *drain);
/* Whether the group has no target left. This consumes nothing. */
bool drain_has_ended(const struct drain *drain);
/* Waits for the threads, which end once that is so. */
void drain_finish(struct drain *drain);

/* CLOCK_MONOTONIC */
double seconds_now(void);

#endif
