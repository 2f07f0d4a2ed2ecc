/* SPDX-License-Identifier: LGPL-2.1 */
/* The reader's state, shared by the files that fill in its events. */
#ifndef LIB_READ_READER_H
#define LIB_READ_READER_H

#include "lib/decode/catalog.h"
#include "lib/decode/gap.h"
#include "lib/decode/span.h"
#include "lib/decode/thread.h"
#include "lib/file/merge.h"
#include "lib/read/select.h"
#include "lib/read/source.h"
#include "lib/stack/stack.h"
#include "lib/symbols/kernel.h"

/* Instructions that are decoded and wait to be given out. */
struct run {
	struct block *block;
	unsigned int count;	/* of its instructions that ran */
	unsigned int done;	/* of those, the ones that were queued or passed over */
	/* The queue of INSN or BRANCH events */
	const struct insn *next;
	const struct insn *end;
	const struct insn *branch;	/* the last that ran, if it was taken */
	unsigned int next_access;
	bool stepped;		/* it is a STEP record */
	bool has_sites;		/* else all of @accesses belong to its only instruction */
	unsigned int access_count;
	bool accesses_unknown;
	bool taken;		/* by the last instruction */
	uint64_t target;
	enum itrace_event_type type;
	struct itrace_access accesses[ITRACE_BLOCK_SITES];
	uint64_t values[ITRACE_BLOCK_SITES];	/* little-endian, for the accesses' bytes */
};

/* Instructions of the run that are to be given once their stack's events have been */
struct part {
	const struct piece *piece;	/* NULL without blocks or stacks */
	unsigned int first;	/* it ends where the run is done */
	bool waiting;
};

struct itrace_reader {
	struct itrace_event event;
	struct run run;
	uint64_t flags;
	int error;
	bool started;

	/* With blocks, stacks or a selection, runs and events go through refine.c. */
	bool refined;
	bool ended;
	struct part part;
	uint8_t access_ends[ITRACE_BLOCK_INSNS];
	struct selector selector;
	struct catalog catalog;
	struct stacks stacks;

	/* The current chunk */
	struct chunk chunk;
	struct cursor records;
	struct span *span;
	struct group *group;
	struct strand *strand;	/* NULL if it belongs to no thread */
	uint64_t step_address;
	uint64_t next_id;	/* the one after that of the chunk's last run */
	char *text;		/* that the event points to, as it may to the next */
	uint64_t marker_args[64];

	struct log log;
	bool lacks_decoder;	/* and has said so */
	struct input input;
	struct merge merge;
	struct spans spans;
	struct threads threads;
	struct objects objects;
	struct kernel kernel;
	struct sources sources;
	struct table demangled;
	size_t strands_finished;
	struct gaps gaps;
	struct itrace_counts cpu_counts;	/* of the gaps that are no thread's */
	struct itrace_counts totals;
};

/*
 * Each of these decodes one record. Those of instructions fill in the run, and
 * decode_event() returns 1 if it has filled in the event. Damage marks the
 * cursor and is not an error.
 */
int decode_run(struct itrace_reader *reader, enum itrace_form form, uint64_t number);
int decode_partial(struct itrace_reader *reader, struct cursor *record);
int decode_step(struct itrace_reader *reader, struct cursor *record);
int decode_event(struct itrace_reader *reader, uint64_t type, struct cursor *record);
/* WINDOW to VALUE, from just after the time */
int decode_scope(struct itrace_reader *reader, uint64_t type, struct cursor *record);

/* decode_item() has filled in the run and not the event. */
#define DECODED_RUN	2

/* Returns 1 with an event, DECODED_RUN, 0 at the end, or an error. */
int decode_item(struct itrace_reader *reader);
/* As itrace_next(), but returns DECODED_RUN once it has queued instructions. */
int refine_next(struct itrace_reader *reader);

/* Queues the events that are wanted of @count instructions of the run. */
static inline void queue_insns(struct itrace_reader *reader, unsigned int first, unsigned int count)
{
	struct run *run = &reader->run;
	const struct insn *insns = run->block->insns;

	run->next = insns + first;
	run->end = run->next + count;
	run->branch = run->taken ? &insns[run->count - 1] : NULL;
	run->next_access = first && run->has_sites ? insns[first - 1].site_end : 0;
	run->type = ITRACE_EVENT_INSN;
	if (!(reader->chunk.flags & ITRACE_CHUNK_ACCESSES) &&
	    !(reader->flags & ITRACE_READ_EVERY_INSN)) {
		run->next = run->end - (run->branch == run->end - 1);
		run->type = ITRACE_EVENT_BRANCH;
	}
}

/* Reads a string, which lasts until the next. NULL if out of memory. */
char *get_text(struct itrace_reader *reader, struct cursor *record);

static inline int emit(struct itrace_reader *reader, const struct cursor *record,
		       enum itrace_event_type type)
{
	reader->event.type = type;
	return !record->bad;
}

void demangled_destroy(struct table *demangled);

/* Makes the event a LOST, with arguments as for gap_begin(). Returns 1, or an error. */
int emit_lost(struct itrace_reader *reader, struct strand *strand, uint32_t reason, uint64_t since);

#endif
