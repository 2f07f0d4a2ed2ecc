/* SPDX-License-Identifier: GPL-2.0 */
/* Reading traces through libitrace. */
#ifndef SELFTEST_TRACE_H
#define SELFTEST_TRACE_H

#include <itrace/itrace.h>

/* Opens the files that match the glob @pattern. */
struct itrace_reader *trace_open(const char *pattern);
/* The same, with ITRACE_READ_* @flags. */
struct itrace_reader *trace_open_with(const char *pattern, uint64_t flags);
/* NULL at the end. */
const struct itrace_event *trace_next(struct itrace_reader *reader);
const struct itrace_event *trace_next_of(struct itrace_reader *reader, enum itrace_event_type type);

#define for_each_event(event, reader) \
	for (const struct itrace_event *event; (event = trace_next(reader));)
#define for_each_event_of(event, reader, type) \
	for (const struct itrace_event *event; (event = trace_next_of(reader, type));)

/* Reads to the end and returns the totals. The trace must be undamaged. */
struct itrace_counts trace_finish(struct itrace_reader *reader);

/* The function that an INSN or BRANCH event is in, or "". */
const char *trace_symbol(struct itrace_reader *reader, const struct itrace_event *event);

#endif
