// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "analysis/query/sites.h"
#include "cli/common/backtrace.h"
#include "formats/frames.h"

void backtrace_take(struct backtrace *backtrace, struct itrace_reader *reader,
		    const struct itrace_insn *insn)
{
	const struct itrace_frame *frame = itrace_stack(reader);
	const struct itrace_line *line = itrace_line_of(reader, insn);
	const struct itrace_insn *site = NULL;

	backtrace->depth = frame->depth + 1;
	for (size_t i = 0; frame && i < BACKTRACE_MAX; i++, frame = frame->caller) {
		backtrace->calls[i] = (struct call){
			.function = frame->function,
			.line = line,
			.site = site,
			.by_signal = frame->kind == ITRACE_FRAME_SIGNAL,
		};
		site = frame->site;
		line = call_line(reader, frame);
	}
}

void print_at_line(FILE *out, const struct itrace_line *line)
{
	if (!line)
		return;
	print(out, " at ");
	print_name(out, line->file);
	fprintf(out, ":%u", line->number);
}

/* Such as _mm256_add_epi32(), which is only C's name for the instruction */
static bool is_intrinsic(const struct call *call)
{
	return call->function->inlined && call->line &&
	       (!fnmatch("*/include/*intrin.h", call->line->file, 0) ||
		!fnmatch("*/include/arm_neon.h", call->line->file, 0));
}

void backtrace_print(const struct backtrace *backtrace, struct itrace_reader *reader, FILE *out)
{
	uint32_t count = MIN(backtrace->depth, BACKTRACE_MAX), first = 0;

	while (first + 1 < count && is_intrinsic(&backtrace->calls[first]))
		first++;
	for (uint32_t i = first; i < count; i++) {
		const struct call *call = &backtrace->calls[i];
		char *place = call->site && !call->line && !call->function->inlined ?
			      insn_place(reader, call->site) : NULL;

		fprintf(out, "    #%-2u ", i - first);
		print_name(out, place ?: call->function->name);
		print_at_line(out, call->line);
		print(out, call->function->inlined ? ", inlined" : "");
		print(out, call->by_signal ? ", on a signal\n" : "\n");
		free(place);
	}
	if (backtrace->depth > BACKTRACE_MAX)
		fprintf(out, "    and %u more\n", backtrace->depth - BACKTRACE_MAX);
}

void backtrace_json(const struct backtrace *backtrace, struct json *json, const char *key)
{
	json_open(json, key, '[');
	for (uint32_t i = 0; i < MIN(backtrace->depth, BACKTRACE_MAX); i++)
		json_frame(json, backtrace->calls[i].function, backtrace->calls[i].line);
	json_close(json, "]");
}
