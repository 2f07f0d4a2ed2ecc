/* SPDX-License-Identifier: LGPL-2.1 */
/* The reader's state, shared by the files that fill in its events. */
#ifndef LIB_READ_READER_H
#define LIB_READ_READER_H

#include "lib/read/inlined.h"
#include "lib/read/registers.h"
#include "lib/read/seek.h"
#include "lib/read/select.h"
#include "lib/read/source.h"
#include "lib/stack/stack.h"

/* Instructions of the run that are to be given once their stack's events have been */
struct part {
	const struct piece *piece;	/* NULL without blocks or stacks */
	unsigned int first;	/* it ends where the run is done */
	bool waiting;
};

struct itrace_reader {
	struct decoder decoder;
	uint64_t flags;
	int error;
	bool started;

	/* With blocks, stacks or a selection, runs and events go through refine.c. */
	bool refined;
	bool ended;
	uint64_t stop;		/* a position at which it ends early, or 0 */
	struct part part;
	uint8_t access_ends[ITRACE_BLOCK_INSNS];
	uint64_t cycles[ITRACE_BLOCK_INSNS];	/* for itrace_cycles() */
	struct selector selector;
	struct catalog catalog;
	struct stacks stacks;
	struct unwinder unwinder;
	const struct stack_keeper *stack_keeper;
	bool lacks_callers;	/* the stacks began at a cut */

	struct register_views views;
	char *kallsyms;		/* copies of the options, as are the next two */
	char *sysroot;
	char *vmlinux;
	struct sources sources;
	struct inlining inlining;
	bool lacks_disassembler;	/* and has said so */
	struct itrace_counts totals;
};

/* As itrace_next(), but returns DECODED_RUN once it has queued instructions. */
int refine_next(struct itrace_reader *reader);
/* Gives nothing of the run's next instructions, at least one and at most @count. */
int refine_pass_over(struct itrace_reader *reader, unsigned int count);
/* Fixes the flags and the selection. */
void reader_begin(struct itrace_reader *reader);
/* Before the first event: goes near the start of the selected stretch, if that is allowed. */
int reader_seek_for_skip(struct itrace_reader *reader);

/* Queues the events that are wanted of @count instructions of the run. */
static inline void queue_insns(struct itrace_reader *reader, unsigned int first, unsigned int count)
{
	struct run *run = &reader->decoder.run;
	const struct insn *insns = run->block->insns;

	run->next = insns + first;
	run->end = run->next + count;
	run->branch = run->taken ? &insns[run->count - 1] : NULL;
	run->next_access = first && run->has_sites ? insns[first - 1].site_end : 0;
	run->type = ITRACE_EVENT_INSN;
	if (!(reader->decoder.chunk.flags & ITRACE_CHUNK_ACCESSES) &&
	    !(reader->flags & ITRACE_READ_EVERY_INSN)) {
		run->next = run->end - (run->branch == run->end - 1);
		run->type = ITRACE_EVENT_BRANCH;
	}
}

#endif
