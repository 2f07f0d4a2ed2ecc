/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the calls of glibc's allocator, jemalloc and tcmalloc in every process of a trace. */
#ifndef ANALYSIS_HEAP_HEAP_H
#define ANALYSIS_HEAP_HEAP_H

#include "analysis/heap/errors.h"

/* What its reader needs. It must have no REPEATS and no selection. NO_INLINED is faster. */
#define HEAP_READ_FLAGS \
	(ITRACE_READ_BLOCKS | ITRACE_READ_STACKS | ITRACE_READ_REGISTERS | ITRACE_READ_MEMORY)

struct heap;

/* Only with @checks does it look at accesses, and find errors. */
struct heap *heap_create(struct itrace_reader *reader, bool checks);
/* Takes in every event, before any question about it. */
void heap_follow(struct heap *heap, const struct itrace_event *event);
/*
 * Checks a trace up to and including the instruction or fault at @position, with a reader
 * of its own. Only the errors of process @pid are kept. Destroy it before @trace is closed.
 */
struct heap *heap_check_until(struct itrace_reader *trace, uint32_t pid, uint64_t position);
void heap_destroy(struct heap *heap);

/* The reader that the stacks' functions and instructions belong to */
struct itrace_reader *heap_reader(const struct heap *heap);

/* The live block, or the freed one, that holds @address; or NULL. It lasts until the next event. */
const struct heap_block *heap_live_block(struct heap *heap, uint32_t pid, uint64_t address);
const struct heap_block *heap_freed_block(struct heap *heap, uint32_t pid, uint64_t address);
/* Whether @thread is running the allocator's code, or something that this has called */
bool heap_in_allocator(const struct heap *heap, const struct itrace_thread *thread);

/* After the last event. In order of position; they last as long as @heap. */
const struct heap_error *const *heap_errors(struct heap *heap, size_t *count);
/* Why the heap could not be followed at all, and how to record it; or NULL */
const char *heap_obstacle(const struct heap *heap);
/* Says on standard error what the trace has hidden. */
void heap_warn(const struct heap *heap);

#endif
