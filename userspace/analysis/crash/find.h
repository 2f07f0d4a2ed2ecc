/* SPDX-License-Identifier: GPL-2.0 */
/* Which processes of a trace crashed, and where. */
#ifndef ANALYSIS_CRASH_FIND_H
#define ANALYSIS_CRASH_FIND_H

#include "analysis/origin/stage.h"

struct crash {
	/* Where it began, which for a signal without a fault is the thread's last instruction */
	struct instant at;
	uint64_t position;	/* the one after that instruction, as a fault's is */
	uint32_t machine;
	int signal;
	int code;		/* si_code */
	uint64_t address;	/* of a fault, as the kernel gave it */
	bool is_sent;		/* by another thread or process */

	/* If the signal went to a handler: how the process then ended, as from wait() */
	bool was_handled;
	int status;
};

bool is_crash_signal(int64_t number);
/* Appends a struct crash for each process that crashed, the earliest first. */
void crashes_find(struct stage *stage, struct vector *crashes);

#endif
