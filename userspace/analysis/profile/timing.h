/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Instructions carry no time; chunks and events such as system calls do. The time
 * between two such stamps of a thread is shared out by the rows' COST_WEIGHT.
 */
#ifndef ANALYSIS_PROFILE_TIMING_H
#define ANALYSIS_PROFILE_TIMING_H

#include "analysis/profile/rows.h"

/* All zeroes is one that has seen nothing. */
struct timing {
	struct vector weighted;		/* rows that the current thread has given weight */
	struct itrace_array threads;
	const struct itrace_thread *thread;
	uint64_t time;
	uint64_t stamps;
	/* Of the first chunk and the latest */
	uint64_t chunk_times[2];
	uint64_t chunk_tscs[2];
};

static inline void timing_note(struct timing *timing, struct row *row)
{
	if (!row->has_weight)
		*append(&timing->weighted, struct row *) = row;
	row->has_weight = true;
}

static inline bool timing_is_due(const struct timing *timing, const struct itrace_event *event)
{
	return event->time != timing->time || event->thread != timing->thread;
}

/* For an event that is due, once the rows' inclusive costs are up to date */
void timing_stamp(struct timing *timing, const struct itrace_event *event);
/* The current thread is off its CPU until its next chunk. */
void timing_sleep(struct timing *timing);
/* Ticks of the time stamp counter in a ns, or 0 if the trace does not tell. */
double timing_rate(const struct timing *timing);
/* Fills in each row's COST_TSC. */
void timing_finish(struct timing *timing, struct rows *rows);
void timing_clear(struct timing *timing);

#endif
