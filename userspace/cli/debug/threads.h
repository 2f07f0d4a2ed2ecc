/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that gdb is shown, and which of them it means. */
#ifndef CLI_DEBUG_THREADS_H
#define CLI_DEBUG_THREADS_H

#include "cli/debug/server.h"

/* Appends a struct itrace_live_thread for each. */
int list_threads(struct server *server, struct vector *threads);
/* gdb lists them when it has stopped for its user, which ends any step and answers any Ctrl-C. */
void note_user_stop(struct server *server);
/* Returns whether it is among those. */
int has_thread(struct server *server, uint32_t tid);

/*
 * A step backwards names no thread, and once gdb has looked at several it may mean any. But told
 * that a thread has loaded a library, gdb resumes that thread as it had meant to: with a step
 * only if it is the one. So the suspects are tried in turn.
 *
 * Takes each request to move all threads backwards. Returns 1 with a @tid to try, or else 0 with
 * the one that @steps, or 0 if none does.
 */
int find_stepper(struct server *server, bool steps, uint32_t *tid);

#endif
