// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "cli/calls/arguments.h"
#include "formats/print.h"

/* Without a type, so much printable text makes a string. */
#define LIKELY_TEXT	3

static const uint8_t argument_registers[] = {
	ITRACE_X86_RDI, ITRACE_X86_RSI, ITRACE_X86_RDX, ITRACE_X86_RCX, ITRACE_X86_R8, ITRACE_X86_R9,
};

char *scribe_take(struct scribe *scribe)
{
	char *text;

	if (fflush_unlocked(scribe->out))
		need(NULL);
	text = need(strndup(scribe->text, scribe->text_size));
	rewind(scribe->out);
	return text;
}

static void settle(struct scribe *scribe, size_t index)
{
	struct awaited_text *awaited = &scribe->awaited[index];

	if (unread_print(scribe->out, &awaited->unread)) {
		free(awaited->argument->text);
		awaited->argument->text = scribe_take(scribe);
	}
	memmove(awaited, awaited + 1, (--scribe->awaited_count - index) * sizeof(*awaited));
}

void settle_arguments(struct scribe *scribe, const struct call *call)
{
	for (size_t i = scribe->awaited_count; i--;) {
		if (scribe->awaited[i].call == call)
			settle(scribe, i);
	}
}

static void notice(void *context, const struct itrace_event *event)
{
	struct scribe *scribe = context;

	for (size_t i = scribe->awaited_count; i--;) {
		if (!unread_follow(&scribe->awaited[i].unread, event))
			settle(scribe, i);
	}
}

void scribe_open(struct scribe *scribe, struct itrace_reader *reader, uint64_t flags,
		 bool is_selective)
{
	scribe->out = need(open_memstream(&scribe->text, &scribe->text_size));
	scribe->recall = (struct recall){ .reader = reader, .notice = notice, .context = scribe };
	recall_open(&scribe->recall, flags, is_selective);
}

void scribe_close(struct scribe *scribe)
{
	recall_close(&scribe->recall);
	if (scribe->out)
		fclose(scribe->out);
	free(scribe->text);
}

static bool looks_like_text(struct memory_source memory, uint64_t address)
{
	uint8_t bytes[SHORT_TEXT_MAX];
	bool known[SHORT_TEXT_MAX];
	size_t length = 0;

	memory.read(memory.context, address, LIKELY_TEXT, bytes, known);
	if (!isprint(bytes[0]) || !isprint(bytes[1]))
		return false;
	memory.read(memory.context, address, sizeof(bytes), bytes, known);
	while (length < sizeof(bytes) && known[length] &&
	       (isprint(bytes[length]) || isspace(bytes[length])))
		length++;
	return length == sizeof(bytes) || (length >= LIKELY_TEXT && known[length] && !bytes[length]);
}

/* An address is in hexadecimal, and so is a large number, which may be one. */
static void print_register(struct scribe *scribe, const struct itrace_regs *regs, uint8_t number,
			   uint32_t pid)
{
	struct memory_source memory = recall_memory(&scribe->recall, pid);
	uint64_t value = regs->values[number];

	if (!(regs->known >> number & 1)) {
		print(scribe->out, TEXT_UNKNOWN);
	} else if (itrace_followed_mapping(scribe->recall.follower, pid, value)) {
		print_hex(scribe->out, value);
		if (looks_like_text(memory, value)) {
			print(scribe->out, " ");
			memory_print_text(scribe->out, memory, value, UP_TO_NUL);
		}
	} else if ((int64_t)value == (int32_t)value) {
		print_integer(scribe->out, value, true);
	} else {
		print_hex(scribe->out, value);
	}
}

static void make_room(struct call *call, size_t count)
{
	call->has_arguments = true;
	call->argument_count = count;
	call->arguments = new_items(struct argument, count);
}

static void await_text(struct scribe *scribe, const struct call *call, struct argument *argument,
		       const struct datum *datum, const struct itrace_event *event)
{
	struct awaited_text awaited = { .call = call, .argument = argument };
	uint64_t address;

	if (datum->type->kind != TYPE_POINTER || type_target(datum->type)->kind != TYPE_CHAR ||
	    !datum_number(datum, &address) || !address ||
	    !unread_begin(&awaited.unread, event, datum->memory, address))
		return;
	if (scribe->awaited_count == AWAITED_MAX)
		settle(scribe, 0);
	scribe->awaited[scribe->awaited_count++] = awaited;
}

void describe_arguments(struct scribe *scribe, struct call *call, const struct itrace_event *event,
			size_t index, const struct itrace_regs *entry)
{
	const struct signature *signature = call->signature;
	struct moment moment = {
		.regs = itrace_regs_within(scribe->recall.reader, index),
		.entry = entry,
		.bias = call->bias,
	};
	struct datum datum;

	if (!moment.regs)
		return;
	make_room(call, signature ? signature->parameter_count : ARRAY_SIZE(argument_registers));
	call->is_variadic = signature && signature->is_variadic;
	for (size_t i = 0; !signature && i < call->argument_count; i++) {
		print_register(scribe, moment.regs, argument_registers[i], event->pid);
		call->arguments[i] = (struct argument){
			itrace_reg_name(argument_registers[i]), scribe_take(scribe),
		};
	}
	for (size_t i = 0; signature && i < call->argument_count; i++) {
		moment.memory = recall_memory_within(&scribe->recall, event, index);
		whereabouts_evaluate(signature->places[i], &moment, &datum);
		datum_print(scribe->out, &datum);
		call->arguments[i] = (struct argument){ datum.name, scribe_take(scribe) };
		await_text(scribe, call, &call->arguments[i], &datum, event);
	}
}

void describe_result(struct scribe *scribe, struct call *call, const struct itrace_event *event)
{
	const struct signature *signature = call->signature;
	size_t count = signature ? signature->result_count : 1;
	struct moment moment = {
		.regs = count ? itrace_regs_after(scribe->recall.reader) : NULL,
		.memory = recall_memory(&scribe->recall, event->pid),
	};
	struct datum datum;

	if (!moment.regs)
		return;
	if (!signature)
		print_register(scribe, moment.regs, ITRACE_X86_RAX, event->pid);
	for (size_t i = 0; signature && i < count; i++) {
		print(scribe->out, i ? ", " : count > 1 ? "(" : "");
		whereabouts_evaluate(signature->places[signature->parameter_count + i], &moment, &datum);
		datum_print(scribe->out, &datum);
	}
	print(scribe->out, count > 1 ? ")" : "");
	call->returned = scribe_take(scribe);
}
