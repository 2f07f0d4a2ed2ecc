/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Where in a trace an event is, and going there. Part of <itrace/itrace.h>.
 *
 * A position is the number of recorded instructions before one, in the order of
 * reading. It counts the kernel's and not skipped ones, whatever is selected.
 * Instructions that are in the input but cannot be decoded leave a hole.
 */
#ifndef ITRACE_POSITION_H
#define ITRACE_POSITION_H

#include <itrace/read.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * That of the current event's instruction, or of a BLOCK's first. A FAULT has the
 * one after its thread's last instruction. For any other event, and after a seek,
 * it is how many instructions came before.
 */
uint64_t itrace_position(struct itrace_reader *reader);

/* The position after the last. A stream of version 2 is read through once to find it. */
int itrace_length(struct itrace_reader *reader, uint64_t *length);

/*
 * Goes forwards or backwards to just after the instruction before @position, so
 * that other events may come before the instruction at it. Fails with -ERANGE
 * beyond the length. It ends the current event, and fixes flags and selection,
 * whose stretch counts from here.
 *
 * Threads, objects, blocks and functions stay valid. A thread's name and tag are
 * unknown until it has run nearby, and totals and gaps cover only what was decoded
 * on the way. With stacks, old frames get no LEAVE, and all of the new get an ENTER.
 */
int itrace_seek(struct itrace_reader *reader, uint64_t position);

/*
 * A stretch is what a thread did between two stamps. An access certainly came before
 * another thread's if its stretch ends no later than the other's begins. An atomic
 * instruction has bounds of its own. All are CLOCK_MONOTONIC in ns; an unknown
 * beginning is 0, and an unknown end UINT64_MAX.
 */
uint64_t itrace_stretch_begin(struct itrace_reader *reader);
/* This has to read ahead, which may cost as much as a seek. */
int itrace_stretch_end(struct itrace_reader *reader, uint64_t *end);
/* The end of the thread's stretch before the current one, which costs nothing */
uint64_t itrace_previous_stretch_end(const struct itrace_reader *reader);

/*
 * Opens another reader at the start of @first's input, even if that was a pipe. It
 * has its own ITRACE_READ_* @flags, no selection, and gives no warnings or progress.
 * It may be used on another thread, and must be closed before @first.
 */
int itrace_open_again(struct itrace_reader **reader, const struct itrace_reader *first,
		      uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_POSITION_H */
