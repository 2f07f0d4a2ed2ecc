// SPDX-License-Identifier: GPL-2.0
/* Finds the register, address or variable that the user has named, and shows its history. */
#include <ctype.h>
#include <inttypes.h>

#include "analysis/origin/search.h"
#include "analysis/query/sought.h"
#include "cli/common/origin.h"
#include "cli/common/progress.h"

struct query {
	struct stage stage;
	struct origin origin;
	const struct itrace_event *event;
	bool is_past;		/* the event is its thread's last instruction, and has run */
};

static void find_instant(struct query *query, uint64_t position, uint32_t tid)
{
	struct itrace_reader *reader = query->stage.reader;
	struct instant *at = &query->origin.at;
	const struct itrace_event *event;

	*at = (struct instant){ .position = position, .tid = tid };
	check(itrace_seek(reader, position));
	while (check(itrace_next(reader, &event))) {
		bool is_fault = event->type == ITRACE_EVENT_FAULT;

		if ((is_fault || event->type == ITRACE_EVENT_INSN) && (!tid || event->tid == tid)) {
			at->tid = event->tid;
			at->at_fault = is_fault;
			break;
		}
		if (event->type == ITRACE_EVENT_INSN)
			break;
	}
	at->tid = at->tid ?: find_latest(query->stage.history, ITRACE_FIND_INSN, 0, position).tid;
	if (!at->tid)
		die("the trace has no instructions");
	query->event = stage_go(&query->stage, *at);
	at->pid = query->event ? query->event->pid : 0;
	if (!query->event)
		die("thread %u has no instruction in the trace", at->tid);
	query->is_past = !at->at_fault && itrace_position(reader) < position;
	if (query->is_past)
		at->position = itrace_position(reader) + 1;
	/* A kernel instruction has no registers, in a trace that may well have them. */
	if (!(insn_of(query->event)->flags & ITRACE_BLOCK_KERNEL))
		check(itrace_check_regs(reader));
}

static void take_register(struct query *query, const struct itrace_reg *reg)
{
	struct itrace_reader *reader = query->stage.reader;
	struct origin *origin = &query->origin;

	if (!reg->is_vector && reg->number == ITRACE_X86_RIP)
		die("%%rip has no history but the trace itself; --context shows what led there");
	origin->slot = (struct slot){
		reg->is_vector ? SLOT_VECTOR : SLOT_REGISTER, reg->number, reg->offset, reg->size
	};
	query->event = stage_go(&query->stage, origin->at);
	origin->held.known = itrace_reg_value((query->is_past ? itrace_regs_after :
					       itrace_regs_before)(reader), reg, &origin->held.number);
}

static bool is_unmapped(const struct query *query, uint64_t address)
{
	struct instant at = query->origin.at;
	struct atlas atlas = {};
	bool is_whole = atlas_take(&atlas, query->stage.history, at.pid, at.position);
	bool is_mapped = atlas_is_pointer(&atlas, address) || atlas_at(&atlas, address);

	atlas_clear(&atlas);
	return is_whole && !is_mapped;
}

static void take_memory(struct query *query, uint64_t address, uint64_t size)
{
	struct origin *origin = &query->origin;

	origin->slot = memory_slot(address, MIN(size, ~address) ?: 1);
	origin->held = stage_held(&query->stage, origin->at, origin->slot);
	if (!origin->held.known && is_unmapped(query, address))
		die("process %u has nothing mapped at 0x%" PRIx64 " at that position", origin->at.pid,
		    address);
}

/* Without a length it is what was last accessed there, up to a pointer's worth. */
static uint64_t natural_size(const struct query *query, uint64_t address)
{
	struct itrace_range range = { .start = address, .length = 1 };
	struct itrace_hit hit = find_hit(query->stage.history, (struct itrace_search){
		.what = ITRACE_FIND_LOAD | ITRACE_FIND_STORE | ITRACE_FIND_WRITE,
		.backwards = true,
		.from = query->origin.at.position,
		.pid = query->origin.at.pid,
		.ranges = &range,
		.range_count = 1,
	});

	return hit.what ? MIN(hit.length - (address - hit.address), sizeof(uint64_t)) : 1;
}

static void take_address(struct query *query, const char *text)
{
	uint64_t address, size = 0;
	char *end;

	errno = 0;
	address = strtoull(text, &end, 16);
	if (errno || (*end && (*end != '+' || itrace_parse_count(end + 1, &size) || !size)))
		usage_error("an address is as 0x404040 or 0x404040+8, not '%s'", text);
	take_memory(query, address, size ?: natural_size(query, address));
}

