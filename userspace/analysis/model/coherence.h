/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How often cache lines pass between the threads of a process, if each thread has a core and
 * a cache without limit. An access is a transfer if another thread has stored to its line
 * since its own thread was last there.
 *
 * The reader gives one stretch after another, though they ran at once if they overlap. To take
 * that order would count threads that never synchronise once in a stretch, and a lock each time.
 * So the accesses that overlapping stretches make to a line are taken to alternate.
 */
#ifndef ANALYSIS_MODEL_COHERENCE_H
#define ANALYSIS_MODEL_COHERENCE_H

#include "analysis/query/spaces.h"

#define LINE_SIZE_MAX		128
/* A line is contended from this many transfers, or if a writer and another thread use it so often. */
#define CONTENDED_TRANSFERS	10
#define CONTENDED_ACCESSES	100
#define RECENT_GROUPS		1024

struct line_address {
	uint64_t space;		/* its id */
	uint64_t address;
};

/* A line that several threads have accessed */
struct shared_line {
	struct line_address at;
	uint64_t transfers;
	uint64_t unordered;	/* those of them that come from overlapping stretches */
	uint64_t accesses;
	bool is_static;		/* it lies in a program or a library */

	/* The rest is the model's own. */
	struct vector users;	/* the latest first */
	bool was_stored;
	bool is_exclusive;	/* all but the latest user are stale */
	bool has_busy_writer;
	uint32_t busy_users;
};

/* Tells which processes have had a second thread. All zeroes is one that has seen nothing. */
struct threaded {
	struct spaces spaces;
	struct itrace_array by_space;	/* of bool */
	bool any;
	/* The latest block's, and what it gave, unless another kind of event has come since */
	const struct itrace_thread *thread;
	const struct itrace_map *map;
	struct dweller *dweller;
};

/* All zeroes is one that has seen nothing. */
struct coherence {
	unsigned int line_bits;		/* 0 until there is an access */
	bool lacks_stamps;
	struct threaded threaded;

	/* The rest is the model's own. */
	struct itrace_table groups;
	struct line_group *recent[RECENT_GROUPS];
	struct vector shared;		/* of struct shared_line * */
	struct itrace_array threads;
	struct itrace_array atomics;	/* by block */
};

/* For threaded_follow() */
struct dweller *threaded_update(struct threaded *threaded, struct itrace_reader *reader,
				const struct itrace_event *event);
void threaded_clear(struct threaded *threaded);

/* Takes in any event of a thread. NULL until its process has had another, so nothing is shared. */
static inline struct dweller *threaded_follow(struct threaded *threaded, struct itrace_reader *reader,
					      const struct itrace_event *event)
{
	if (event->type == ITRACE_EVENT_BLOCK && event->thread == threaded->thread &&
	    event->block.code->insns[0]->map == threaded->map)
		return threaded->dweller;
	return threaded_update(threaded, reader, event);
}

/* Takes in any event of a @reader of blocks, without REPEATS, but only @counted accesses. */
void coherence_add(struct coherence *coherence, struct itrace_reader *reader,
		   const struct itrace_event *event, bool counted);
/* Of const struct shared_line *, with the most transfers first. Free its items. */
struct vector coherence_contended(const struct coherence *coherence);
void coherence_clear(struct coherence *coherence);

/* Of a longer range, as from rep stos, only the ends can be fought over for long. */
#define RANGE_LINES_MAX		1024

/* @line counts in lines. The kernel's are left out, as its per-CPU data would seem to be shared. */
#define for_each_line_of(line, access, line_bits)						\
	for (uint64_t line = (access)->address >> (line_bits),					\
	     last_ = ((access)->address + (access)->size - 1) >> (line_bits);			\
	     line <= last_ && (access)->size && !is_kernel_address((access)->address);		\
	     line = last_ - line > RANGE_LINES_MAX ? last_ : line + 1)

#endif
