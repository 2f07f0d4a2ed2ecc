/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FORMATS_TEXT_H
#define FORMATS_TEXT_H

#include <itrace/itrace.h>

/* The text format's line for @event, which is not a BLOCK, ENTER or LEAVE, without its end */
void text_begin_line(FILE *out, struct itrace_reader *reader, const struct itrace_event *event,
		     bool demangle);
/* As /proc/PID/maps has them, such as "r-xp" */
void print_permissions(FILE *out, const struct itrace_mapping *mapping);

#endif
