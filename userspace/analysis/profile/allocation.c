// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/allocation.h"
#include "analysis/profile/keys.h"

static bool is_standard_source(const struct itrace_line *line)
{
	return strstr(line->file, "/include/c++/") || strstr(line->file, "/rustc/") ||
	       strstr(line->file, "/src/rustc-");
}

static bool is_standard_object(const struct itrace_object *object)
{
	return object && (strstr(object->path, "/libstdc++.so") || strstr(object->path, "/libc++"));
}

/* Looks outwards through the inlined calls. NULL if all are the library's, or there are none. */
static const struct itrace_line *own_line(struct itrace_reader *reader,
					  const struct itrace_insn *insn)
{
	const struct itrace_inlined *inlined = itrace_inlined_of(reader, insn);
	const struct itrace_line *line = itrace_line_of(reader, insn);

	for (; line && is_standard_source(line); inlined = inlined->caller) {
		if (!inlined)
			return NULL;
		line = inlined->line;
	}
	return line;
}

static bool is_own(struct itrace_reader *reader, const struct heap_call *call)
{
	if (call->function && is_standard_object(call->function->object))
		return false;
	return !call->insn || !itrace_line_of(reader, call->insn) || own_line(reader, call->insn);
}

const struct heap_call *find_allocation_site(struct itrace_reader *reader,
					     const struct heap_stack *stack)
{
	const struct heap_call *calls = heap_stack_calls(stack);

	for (size_t i = 0; i < heap_stack_depth(stack); i++) {
		if (is_own(reader, &calls[i]))
			return &calls[i];
	}
	return calls;
}

char *allocation_site_name(struct itrace_reader *reader, const struct heap_call *site)
{
	const struct itrace_line *line;

	if (!site->insn)
		return text_of("%s", site->function ? site->function->name : UNKNOWN);
	line = own_line(reader, site->insn) ?: itrace_line_of(reader, site->insn);
	return line ? text_of("%s:%u", line->file, line->number) : insn_place(reader, site->insn);
}
