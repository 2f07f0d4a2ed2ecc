/* SPDX-License-Identifier: LGPL-2.1 */
/* Turns a trace's chunks into events and runs of instructions. */
#ifndef LIB_DECODE_DECODER_H
#define LIB_DECODE_DECODER_H

#include "lib/decode/gap.h"
#include "lib/decode/registers.h"
#include "lib/decode/span.h"
#include "lib/decode/thread.h"
#include "lib/file/merge.h"
#include "lib/symbols/kernel.h"

/* Instructions that are decoded and wait to be given out. */
struct run {
	struct block *block;
	uint32_t id;		/* the block's, in its span */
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
	/* Only from a digest */
	uint64_t repeats;	/* unless this is 0, it is out of turn and stands for so many */
	bool call_left_out;	/* all up to its return is among such runs */
	enum itrace_event_type type;
	struct itrace_access accesses[ITRACE_BLOCK_SITES];
	uint64_t values[ITRACE_BLOCK_SITES];	/* little-endian, for the accesses' bytes */
	struct result results[ITRACE_BLOCK_INSNS];	/* of the instructions that have one */
	bool has_list;		/* it is a STEP record with @list */
	struct register_list list;
};

/* The accesses of the run's first @count instructions */
static inline unsigned int accesses_before(const struct run *run, unsigned int count)
{
	if (!count)
		return 0;
	return run->has_sites ? run->block->insns[count - 1].site_end : run->access_count;
}

/* Where a call has stored its return address, or a return has loaded it; else 0. */
static inline uint64_t run_return_slot(const struct run *run, bool store)
{
	for (unsigned int i = accesses_before(run, run->count - 1); i < run->access_count; i++) {
		if (run->accesses[i].store == store)
			return run->accesses[i].address;
	}
	return 0;
}

/* Asks for the end of the thread's stretch that began at @stamp. */
struct stretch_watch {
	const struct strand *strand;	/* NULL once it has come */
	uint64_t stamp;
	uint64_t end;
};

struct decoder {
	struct itrace_event event;
	struct run run;
	uint64_t position;	/* after the run */

	/* The current chunk */
	struct chunk chunk;
	struct cursor records;
	struct span *span;
	struct group *group;
	struct strand *strand;	/* NULL if it belongs to no thread */
	uint64_t step_address;
	uint64_t next_id;	/* the one after that of the chunk's last run */
	uint64_t left;		/* of the instructions that its header counts */
	uint64_t stamp;		/* its latest */
	char *text;		/* that the event points to, as it may to the next */
	uint64_t marker_args[64];
	bool gives_memory;	/* ITRACE_READ_MEMORY */
	bool finds_callers;	/* then it keeps outsets, and gives the REGION events of code */
	const struct itrace_map *region_map;	/* of such an event, or NULL */
	struct replay replay;

	struct log log;
	struct input input;
	struct merge merge;
	struct spans spans;
	struct threads threads;
	struct objects objects;
	struct kernel kernel;
	struct table demangled;
	size_t strands_finished;
	struct gaps gaps;
	struct itrace_counts cpu_counts;	/* of the gaps that are no thread's */

	struct crew *crew;	/* if it is set, the chunks are a digest's */
	bool condensed;		/* and that has repeats */

	/* For seek.c */
	size_t cut;		/* from which it has decoded all */
	bool catching_up;	/* it has not come to that yet */
	uint64_t wanted;	/* a hole that reaches this position makes decode_item() give 0 */
	struct stretch_watch watch;
	struct decoder *scout;
	uint64_t length;
	bool has_length;
};

/* @decoder is all zeroes. It must be closed even if this fails. */
int decoder_open(struct decoder *decoder, const char *const *paths, size_t count,
		 const struct itrace_options *options);
/* Likewise, on the input of @first */
int decoder_open_again(struct decoder *decoder, const struct decoder *first,
		       const struct itrace_options *options);
/* The last step of opening */
int decoder_begin(struct decoder *decoder);
void decoder_close(struct decoder *decoder);

/* decode_item() has filled in the run and not the event. */
#define DECODED_RUN	2

/* Returns 1 with an event, DECODED_RUN, 0 at the end or a pause, or an error. */
int decode_item(struct decoder *decoder);

/* The position of the run's first instruction that is not done */
static inline uint64_t decoder_place(const struct decoder *decoder)
{
	return decoder->position - (decoder->run.count - decoder->run.done);
}

/* As itrace_locate() */
const struct itrace_location *decoder_locate(struct decoder *decoder,
					     const struct itrace_insn *insn);

/* A thread that is being dropped still has its switches, forks and execs recorded. */
static inline bool ends_gap(const struct itrace_event *event)
{
	return event->type == ITRACE_EVENT_RESUME || event->type == ITRACE_EVENT_STOP ||
	       event->type == ITRACE_EVENT_EXIT || event->type == ITRACE_EVENT_MARKER ||
	       (event->type == ITRACE_EVENT_WINDOW && !event->window.open);
}

/* The one that the event is in, or NULL */
static inline const struct stretch *decoder_stretch(const struct decoder *decoder)
{
	if (!decoder->strand || !decoder->chunk.stamped ||
	    decoder->event.thread != &decoder->strand->thread->public)
		return NULL;
	return &decoder->strand->stretch;
}

/* Whether the run's instruction at @position is the atomic one that begins that stretch */
static inline bool decoder_is_atomic(const struct decoder *decoder, uint64_t position)
{
	const struct strand *strand = decoder->strand;
	uint64_t ahead = decoder->position - position;

	return strand->stretch.lead && ahead &&
	       thread_recorded(strand->thread) - ahead == strand->stretch.first;
}

#endif
