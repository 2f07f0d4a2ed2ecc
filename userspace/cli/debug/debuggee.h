/* SPDX-License-Identifier: GPL-2.0 */
/* The process that is being debugged, and a spot in its life. */
#ifndef CLI_DEBUG_DEBUGGEE_H
#define CLI_DEBUG_DEBUGGEE_H

#include "analysis/core/core.h"
#include "support/list.h"

#define FIND_UNRECORDED	(ITRACE_FIND_GAP | ITRACE_FIND_WINDOW | ITRACE_FIND_SKIPPED)

struct debuggee {
	struct itrace_reader *reader;	/* with STAGE_READ_FLAGS */
	struct itrace_history *history;
	struct core *core;	/* or NULL */
	uint64_t length;	/* of the trace */
	uint32_t pid;
	struct itrace_hit first;	/* instruction; see debuggee_first() */
	struct itrace_hit last;
};

/* Events lie between two instructions, so a position alone does not say which have happened. */
enum footing {
	AFTER_INSN,	/* the thread has just run the one before: none has */
	AT_EVENT,
	BEFORE_INSN,	/* all have */
};

struct spot {
	uint64_t position;
	uint32_t tid;
	enum footing footing;
	struct itrace_hit event;	/* AT_EVENT */
};

/*
 * The nearest event or instruction of the kinds @what from @from, of the thread, or with a @tid
 * of 0 of the process. Returns as itrace_search() does.
 */
int debuggee_find(const struct debuggee *debuggee, uint32_t what, uint32_t tid, uint64_t from,
		 bool backwards, struct itrace_hit *hit);
/* Finds @debuggee->first, which most sessions never need. */
int debuggee_first(struct debuggee *debuggee);

/* Before the process's next instruction from @position on. Fails if that is outside its life. */
int debuggee_spot_at(struct debuggee *debuggee, uint64_t position, struct spot *spot);
struct spot debuggee_end(const struct debuggee *debuggee);
/*
 * Finds the crash that `itrace crash` would explain, or with a @position one that is there.
 * @debuggee->pid may be 0. Returns as itrace_search() does.
 */
int debuggee_crash(const struct debuggee *debuggee, uint64_t position, struct spot *spot);

#endif
