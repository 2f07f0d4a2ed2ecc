/* SPDX-License-Identifier: GPL-2.0 */
/* Follows one value that the program holds, in a register or a variable, along a trace. */
#ifndef ANALYSIS_PROFILE_PROBE_H
#define ANALYSIS_PROFILE_PROBE_H

#include "analysis/profile/state.h"

/* Each type's own structure begins with this. */
struct probe {
	const struct probe_type *type;
	const char *name;	/* as it was typed */
	struct state *state;
	struct key_value value;
	/* Any event but a block, ENTER or LEAVE makes it stale, and so does a change of threads. */
	struct footprint footprint;
	bool is_found;		/* the trace has such a thing */
	char *problem;		/* why something of that name would not do, or NULL */
};

struct probe_type {
	size_t size;
	uint64_t read_flags;
	void (*init)(struct probe *probe);
	/* These two may be NULL. The first takes in the state's event if that is no block. */
	void (*follow)(struct probe *probe);
	void (*clear)(struct probe *probe);
	/*
	 * Sets the value before instruction @index of the state's block, and returns the index
	 * before which it holds. The next call is for that one, or for the next block's first.
	 */
	size_t (*advance)(struct probe *probe, size_t index);
};

extern const struct probe_type register_probe, local_probe, global_probe;

/* The value at the end of @path, such as "->id" or "", from @variable */
struct key_value probe_read(struct probe *probe, const struct datum *variable, const char *path);
/* Takes over @problem, unless it has one already. */
void probe_note_problem(struct probe *probe, char *problem);

static inline size_t probe_block_size(const struct probe *probe)
{
	return probe->state->event->block.code->insn_count;
}

#endif
