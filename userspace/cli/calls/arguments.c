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

static void read_again(struct scribe *scribe, size_t index)
{
	struct unread *unread = &scribe->unread[index];
	struct argument *argument = &unread->call->arguments[unread->index];

	if (unread->has_waited && memory_print_text(scribe->out, recall_memory(&scribe->recall, unread->pid),
						    unread->address, UP_TO_NUL)) {
		free(argument->text);
		argument->text = scribe_take(scribe);
	}
	memmove(unread, unread + 1, (--scribe->unread_count - index) * sizeof(*unread));
}

void settle_arguments(struct scribe *scribe, const struct call *call)
{
	for (size_t i = scribe->unread_count; i--;) {
		if (scribe->unread[i].call == call)
			read_again(scribe, i);
	}
}

static bool overlaps(const struct unread *unread, uint64_t address, uint64_t size)
{
	return address - unread->address <= SHORT_TEXT_MAX || unread->address - address < size;
}

static bool may_change(const struct unread *unread, const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_BLOCK:
		for (size_t i = 0; i < event->block.access_count; i++) {
			const struct itrace_access *access = &event->block.accesses[i];

			if (access->store && overlaps(unread, access->address, access->size))
				return true;
		}
		return event->block.accesses_unknown;
	case ITRACE_EVENT_MEMORY:
		return !event->memory.length || overlaps(unread, event->memory.address, event->memory.length);
	case ITRACE_EVENT_ENTER:
	case ITRACE_EVENT_LEAVE:
	case ITRACE_EVENT_MAP:
	case ITRACE_EVENT_COMM:
	case ITRACE_EVENT_SWITCH:
	case ITRACE_EVENT_SYSCALL:
	case ITRACE_EVENT_SYSRET:
		return false;
	default:
		return true;
	}
}

static void notice(void *context, const struct itrace_event *event)
{
	struct scribe *scribe = context;

	for (size_t i = scribe->unread_count; i--;) {
		if (may_change(&scribe->unread[i], event))
			read_again(scribe, i);
		else
			scribe->unread[i].has_waited = true;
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
	while (length < sizeof(bytes) && known[length] && (isprint(bytes[length]) || isspace(bytes[length])))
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

static bool is_unread_text(const struct datum *datum, const char *text, uint64_t *address)
{
	size_t length = strlen(text);

	return datum->type->kind == TYPE_POINTER && text[length - 1] != '"' &&
	       type_target(datum->type)->kind == TYPE_CHAR && datum_number(datum, address) && *address;
}

void describe_arguments(struct scribe *scribe, struct call *call, const struct itrace_event *event,
			size_t index, const struct itrace_regs *entry)
{
	const struct signature *signature = call->signature;
	struct moment moment = {
		.regs = itrace_regs_within(scribe->recall.reader, index), .entry = entry, .bias = call->bias,
	};
	struct datum datum;
	uint64_t address;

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
		if (!is_unread_text(&datum, call->arguments[i].text, &address))
			continue;
		if (scribe->unread_count == UNREAD_MAX)
			read_again(scribe, 0);
		scribe->unread[scribe->unread_count++] = (struct unread){
			.call = call, .index = i, .pid = event->pid, .address = address,
		};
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
