/* SPDX-License-Identifier: GPL-2.0 */
/* A child of the test that runs one of its functions, and pauses where the test is to act. */
#ifndef TRACE_SUBJECT_H
#define TRACE_SUBJECT_H

#include "group.h"

/* Returns at its first pause. */
pid_t subject_start(void (*run)(void));
/* For the child, in any one thread at a time. It makes raw system calls only. */
void subject_pause(void);
/* Lets it run to its next pause. */
void subject_continue(void);

/* The same with @group recording, from the pause on. Returns a glob for the trace. */
char *subject_record(struct group *group);
/* Reads its memory, and returns whether all of it was there. */
bool subject_read(uint64_t address, void *to, size_t size);

#endif
