// SPDX-License-Identifier: GPL-2.0
#include "formats/frames.h"

int take_inlined_option(struct itrace_conversion *conversion)
{
	if (!itrace_option(conversion, "no-inlined"))
		return 0;
	return itrace_set_flags(conversion->reader,
				ITRACE_READ_BLOCKS | ITRACE_READ_STACKS | ITRACE_READ_NO_INLINED);
}

const struct itrace_line *call_line(struct itrace_reader *reader, const struct itrace_frame *frame)
{
	const struct itrace_inlined *inlined;

	if (frame->inlined)
		return frame->inlined->line;
	if (!frame->site)
		return NULL;
	/* A cold part takes over the inlined frames of the jump to it. */
	inlined = frame->function->cold && !frame->caller->inlined ?
		  itrace_inlined_of(reader, frame->site) : NULL;
	while (inlined && inlined->caller)
		inlined = inlined->caller;
	return inlined ? inlined->line : itrace_line_of(reader, frame->site);
}

void json_frame(struct json *json, const struct itrace_function *function,
		const struct itrace_line *line)
{
	json_open(json, NULL, '{');
	json_string(json, "function", function->name);
	if (line) {
		json_string(json, "file", line->file);
		json_unsigned(json, "line", line->number);
	} else {
		json_null(json, "file");
		json_null(json, "line");
	}
	json_bool(json, "inlined", function->inlined);
	json_close(json, "}");
}

void json_stack(struct json *json, const char *key, struct itrace_reader *reader,
		const struct itrace_insn *insn)
{
	const struct itrace_line *line = itrace_line_of(reader, insn);

	json_open(json, key, '[');
	for (const struct itrace_frame *frame = itrace_stack(reader); frame; frame = frame->caller) {
		json_frame(json, frame->function, line);
		line = call_line(reader, frame);
	}
	json_close(json, "]");
}
