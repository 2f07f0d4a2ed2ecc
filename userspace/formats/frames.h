/* SPDX-License-Identifier: GPL-2.0 */
/* What the outputs that show call stacks share. */
#ifndef FORMATS_FRAMES_H
#define FORMATS_FRAMES_H

#include <itrace/plugin.h>

#include "formats/json.h"

#define NO_INLINED_OPTION \
	{ "no-inlined", NULL, NULL, "count inlined functions as part of their callers" }

/* For the begin function of a format that reads blocks and stacks, and has that option */
int take_inlined_option(struct itrace_conversion *conversion);

/* The line in its caller that led to @frame, or NULL */
const struct itrace_line *call_line(struct itrace_reader *reader, const struct itrace_frame *frame);

/* An element of a stack. @line may be NULL. */
void json_frame(struct json *json, const struct itrace_function *function,
		const struct itrace_line *line);
/* The stack at @insn, which is of the current event, as an array with the innermost first */
void json_stack(struct json *json, const char *key, struct itrace_reader *reader,
		const struct itrace_insn *insn);

#endif
