/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FORMATS_TEXT_H
#define FORMATS_TEXT_H

#include <itrace/itrace.h>

/* The text format's line for @event, which is not a BLOCK, ENTER or LEAVE */
void text_print_event(FILE *out, struct itrace_reader *reader, const struct itrace_event *event,
		      bool demangle);

#endif
