/* SPDX-License-Identifier: GPL-2.0 */
/* Carries out a plan in a group of its own. */
#ifndef CLI_RECORD_RECORDING_H
#define CLI_RECORD_RECORDING_H

#include "cli/record/plan.h"

struct observer {
	/* If set, each new thread waits until this has seen it. @number is as in its counters. */
	void (*new_thread)(void *context, struct itrace_session *session, pid_t tid, uint64_t number,
			   bool is_command);
	/* Tracing has ended well, and the group still exists. */
	void (*conclude)(void *context, struct itrace_session *session);
	void *context;
};

/* Returns an exit status, or ends this process as the command ended. */
int recording_run(const struct plan *plan, const struct observer *observer);

#endif
