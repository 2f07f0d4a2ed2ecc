/* SPDX-License-Identifier: GPL-2.0 */
/* Makes calls of a trace's frames and system calls. */
#ifndef CLI_CALLS_TREE_H
#define CLI_CALLS_TREE_H

#include "analysis/query/scope.h"
#include "cli/calls/arguments.h"
#include "cli/calls/listing.h"

struct tree {
	struct scope scope;
	uint64_t levels;	/* how many are shown */
	bool shows_stubs;	/* as what they lead to is left out */
	struct inspector inspector;
	struct scribe scribe;
	struct listing listing;

	struct itrace_array threads;
	struct vector entered;		/* frames that wait for their first block */
	struct itrace_table callees;
	struct table copies;
	uint64_t calls;
	uint64_t latest_position;	/* of a call */
};

/* Takes in each event of the inspector's reader, which gives blocks and stacks. */
void tree_follow(struct tree *tree, const struct itrace_event *event);
void tree_finish(struct tree *tree);
void tree_destroy(struct tree *tree);

#endif