static void take_datum(struct query *query, const char *name, const struct datum *datum)
{
	for (size_t i = 0; i < datum->fragment_count; i++) {
		const struct fragment *fragment = &datum->fragments[i];
		struct itrace_reg reg = fragment->reg;

		if (fragment->kind == FRAGMENT_MEMORY) {
			take_memory(query, fragment->address, fragment->size);
			return;
		}
		if (fragment->kind == FRAGMENT_REGISTER) {
			reg.size = MIN(reg.size, fragment->size);
			take_register(query, &reg);
			return;
		}
	}
	if (datum->fragment_count && datum->fragments[0].kind == FRAGMENT_UNKNOWN)
		die("the trace does not tell where %s is at that position", name);
	die("%s is optimised out at that position: no register or memory holds it", name);
}

/* Symbols know the globals of objects that have no DWARF, or no frame on the stack. */
static bool take_symbol(struct query *query, const char *name)
{
	struct instant at = query->origin.at;
	const struct itrace_range *ranges;
	struct sought sought = {};

	sought_add_name(&sought, name);
	sought_place(&sought, query->stage.reader, query->stage.history);
	ranges = sought.ranges.items;
	for (size_t i = 0; i < sought.ranges.count && !query->origin.slot.kind; i++) {
		if (range_takes(&ranges[i], at.pid, at.position - query->is_past, ranges[i].start, 1))
			take_memory(query, ranges[i].start, ranges[i].length);
	}
	sought_clear(&sought);
	return query->origin.slot.kind;
}

static void take_variable(struct query *query, const char *name)
{
	struct stage *stage = &query->stage;
	struct stack_view *view = stack_view_open(&stage->inspector, stage->history, query->event);
	struct itrace_reg reg;
	struct datum datum;
	size_t frame = 0;

	if (stack_view_find(view, name, &frame, &datum)) {
		char *problem = text_of("%s", itrace_error());

		if (!itrace_find_reg(name, &reg))
			take_register(query, &reg);
		else if (path_name_length(name) != strlen(name) || !take_symbol(query, name))
			die("%s", problem);
		free(problem);
	} else {
		/* An outer frame's registers are those that it had at its call. */
		if (datum.fragments[0].kind == FRAGMENT_REGISTER && frame != SIZE_MAX &&
		    stack_view_position(view, frame) != itrace_position(stage->reader)) {
			query->origin.at.position = stack_view_position(view, frame);
			query->origin.at.at_fault = false;
			query->is_past = false;
		}
		if (query->origin.at.position == ITRACE_NOWHERE)
			die("%s was put in its register before the trace began", name);
		take_datum(query, name, &datum);
	}
	stack_view_close(view);
}

static void take_subject(struct query *query, const char *what)
{
	struct itrace_reg reg;

	if (*what == '%' || *what == '$') {
		check(itrace_find_reg(what + 1, &reg));
		take_register(query, &reg);
	} else if (isdigit((unsigned char)*what)) {
		take_address(query, what);
	} else {
		take_variable(query, what);
	}
}

static void print_history(struct query *query, const char *what)
{
	const struct origin *origin = &query->origin;

	print_name(stdout, what);
	print(stdout, " is ");
	held_print(stdout, origin->held, origin->slot.size);
	printf(" at position %" PRIu64 ", in thread %u/%u. Its history, newest first:\n",
	       origin->at.position, origin->at.pid, origin->at.tid);
	origin_print(stdout, &query->stage, origin, SIZE_MAX, NULL);
}

static void print_history_json(struct query *query)
{
	char *ending = origin_ending(&query->stage, &query->origin);
	struct json json = { stdout, false };

	origin_json(&json, &query->stage, &query->origin, "\n");
	fflush(stdout);
	if (ending)
		say("%s", ending);
	free(ending);
}

static char *trimmed(const char *text)
{
	size_t length;

	text += strspn(text, " \t\r\n");
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		length--;
	if (!length)
		usage_error("--origin takes a register such as %%rdi, an address or a variable");
	return need(strndup(text, length));
}

void show_origin(struct itrace_reader *reader, struct itrace_history *history, const char *what,
		 uint64_t position, uint32_t tid, bool as_json)
{
	char *subject = trimmed(what);
	struct query query = {};

	stage_open(&query.stage, reader, history);
	find_instant(&query, position, tid);
	take_subject(&query, subject);
	origin_trace(&query.origin, &query.stage);
	progress_give_way();
	if (as_json)
		print_history_json(&query);
	else
		print_history(&query, subject);
	origin_clear(&query.origin);
	stage_close(&query.stage);
	free(subject);
}
