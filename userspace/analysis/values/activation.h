/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of a thread's frames at one position, found in the trace when they are asked for. */
#ifndef ANALYSIS_VALUES_ACTIVATION_H
#define ANALYSIS_VALUES_ACTIVATION_H

#include <itrace/history.h>

#include "analysis/values/whereabouts.h"

/* The thread's registers at a position, and a way to its process's memory there */
struct snapshot {
	const struct activations *owner;
	uint64_t position;	/* ITRACE_NOWHERE if the registers are not from one */
	struct itrace_regs regs;
	struct itrace_vector vectors[ITRACE_X86_VECTORS];
};

/* A frame that is not inlined */
struct activation {
	struct itrace_location site;	/* its current instruction, or that which led to its callee */
	uint64_t bias;
	uint64_t site_ip;
	uint8_t site_length;		/* 0 if that did not run in the trace */
	uint64_t return_ip;		/* of its open call, or 0 */
	uint64_t slot;			/* where that is kept, or 0 */
	enum itrace_frame_kind kind;
	bool is_resumed;
	bool is_cold;
	struct snapshot *state;		/* these two are NULL until they are sought */
	struct snapshot *entry;
};

struct activations {
	struct inspector *inspector;
	struct itrace_history *history;
	struct itrace_reader *replayer;
	uint32_t pid;
	uint32_t tid;
	struct snapshot now;
	struct vector all;	/* of struct activation, innermost first */
};

/* As stack_view_open() */
void activations_init(struct activations *frames, struct inspector *inspector,
		      struct itrace_history *history, const struct itrace_event *event);
void activations_destroy(struct activations *frames);

/* Where the code of a function that has gone on in its cold part is, and else @index */
size_t activation_in_charge(const struct activations *frames, size_t index);
const struct snapshot *activation_state(struct activations *frames, size_t index);
/* The linked address at which its variables are to be looked up */
uint64_t activation_address(struct activations *frames, size_t index);
/* With memory as it is now, unless the frame has been given up for a tail call */
struct moment activation_moment(struct activations *frames, size_t index);
/* Before the first instruction of its function, which is at the linked @entry */
const struct snapshot *activation_entry(struct activations *frames, size_t index, uint64_t entry);
struct memory_source snapshot_memory(const struct snapshot *snapshot);

static inline struct activation *activation_at(const struct activations *frames, size_t index)
{
	return (struct activation *)frames->all.items + index;
}

#endif
