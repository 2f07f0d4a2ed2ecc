/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a decoder tells what one CPU, or one thread, did: a track gives it the
 * code to follow, and turns what it finds into the stream.
 */
#ifndef CLI_IMPORT_TRACK_H
#define CLI_IMPORT_TRACK_H

#include "cli/import/kcore.h"
#include "cli/import/tasks.h"

#define TRACK_RECENT_BLOCKS	4096
#define TRACK_RECENT_ANSWERS	8

/* What all tracks share */
struct traced_system {
	struct itrace_table tasks;
	struct itrace_table spaces;
	struct binaries binaries;
	struct kcore kcore;
	struct chunk_sink sink;
	bool has_clock;		/* the hardware's trace has times */
	bool shares_clock;	/* and perf's records have times of the same clock */
	bool precise;		/* and the trace says the time as it goes on, not only afterwards */
	uint64_t views;
	unsigned int warnings;	/* a bit for each that was given */
};

struct track {
	struct traced_system *system;
	struct task *task;	/* NULL if it is unknown */
	uint64_t time;		/* in ns */
	/* What it does now was done between these times of perf's records */
	uint64_t from;
	uint64_t until;		/* unused if the system is precise */
	uint32_t lack;		/* the gap's reason, when there is no code */
	uint32_t gap;		/* that of the gap that the hardware's trace is in, or 0 */
	struct chunk_stream stream;

	/* The rest is the track's own. A view lasts while the same code is at each address. */
	uint64_t view;
	uint64_t view_end;
	uint32_t pokes;
	struct code_block **recent;
	struct mapped_answer answers[TRACK_RECENT_ANSWERS];
	unsigned int answer_count;
	/* Runs wait for their cycle count, which comes before them in the stream. */
	struct vector held;
	uint64_t held_time;
	uint64_t held_instructions;
	uint64_t cycles;
	bool lacks_target;	/* of the last of them */
};

enum track_leaving { TRACK_UNSEEN, TRACK_ASLEEP, TRACK_PREEMPTED };

/* Why there is no code to follow */
enum track_lack {
	LACKS_KERNEL,
	LACKS_FILE,
	LACKS_MAPPING,
	LACKS_TIME,
	LACKS_THREAD,
	LACKS_HOST,
	LACKS_SUPPORT,
};

/* @task may be NULL. It leaves any other track. */
void track_enter(struct track *track, struct task *task);
void track_leave(struct track *track, enum track_leaving how);
/* By the hardware's clock */
void track_time(struct track *track, uint64_t ns);
/* By that of perf's records */
void track_reach(struct track *track, uint64_t time);
void track_bounds(struct track *track, uint64_t from, uint64_t until);

/* Sets the track's @lack, and warns the first time. */
void track_lack(struct track *track, enum track_lack lack);
/* The code from @address on, which is empty if there is none. @copy may be used to hold it. */
struct bytes track_bytes(struct track *track, uint64_t address, uint8_t *copy, size_t size);
/* NULL if there is no code. A block lasts until the next is asked for. */
struct code_block *track_block(struct track *track, uint64_t address, enum code_set set);

/* The block's first @count instructions ran, and none branched. */
void track_run(struct track *track, struct code_block *block, unsigned int count);
/* All ran, and the last branched. If @target is 0, track_arrive() may yet give it. */
void track_branch(struct track *track, struct code_block *block, uint64_t target);
void track_arrive(struct track *track, uint64_t address);
/* What ran since the last count took this many. */
void track_cycles(struct track *track, uint64_t cycles);
/* The hardware stops tracing, as it was asked to. */
void track_pause(struct track *track);
void track_gap(struct track *track, uint32_t reason);

/* After all decoding: ends each thread, after a gap if @reason is not 0. */
void traced_system_stop(struct traced_system *system, uint32_t reason);
/* Frees what it can, until it is next used. */
void track_rest(struct track *track);

#endif
