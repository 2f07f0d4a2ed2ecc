/* SPDX-License-Identifier: LGPL-2.1 */
/* Threads, their counts, and whether each one's chunks are all there. */
#ifndef LIB_DECODE_THREAD_H
#define LIB_DECODE_THREAD_H

#include "lib/decode/outset.h"
#include "lib/file/codec.h"
#include "lib/file/stream.h"

struct thread {
	struct bytes key;
	struct itrace_thread public;
	struct itrace_counts counts;
	char *name;
	struct replayed *replayed;	/* that of its latest strand, or NULL */
};

/* How many of its instructions have been decoded */
static inline uint64_t thread_decoded(const struct thread *thread)
{
	return thread->counts.instructions + thread->counts.kernel_instructions;
}

/* Likewise, without those that were skipped */
static inline uint64_t thread_recorded(const struct thread *thread)
{
	return thread_decoded(thread) - thread->counts.skipped;
}

struct stretch {
	uint64_t stamp;
	uint64_t lead;
	uint64_t first;		/* thread_recorded() when it began */
};

/* A CYCLES record */
struct cycle_count {
	uint64_t cycles;
	uint64_t instructions;
	uint64_t first;		/* thread_decoded() before them */
};

/* What a group's CPUs have lost by design, which excuses its threads' holes. */
struct group {
	struct bytes key;
	bool overflowed;
	uint64_t overflow_time;	/* of the latest such mark */
	uint64_t overwritten_until;
};

/* The chunks with one thread number. After an exec they may belong to another tid. */
struct strand {
	struct bytes key;
	struct group *group;
	struct thread *thread;	/* that of the latest chunk */
	uint64_t position;	/* after its last instruction, or 0 if that is unknown */
	struct stretch stretch;
	bool stale;		/* a seek may have passed over its next chunks */
	bool lacks_registers;	/* one did, and they have not all been listed since */
	uint32_t next_sequence;
	uint64_t last_time;	/* of the last chunk that was decoded */
	uint64_t hole_time;	/* @last_time at the latest hole */
	uint64_t seen_time;	/* of its latest chunk or record */
	uint64_t seen_before;	/* @seen_time when the present chunk began; 0 in the first */
	size_t open_gap;	/* 1 + the index of the gap that it is in, or 0 */
	bool gap_has_start;
	bool has_hole;
	bool in_gap;		/* a LOST event was the last that was said of it */
	bool ended;
	bool in_syscall;
	bool syscall_compat;
	int64_t syscall_nr;
	uint64_t syscall_args[6];
	struct vector writes;	/* of struct itrace_write: the call's, until its SYSRET */
	struct vector written;	/* their bytes */
	struct cycle_count measured;	/* the latest */
	struct replayed *replayed;	/* NULL unless registers are wanted */
	struct outset outset;	/* empty unless callers are */
	uint64_t tag;
	uint64_t window;	/* the number of the open one, or 0 */
	struct table values;	/* of watched variables, by name */
	uint64_t value_epoch;	/* values from earlier ones are worth an event again */
};

struct threads {
	struct table by_id;
	struct table strands_by_number;
	struct table groups;
	struct vector list;	/* of struct thread * */
	struct vector strands;	/* of struct strand * */
	/* With these a hole can be told from the chunks that a seek has passed over. */
	struct table saved_sequences;
	bool has_saved_sequences;
};

/* These return NULL if out of memory. */
struct thread *thread_of(struct threads *threads, uint32_t pid, uint32_t tid);
struct group *group_of(struct threads *threads, const struct chunk *chunk);
struct strand *strand_of(struct threads *threads, const struct chunk *chunk);
/* Threads stay, with no name, tag or counts. */
void threads_forget(struct threads *threads);
void threads_destroy(struct threads *threads);

/* Saves which chunk each strand is to go on with, or loads that at the same cut after a seek. */
void threads_code_sequences(struct threads *threads, struct codec *codec);
/* Whether those that were loaded show that something is missing before @chunk */
bool threads_miss_chunks(const struct threads *threads, const struct chunk *chunk);

/* Returns 1 if the name changed, 0 if not, or an error. */
int thread_rename(struct thread *thread, struct bytes name);

static inline void strand_set_tag(struct strand *strand, uint64_t tag)
{
	strand->tag = tag;
	strand->thread->public.tag = tag;
}

/* Moves on to @chunk. Returns whether a gap begins here. */
bool strand_enter(struct strand *strand, const struct chunk *chunk, bool decodable);
/* At the end: tells any @log what is missing. Returns why its tail was lost, if unmarked, or 0. */
uint32_t strand_finish(const struct strand *strand, struct log *log);

#endif
