/* SPDX-License-Identifier: GPL-2.0 */
/* Prints heap errors and blocks, for check and crash. */
#ifndef CLI_COMMON_HEAP_ERROR_H
#define CLI_COMMON_HEAP_ERROR_H

#include "analysis/heap/heap.h"
#include "cli/common/backtrace.h"

/* With its inlined calls. @reader is heap_reader(). */
void backtrace_of_heap(struct backtrace *backtrace, struct itrace_reader *reader,
		       const struct heap_stack *stack);
/* Where @address is in @block, and the stacks that freed and allocated that */
void heap_block_print(const struct heap_block *block, uint64_t address,
		      struct itrace_reader *reader, FILE *out);
/* What happened, with its stack, and then its block as above */
void heap_error_print(const struct heap_error *error, struct itrace_reader *reader, FILE *out);
/* One object, as in the array of 'check --json' */
void heap_error_print_json(const struct heap_error *error, struct itrace_reader *reader, FILE *out);

#endif
