/* SPDX-License-Identifier: GPL-2.0 */
/* Judges the current thread's accesses and frees by the blocks that they touch. */
#ifndef ANALYSIS_HEAP_ACCESS_H
#define ANALYSIS_HEAP_ACCESS_H

#include "analysis/heap/process.h"

/* Each takes an event of that kind. */
void heap_check_block(struct heap *heap, const struct itrace_event *event);
void heap_check_sysret(struct heap *heap, const struct itrace_event *event);
void heap_check_fault(struct heap *heap, const struct itrace_event *event);
/* @call frees an address in @block, which is no live block's start. */
void heap_bad_free(struct heap *heap, const struct open_call *call, struct heap_block *block);

#endif
