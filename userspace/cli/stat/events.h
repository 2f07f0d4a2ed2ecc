/* SPDX-License-Identifier: GPL-2.0 */
/* "itrace stat -e": perf events, for each thread. */
#ifndef CLI_STAT_EVENTS_H
#define CLI_STAT_EVENTS_H

#include "cli/stat/table.h"

/* All zeroes is a valid start. The functions exit on failure. */
struct stat_events {
	struct perf_event_attr *kinds;	/* for each column */
	struct vector threads;
	size_t open_count, open_limit;
};

/* Adds a column for each event in @list. */
void stat_events_add(struct stat_events *events, struct stat_table *table, char *list);
/* Starts counting a thread that the session holds, or the command from its exec. */
void stat_events_open(struct stat_events *events, struct stat_table *table,
		      struct itrace_session *session, pid_t tid, uint64_t number, bool is_command);
/* Gives the table's threads their figures. */
void stat_events_fill(struct stat_events *events, struct stat_table *table);

#endif
