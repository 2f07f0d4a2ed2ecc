/* SPDX-License-Identifier: GPL-2.0 */
/* The traced processes' memory, as far as the events so far tell, whatever is selected. */
#ifndef CLI_CALLS_RECALL_H
#define CLI_CALLS_RECALL_H

#include <itrace/history.h>

#include "analysis/values/datum.h"

struct recall {
	struct itrace_reader *reader;
	struct itrace_follower *follower;
	/* Is told of each event before the follower */
	void (*notice)(void *context, const struct itrace_event *event);
	void *context;

	/* A follower needs every event. If some are left out, it gets those of a second reader. */
	struct itrace_reader *whole;
	const struct itrace_event *ahead;	/* that reader's next one, or NULL */

	uint32_t pid;
	const struct itrace_access *earlier;	/* of the current block */
	size_t earlier_count;
};

/* @flags are those of the reader. */
void recall_open(struct recall *recall, uint64_t flags, bool is_selective);
void recall_close(struct recall *recall);
/* These two come before and after each event, which then becomes part of the past. */
void recall_arrive(struct recall *recall, const struct itrace_event *event);
void recall_pass(struct recall *recall, const struct itrace_event *event);

/* Both last until either is called again. The second is before an instruction of a BLOCK. */
struct memory_source recall_memory(struct recall *recall, uint32_t pid);
struct memory_source recall_memory_within(struct recall *recall, const struct itrace_event *event,
					  size_t index);

#endif
