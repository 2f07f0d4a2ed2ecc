/* SPDX-License-Identifier: GPL-2.0 */
/* Which memory nothing but a process's one thread and its system calls can write. */
#ifndef CLI_VERIFY_PRIVACY_H
#define CLI_VERIFY_PRIVACY_H

#include "support/need.h"

struct privacy {
	struct itrace_table processes;
};

/* Takes every event but instructions, with those of ITRACE_READ_MEMORY. */
void privacy_follow(struct privacy *privacy, const struct itrace_event *event);
/* For an access of the instruction @event. It is slow. */
bool is_private(const struct privacy *privacy, const struct itrace_event *event,
		const struct itrace_access *access);
void privacy_destroy(struct privacy *privacy);

#endif
