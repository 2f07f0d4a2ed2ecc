/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parameters and locals of a thread's frames at one position. An outer frame has the
 * registers that it had at its call, or if that is not in the trace those that unwinding finds.
 */
#ifndef ANALYSIS_VALUES_STACK_VIEW_H
#define ANALYSIS_VALUES_STACK_VIEW_H

#include <itrace/history.h>

#include "analysis/values/inspector.h"

struct stack_view;

/*
 * At @event, the current INSN or FAULT of the inspector's reader, which has ITRACE_READ_STACKS
 * and ITRACE_READ_REGISTERS. The reader may then move on. Frames count from 0 as they do from
 * itrace_stack(), with inlined ones. The first question about a frame costs a search and a seek.
 */
struct stack_view *stack_view_open(struct inspector *inspector, struct itrace_history *history,
				   const struct itrace_event *event);
/* That ends its data too. */
void stack_view_close(struct stack_view *view);

size_t stack_view_depth(const struct stack_view *view);
/* Where the frame's registers are from, such as its open call; ITRACE_NOWHERE if from unwinding */
uint64_t stack_view_position(struct stack_view *view, size_t frame);

/*
 * Prints such as `fd=3, path="/tmp"`. One that is lost by now but was known when the function
 * began is `size@entry=16`. Returns false, having printed nothing, if the frame has no DWARF.
 */
bool stack_view_print_arguments(struct stack_view *view, size_t frame, FILE *out);
/* Those in scope, the innermost block's first and the parameters last. False past the last. */
bool stack_view_variable(struct stack_view *view, size_t frame, size_t index, struct datum *datum);
/*
 * Takes a @path such as "req->head.ids[2]" or "*p" from the innermost frame, from *@frame on, that
 * has its variable, and sets *@frame. Failing that it takes a global of those frames' objects,
 * and sets SIZE_MAX. Fails with -ENOENT or -EINVAL, naming the cause.
 */
int stack_view_find(struct stack_view *view, const char *path, size_t *frame, struct datum *datum);
/* Such as "buffer[12]", to be freed, if a local of one of the first @frames is there; else NULL */
char *stack_view_name_address(struct stack_view *view, uint64_t address, uint64_t size,
			      size_t frames, size_t *frame);

#endif
