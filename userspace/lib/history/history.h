/* SPDX-License-Identifier: LGPL-2.1 */
/* The history's state, shared by the files that answer its questions. */
#ifndef LIB_HISTORY_HISTORY_H
#define LIB_HISTORY_HISTORY_H

#include "lib/history/files.h"
#include "lib/history/index.h"
#include "lib/history/journal.h"
#include "lib/history/stack_index.h"
#include "lib/history/summary.h"

#define JOURNALS	3

/* What itrace_history_set_end() was given */
struct ending {
	uint32_t pid;
	uint32_t space;		/* 0 until it has been looked for */
	uint64_t last_insn;	/* the position of the space's */
	size_t (*read)(void *context, uint64_t address, size_t size, uint8_t *bytes);
	void *context;
};

struct itrace_history {
	struct itrace_reader *reader;	/* the user's */
	struct itrace_history_options options;
	int folder;
	enum store_place place;
	struct index index;
	struct stack_index stacks;

	struct scan scan;
	struct tracker scanned;	/* the scan's */
	struct itrace_reader *replayer;	/* NULL until registers are needed */
	struct summary summary;
	size_t summary_segment;
	struct journal journals[JOURNALS];	/* the latest to be used first */

	/* At some moment: after so many notes of a segment's journal */
	struct tracker tracker;
	size_t tracker_segment;
	size_t tracker_notes;

	struct table pages;	/* see pages.c */
	size_t pages_memory;
	struct files files;
	struct ending ending;
	struct vector answer;	/* the list that was given last */
	struct vector loads;
};

/* Opens the index, or builds it. With @anew, that which is open has turned out to be damaged. */
int history_prepare(struct itrace_history *history, bool anew);
/* Likewise, and fails if @position is not in the trace. */
int history_prepare_for(struct itrace_history *history, uint64_t position, bool anew);

/* Gives what @answer does, which is evaluated again if the index has to be built again. */
#define history_ask(history, position, answer) ({				\
	int result_ = history_prepare_for(history, position, false) ?: (answer);\
										\
	if (result_ == -EUCLEAN)						\
		result_ = history_prepare_for(history, position, true) ?: (answer);\
	result_;								\
})

/* What these give lasts until the next call of one of them. */
int history_summary(struct itrace_history *history, size_t segment, struct summary **summary);
/* The contents of @page are all kept, unless that is NO_PAGE. */
int history_journal(struct itrace_history *history, size_t segment, uint64_t page,
		    const struct journal **journal);
int history_tracker(struct itrace_history *history, struct moment moment,
		    const struct tracker **tracker);

/* The process at @position, or else -ESRCH */
int history_process(struct itrace_history *history, uint32_t pid, uint64_t position,
		    const struct tracked_process **process);

static inline size_t segment_at(const struct itrace_history *history, uint64_t position)
{
	return position / history->index.step;
}

#endif
