/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads one thread backwards. A trace can only be decoded forwards, so a tape holds what the
 * thread did in a range of positions, and is filled again with the range before.
 */
#ifndef ANALYSIS_ORIGIN_TAPE_H
#define ANALYSIS_ORIGIN_TAPE_H

#include "analysis/origin/operation.h"

/* An instruction as it ran, or without an @operation a signal's delivery or a fault */
struct deed {
	uint64_t position;
	struct operation *operation;
	uint32_t first_access;
	uint32_t first_value;
	uint8_t access_count;
	uint8_t signal;		/* 0 for a fault */
	bool has_values;
};

struct tape {
	struct itrace_history *history;
	struct itrace_reader *reader;
	struct operations operations;
	uint32_t tid;
	uint64_t from;		/* it holds the instructions from this position */
	uint64_t to;		/* until before this one */
	uint64_t length;	/* of the next range */
	/* At @from the thread began, or had not been recorded. Its kind is 0 if neither. */
	struct itrace_hit barrier;
	struct vector deeds;
	struct vector accesses;
	struct vector values;
	struct vector bytes;
	size_t at;		/* how many deeds are before the head */
	uint64_t effort;	/* about how many instructions have been decoded */
};

void tape_open(struct tape *tape, struct itrace_reader *first, struct itrace_history *history);
void tape_close(struct tape *tape);

/* Puts the head just before the instruction at @position, whichever thread's that is. */
void tape_go(struct tape *tape, uint32_t tid, uint64_t position);
/* Puts it just before the thread's latest fault by @position. */
void tape_go_to_fault(struct tape *tape, uint32_t tid, uint64_t position);
/* For one who will go forwards from @position: fills the tape with what follows that. */
void tape_look_ahead(struct tape *tape, uint32_t tid, uint64_t position);
/* Moves it back over one deed. NULL at the barrier or the start. It lasts until the next call. */
const struct deed *tape_back(struct tape *tape);
/* Puts the head before the thread's user instruction at @position, and gives that, or NULL. */
const struct deed *tape_deed_at(struct tape *tape, uint32_t tid, uint64_t position);

/* What an instruction of the tape read and wrote. It lasts as long as the deed. */
void tape_execution(const struct tape *tape, const struct deed *deed, struct execution *execution);

#endif
