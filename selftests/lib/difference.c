// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <string.h>

#include "difference.h"
#include "trace.h"

bool same_value(const struct itrace_access *a, const struct itrace_access *b)
{
	return a->bytes && b->bytes ? !memcmp(a->bytes, b->bytes, a->size) : a->bytes == b->bytes;
}

const char *difference(const struct itrace_event *a, const struct itrace_event *b)
{
	if (!b || a->type != b->type)
		return "type";
	if (a->type == ITRACE_EVENT_SYSCALL && a->syscall.nr != b->syscall.nr)
		return "system call";
	if (a->type == ITRACE_EVENT_FAULT &&
	    (a->fault.ip != b->fault.ip || a->fault.address != b->fault.address))
		return "fault";
	if (a->type != ITRACE_EVENT_INSN && a->type != ITRACE_EVENT_BRANCH)
		return "";
	if (a->insn.code->ip != b->insn.code->ip)
		return "address";
	if (a->insn.code->length != b->insn.code->length ||
	    a->insn.code->kind != b->insn.code->kind ||
	    memcmp(a->insn.code->bytes, b->insn.code->bytes, a->insn.code->length))
		return "code";
	if (a->insn.taken != b->insn.taken || (a->insn.taken && a->insn.target != b->insn.target))
		return "branch";
	if (a->insn.access_count != b->insn.access_count ||
	    a->insn.accesses_unknown != b->insn.accesses_unknown)
		return "number of accesses";
	for (size_t i = 0; i < a->insn.access_count; i++) {
		const struct itrace_access *x = &a->insn.accesses[i], *y = &b->insn.accesses[i];

		if (x->address != y->address || x->size != y->size || x->store != y->store ||
		    !x->bytes != !y->bytes)
			return "access";
	}
	return "";
}

static const struct itrace_event *next_deed(struct itrace_reader *reader)
{
	for_each_event(event, reader) {
		switch (event->type) {
		case ITRACE_EVENT_INSN: case ITRACE_EVENT_BRANCH:
			if ((int64_t)event->insn.code->ip < 0)
				break;
			return event;
		case ITRACE_EVENT_SYSCALL: case ITRACE_EVENT_SIGNAL: case ITRACE_EVENT_FAULT:
		case ITRACE_EVENT_WINDOW: case ITRACE_EVENT_LOST: case ITRACE_EVENT_EXIT:
			return event;
		default:
			break;
		}
	}
	return NULL;
}

static const struct itrace_event *first_deed(struct itrace_reader *reader, const char *from)
{
	if (!from)
		return next_deed(reader);
	for_each_event_of(event, reader, ITRACE_EVENT_INSN)
		if (!strcmp(trace_symbol(reader, event), from))
			return event;
	errx(1, "the trace never gets to %s", from);
}

size_t expect_same_trace(const char *got, const char *wanted, const char *from)
{
	struct itrace_reader *ours = trace_open(got), *theirs = trace_open(wanted);
	const struct itrace_event *a = first_deed(theirs, from), *b = first_deed(ours, from);
	size_t count = 0;

	for (; a; a = next_deed(theirs), b = next_deed(ours), count++) {
		bool insn = a->type == ITRACE_EVENT_INSN;
		const char *what = difference(a, b);

		for (size_t i = 0; insn && !*what && i < a->insn.access_count; i++)
			if (!same_value(&a->insn.accesses[i], &b->insn.accesses[i]))
				what = "value";
		if (*what)
			errx(1, "event %zu, %s, differs in its %s", count,
			     insn ? itrace_disassemble(theirs, a->insn.code) : itrace_event_name(a->type),
			     what);
	}
	if (b)
		errx(1, "the trace goes on after %zu events", count);
	if (trace_finish(ours).skipped != trace_finish(theirs).skipped)
		errx(1, "the traces skip different numbers of instructions");
	return count;
}
