/* SPDX-License-Identifier: GPL-2.0 */
/* Positions as options give them, and a trace's history for those who ask about state. */
#ifndef CLI_COMMON_POSITION_H
#define CLI_COMMON_POSITION_H

#include "cli/common/cli.h"

/* All zeroes is one that was not given. */
struct typed_position {
	bool given;
	bool from_end;
	uint64_t number;
};

/* Takes such as 5000, 2M or -1, or dies. */
struct typed_position position_of(const char *option, const char *text);
/* The trace's length for one that was not given. Dies if it is outside the trace. */
uint64_t position_in(struct itrace_reader *reader, struct typed_position position);

/*
 * Takes ITRACE_HISTORY_* @flags. For a trace that has no state it gives NULL, and leaves
 * the message to die with in itrace_error().
 */
struct itrace_history *open_history(struct itrace_reader *reader, uint64_t flags);
/* Dies with that message instead. */
struct itrace_history *need_history(struct itrace_reader *reader, uint64_t flags);

#endif
