/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Registers and memory before each instruction of a reader's current block. Reading them takes
 * many times as long as counting an instruction, so a value is kept with its footprint, and is
 * read again only after an instruction has touched that.
 */
#ifndef ANALYSIS_PROFILE_STATE_H
#define ANALYSIS_PROFILE_STATE_H

#include <itrace/history.h>

#include "analysis/profile/foresight.h"
#include "analysis/profile/key_value.h"
#include "analysis/profile/own_stacks.h"
#include "analysis/values/inspector.h"

#define FOOTPRINT_RANGES	4
/* Among a footprint's registers, it stands for all the vector registers. */
#define FOOTPRINT_VECTORS	(UINT32_C(1) << 31)

/* What a value was worked out from */
struct footprint {
	bool is_stale;
	bool lacks_bytes;	/* which a load would tell */
	bool is_global;		/* such a load is sought ahead, at the cost of up to a pass */
	uint32_t registers;	/* a bit for each number */
	size_t range_count;
	struct byte_range {
		uint64_t start;
		uint64_t end;
	} ranges[FOOTPRINT_RANGES];
};

struct state {
	struct itrace_reader *reader;
	struct names *names;
	struct inspector inspector;
	struct itrace_follower *follower;	/* NULL unless the reader has ITRACE_READ_MEMORY */
	const struct itrace_event *event;

	/* The rest is the state's own. */
	struct footprint *footprint;
	size_t index;		/* of the instruction that is looked at */
	size_t followed;	/* how many of the block's the follower has taken in */
	struct itrace_array writes;	/* by block: which registers its instructions may write */
	struct itrace_table enumerators;
	struct foresight foresight;
	struct own_stacks own_stacks;
};

/* How many of a block's accesses come before its instruction @index */
static inline size_t accesses_before_insn(const struct itrace_event *event, size_t index)
{
	return index && event->block.access_count ? event->block.access_ends[index - 1] : 0;
}

void state_init(struct state *state, struct itrace_reader *reader, struct names *names,
		bool with_memory);
void state_clear(struct state *state);

/* Every event is begun and ended. A block can be looked at between the two. */
void state_begin(struct state *state, const struct itrace_event *event);
void state_end(struct state *state);

/* Goes on to instruction @index, and empties @footprint, to which all that is read next is added. */
void state_look(struct state *state, size_t index, struct footprint *footprint);
/* NULL if none are known. Only those among @registers may be relied on. */
const struct itrace_regs *state_registers(struct state *state, uint32_t registers);
struct memory_source state_memory(struct state *state);
/* Makes memory unknown until it is next accessed, unless the block has just stored to it. */
void state_forget(struct state *state, uint64_t address, uint64_t size);
/* A number if it is one; else the text that it leads to, or that shows it */
struct key_value state_value(struct state *state, const struct datum *datum);

/*
 * Returns the index after the first instruction from @first to before @end that touches
 * @footprint, and makes that stale. Without one it returns @end.
 */
size_t state_find_touch(struct state *state, struct footprint *footprint, size_t first, size_t end);

/* The same, but at no cost for an empty footprint */
static inline size_t state_next_touch(struct state *state, struct footprint *footprint, size_t first,
				      size_t end)
{
	return footprint->registers || footprint->range_count ?
	       state_find_touch(state, footprint, first, end) : end;
}

#endif
