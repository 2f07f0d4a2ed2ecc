/* SPDX-License-Identifier: GPL-2.0 */
/* What the current thread's calls of the allocator, and its system calls, do to the heap. */
#ifndef ANALYSIS_HEAP_CALLS_H
#define ANALYSIS_HEAP_CALLS_H

#include "analysis/heap/process.h"

void heap_enter(struct heap *heap, const struct itrace_frame *frame);
/* Ends @thread's innermost open call. */
void heap_leave(struct heap *heap, struct heap_thread *thread);
/* At the BLOCK event that begins @call */
void heap_start_call(struct heap *heap, struct open_call *call);
/* Takes a BLOCK event while there is an open call, once its accesses have been judged. */
void heap_follow_call(struct heap *heap, const struct itrace_event *event);
/* Takes a SYSCALL, SYSRET or REGION event. */
void heap_follow_mapping(struct heap *heap, const struct itrace_event *event);

#endif
