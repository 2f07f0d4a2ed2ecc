/* SPDX-License-Identifier: GPL-2.0 */
/* The readers with which to look at one place in a trace after another. */
#ifndef ANALYSIS_ORIGIN_STAGE_H
#define ANALYSIS_ORIGIN_STAGE_H

#include "analysis/heap/roles.h"
#include "analysis/origin/slot.h"
#include "analysis/values/stack_view.h"

#define STAGE_READ_FLAGS (ITRACE_READ_EVERY_INSN | ITRACE_READ_STACKS | ITRACE_READ_REGISTERS)

/* A thread just before the instruction at a position */
struct instant {
	uint64_t position;
	uint32_t pid;
	uint32_t tid;
	bool at_fault;		/* or rather, before the fault that the trace has there */
};

/* The same thread's at another position */
static inline struct instant instant_at(struct instant instant, uint64_t position)
{
	return (struct instant){ position, instant.pid, instant.tid, false };
}

static inline struct instant instant_of(const struct itrace_hit *hit)
{
	return (struct instant){ hit->position, hit->pid, hit->tid, hit->what == ITRACE_FIND_FAULT };
}

struct stage {
	struct itrace_reader *reader;
	struct itrace_history *history;
	struct inspector inspector;
	struct heap_roles roles;
	struct itrace_reader *prober;	/* without stacks; NULL until it is needed */
};

/* @reader is @history's, and has STAGE_READ_FLAGS and no selection. */
void stage_open(struct stage *stage, struct itrace_reader *reader, struct itrace_history *history);
void stage_close(struct stage *stage);

/*
 * Brings the reader to the fault of @instant, or else to its thread's next instruction, or
 * failing that its last. NULL if it has none.
 */
const struct itrace_event *stage_go(struct stage *stage, struct instant instant);
/* Copies the last event of @type that @hit's thread has at its place. What it points to is gone. */
bool stage_event(struct stage *stage, const struct itrace_hit *hit, enum itrace_event_type type,
		 struct itrace_event *copy);
/* What memory holds at @instant */
struct held stage_held(struct stage *stage, struct instant instant, struct slot slot);
/* Such as "jobs[2].next", to be freed, if memory is that of a variable at @instant; else NULL */
char *stage_name(struct stage *stage, struct instant instant, struct slot slot);

static inline const struct itrace_insn *insn_of(const struct itrace_event *event)
{
	return event->type == ITRACE_EVENT_FAULT ? event->fault.code : event->insn.code;
}

#endif
