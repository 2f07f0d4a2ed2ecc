/* SPDX-License-Identifier: LGPL-2.1 */
/* Dividing a trace among readers, and what a seek needs of those who know its stacks. */
#ifndef LIB_READ_SEEK_H
#define LIB_READ_SEEK_H

#include "lib/base/util.h"

/*
 * A cut is a place between two events where a CPU starts a span. Going to one costs
 * no more than decoding the other CPUs' current spans. It is a number that rises
 * along the trace, and means the same to every reader of the same input.
 */
#define CUT_START	0
#define CUT_END		SIZE_MAX

/*
 * Fills the empty @cuts with size_t: CUT_START, and then cuts that are about @spacing
 * instructions apart, or more. A trace that is sought by reading has no others.
 */
int reader_list_cuts(const struct itrace_reader *reader, uint64_t spacing, struct vector *cuts);
/* As itrace_seek(), but all stacks are empty. itrace_position() then tells the position. */
int reader_seek_cut(struct itrace_reader *reader, size_t cut);
/*
 * Makes itrace_next() give 0 at @cut, where all frames stay open. Reading goes on once a
 * later one is set. At first, and after any seek, it is CUT_END.
 */
void reader_pause_at(struct itrace_reader *reader, size_t cut);

/*
 * With a selection, makes itrace_next() give 0 rather than pass over what is after @position.
 * Any seek lifts that.
 */
void reader_stop_after(struct itrace_reader *reader, uint64_t position);
/* Gives a reader from itrace_open_again() the warnings and the progress of @first. */
void reader_speak_as(struct itrace_reader *reader, const struct itrace_reader *first);

/* Without one, a reader with stacks seeks by reading from the start. */
struct stack_keeper {
	/* Sets @cut to the last with known stacks whose position is below @position, or CUT_START. */
	int (*find)(struct itrace_reader *reader, uint64_t position, size_t *cut);
	/* The reader is at that @cut, which is not CUT_START, and its stacks are empty. */
	int (*restore)(struct itrace_reader *reader, size_t cut);
};

void reader_set_stack_keeper(struct itrace_reader *reader, const struct stack_keeper *keeper);

#endif
