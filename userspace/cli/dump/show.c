// SPDX-License-Identifier: GPL-2.0
/* An event as text or JSON, with its position, registers and stack. */
#include "cli/common/backtrace.h"
#include "cli/dump/dump.h"
#include "formats/frames.h"
#include "formats/jsonl.h"
#include "formats/text.h"
#include "lib/read/registers.h"

uint64_t style_flags(const struct style *style)
{
	return (style->stack ? ITRACE_READ_STACKS : 0) | (style->regs ? ITRACE_READ_REGISTERS : 0);
}

struct mark mark_of(struct itrace_reader *reader, const struct itrace_event *event)
{
	return (struct mark){
		/* A fault's position is its thread's own. */
		.place = event->type == ITRACE_EVENT_FAULT ? reader_place(reader) :
							     itrace_position(reader),
		.address = event->type == ITRACE_EVENT_MEMORY ? event->memory.address : 0,
		.pid = event->pid,
		.tid = event->tid,
		.type = event->type,
	};
}

void style_follow(struct style *style, const struct itrace_event *event)
{
	if (event->type == ITRACE_EVENT_SIGNAL)
		style->signal = *event;
}

bool is_listed(const struct itrace_event *event)
{
	return event->type != ITRACE_EVENT_ENTER && event->type != ITRACE_EVENT_LEAVE &&
	       event->type != ITRACE_EVENT_MEMORY && event->type != ITRACE_EVENT_REGION;
}

/* NULL if they are not wanted, or not known */
static const struct itrace_regs *regs_before(struct style *style, struct itrace_reader *reader,
					     const struct itrace_event *event)
{
	const struct itrace_regs *regs;

	if (!style->regs || !(is_insn(event->type) || event->type == ITRACE_EVENT_FAULT))
		return NULL;
	regs = itrace_regs_before(reader);
	if (!regs && !style->has_lacked_regs && itrace_check_regs(reader)) {
		if (!style->has_shown_regs)
			die("%s", itrace_error());
		itrace_warn(reader, "%s", itrace_error());
		style->has_lacked_regs = true;
	}
	style->has_shown_regs |= !!regs;
	return regs;
}

static bool knows(const struct itrace_regs *regs, unsigned int number)
{
	return regs && regs->known >> number & 1;
}

/* It is both among the registers and beside them. */
static void put_flags_mask(struct json *json, const struct itrace_regs *regs)
{
	if (knows(regs, ITRACE_X86_FLAGS))
		json_hex(json, "eflags_unknown", regs->flags_unknown);
}

static void put_regs(struct json *json, const struct itrace_regs *regs)
{
	json_open(json, "regs", '{');
	for (unsigned int i = 0; itrace_reg_name(i); i++) {
		if (knows(regs, i))
			json_hex(json, itrace_reg_name(i), regs->values[i]);
	}
	put_flags_mask(json, regs);
	json_close(json, "}");
	put_flags_mask(json, regs);
}

static void print_changes(FILE *out, const struct itrace_regs *before,
			  const struct itrace_regs *after)
{
	const char *space = "  ";

	for (unsigned int i = 0; i < ITRACE_X86_RIP; i++) {
		bool is_flags = i == ITRACE_X86_FLAGS;

		if (!knows(after, i) ||
		    (knows(before, i) && before->values[i] == after->values[i] &&
		     (!is_flags || before->flags_unknown == after->flags_unknown)))
			continue;
		print(out, space);
		print(out, itrace_reg_name(i));
		print(out, "=");
		print_hex(out, after->values[i]);
		if (is_flags && after->flags_unknown) {
			print(out, "~");
			print_hex(out, after->flags_unknown);
		}
		space = " ";
	}
}

/* With a stack if there is an @insn, which is the innermost frame's */
static void show(struct style *style, FILE *out, struct itrace_reader *reader,
		 const struct itrace_event *event, const struct itrace_insn *insn)
{
	const struct itrace_regs *regs = regs_before(style, reader, event);
	bool has_code = is_insn(event->type) || event->type == ITRACE_EVENT_FAULT;
	bool has_stack = style->stack && insn && itrace_stack(reader);
	struct json json = { .out = out };
	struct backtrace backtrace;

	if (style->json) {
		jsonl_open_event(&json, reader, event, &(struct jsonl_style){});
		if (has_code || style->number)
			json_unsigned(&json, "pos", itrace_position(reader));
		if (has_code && style->regs)
			put_regs(&json, regs);
		if (has_stack)
			json_stack(&json, "stack", reader, insn);
		json_close(&json, "}\n");
		return;
	}
	if (style->number) {
		print_decimal(out, itrace_position(reader));
		print(out, "  ");
	}
	text_begin_line(out, reader, event, !style->mangled);
	if (style->regs && is_insn(event->type))
		print_changes(out, regs, itrace_regs_after(reader));
	print(out, "\n");
	if (has_stack) {
		backtrace_take(&backtrace, reader, insn);
		backtrace_print(&backtrace, reader, out);
	}
}

void show_event(struct style *style, FILE *out, struct itrace_reader *reader,
		const struct itrace_event *event)
{
	show(style, out, reader, event, is_insn(event->type) ? event->insn.code :
					event->type == ITRACE_EVENT_FAULT ? event->fault.code : NULL);
}

void show_writer(struct style *style, FILE *out, struct itrace_reader *reader,
		 const struct itrace_event *event)
{
	if (event->type == ITRACE_EVENT_MEMORY && event->memory.cause == ITRACE_MEMORY_SIGNAL &&
	    style->signal.thread == event->thread)
		show(style, out, reader, &style->signal, NULL);
	show(style, out, reader, event, style->stack ? itrace_last_insn(reader) : NULL);
}
