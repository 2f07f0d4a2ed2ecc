// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "analysis/profile/state.h"
#include "lib/replay/op.h"
#include "support/message.h"

#define GENERAL_REGISTERS	0xffff
/* Of a string, what follows is left out. */
#define STRING_MAX		200
#define STRING_STEP		32

struct block_writes {
	uint32_t any;
	uint32_t by_insn[];
};

struct enumerator {
	struct enumerator_key {
		uint64_t type;
		uint64_t number;
	} key;
	const char *text;
};

void state_init(struct state *state, struct itrace_reader *reader, struct names *names,
		bool with_memory)
{
	*state = (struct state){ .reader = reader, .names = names, .inspector.reader = reader };
	if (with_memory)
		check(itrace_follower_open(&state->follower, reader, true));
}

void state_clear(struct state *state)
{
	for (size_t i = 0; i < state->writes.count; i++)
		free(((struct block_writes **)state->writes.items)[i]);
	free(state->writes.items);
	itrace_table_clear(&state->enumerators);
	itrace_follower_close(state->follower);
	inspector_clear(&state->inspector);
}

/* Gives the follower the block without the accesses that it has had, and those from @end on. */
static void follow_until(struct state *state, size_t end)
{
	const struct itrace_event *event = state->event;
	size_t done = accesses_before_insn(event, state->followed);
	uint8_t access_ends[UINT8_MAX];
	struct itrace_event part;

	if (end <= state->followed)
		return;
	part = *event;
	for (size_t i = 0; i < end; i++)
		access_ends[i] = MAX(accesses_before_insn(event, i + 1), done) - done;
	part.block.accesses += done;
	part.block.access_count = access_ends[end - 1];
	part.block.access_ends = access_ends;
	check(itrace_follow(state->follower, &part));
	state->followed = end;
}

void state_begin(struct state *state, const struct itrace_event *event)
{
	state->event = event;
	state->followed = 0;
}

void state_end(struct state *state)
{
	if (state->followed)
		follow_until(state, state->event->block.code->insn_count);
	else if (state->follower)
		check(itrace_follow(state->follower, state->event));
}

void state_look(struct state *state, size_t index, struct footprint *footprint)
{
	state->index = index;
	state->footprint = footprint;
	footprint->is_stale = false;
	footprint->lacks_bytes = false;
	footprint->registers = 0;
	footprint->range_count = 0;
}

const struct itrace_regs *state_registers(struct state *state, uint32_t registers)
{
	const struct itrace_regs *regs = itrace_regs_within(state->reader, state->index);

	state->footprint->registers |= registers;
	/* The trace may list them again at any time, and that is no event. */
	if (regs && ~regs->known & GENERAL_REGISTERS)
		state->footprint->is_stale = true;
	return regs;
}

static void add_range(struct footprint *footprint, struct byte_range range)
{
	struct byte_range *last = footprint->ranges + footprint->range_count;

	/* Too wide a range only costs time. */
	if (footprint->range_count == FOOTPRINT_RANGES ||
	    (footprint->range_count && last[-1].end == range.start)) {
		last[-1].start = MIN(last[-1].start, range.start);
		last[-1].end = MAX(last[-1].end, range.end);
	} else {
		footprint->ranges[footprint->range_count++] = range;
	}
}

static void read_memory(void *context, uint64_t address, size_t size, uint8_t *bytes, bool *known)
{
	struct state *state = context;
	int result;

	follow_until(state, state->index);
	result = itrace_followed_memory(state->follower, state->event->pid, address, size, bytes,
					known);
	if (result < 0)
		memset(known, false, size);
	state->footprint->lacks_bytes |= result <= 0;
	add_range(state->footprint, (struct byte_range){ address, address + size });
}

struct memory_source state_memory(struct state *state)
{
	return (struct memory_source){ read_memory, state };
}

void state_forget(struct state *state, uint64_t address, uint64_t size)
{
	static const struct itrace_insn no_insn;
	struct itrace_access store = { .address = address, .size = size, .store = true };
	struct itrace_event event = *state->event;

	for (size_t i = 0; i < accesses_before_insn(&event, state->index); i++) {
		if (event.block.accesses[i].store && event.block.accesses[i].address - address < size)
			return;
	}
	follow_until(state, state->index);
	event.type = ITRACE_EVENT_INSN;
	event.insn.code = &no_insn;
	event.insn.accesses = &store;
	event.insn.access_count = 1;
	event.insn.accesses_unknown = false;
	check(itrace_follow(state->follower, &event));
}

/* Of one that ends after @size bytes at the latest */
static struct key_value string_value(struct state *state, uint64_t address, uint64_t size)
{
	char text[STRING_MAX + sizeof("...")] = "";
	size_t limit = MIN(size, STRING_MAX);
	bool known[STRING_STEP];

	for (size_t i = 0; i < limit; i++) {
		if (i % STRING_STEP == 0)
			read_memory(state, address + i, MIN(STRING_STEP, limit - i),
				    (uint8_t *)text + i, known);
		if (!known[i % STRING_STEP])
			return unknown_value();
		if (!text[i])
			break;
	}
	if (size > limit)
		strcpy(text + limit, "...");
	return name_value(state->names, text);
}

static struct key_value printed_value(struct state *state, const struct datum *datum)
{
	struct key_value value = unknown_value();
	size_t size;
	char *text;
	FILE *out = need(open_memstream(&text, &size));

	datum_print(out, datum);
	if (fclose(out))
		need(NULL);
	if (strcmp(text, TEXT_UNKNOWN) != 0 && strcmp(text, TEXT_OPTIMISED_OUT) != 0)
		value = name_value(state->names, text);
	free(text);
	return value;
}

static const char *enumerator_name(struct state *state, const struct datum *datum, uint64_t number)
{
	struct enumerator_key key = { (uintptr_t)datum->type, number };
	struct enumerator *known = entry_for(&state->enumerators, &key, struct enumerator);

	if (!known->text)
		known->text = printed_value(state, datum).name;
	return known->text && !strchr("-0123456789", *known->text) ? known->text : NULL;
}

struct key_value state_value(struct state *state, const struct datum *datum)
{
	const struct type *type = datum->type;
	struct key_value value;
	struct datum referent;
	uint64_t number;

	switch (type->kind) {
	case TYPE_INTEGER:
	case TYPE_BOOL:
	case TYPE_CHAR:
	case TYPE_ENUM:
		if (type->size > sizeof(number))
			break;
		if (!datum_number(datum, &number))
			return unknown_value();
		value = number_value(number, type->is_signed);
		if (type->kind == TYPE_ENUM)
			value.name = enumerator_name(state, datum, number);
		return value;
	case TYPE_POINTER:
		if (!datum_number(datum, &number))
			return unknown_value();
		if (number && type_target(type)->kind == TYPE_CHAR)
			return string_value(state, number, UINT64_MAX);
		return (struct key_value){ .kind = VALUE_ADDRESS, .number = number };
	case TYPE_REFERENCE:
		datum_target(datum, &referent);
		if (referent.type->kind != TYPE_REFERENCE)
			return state_value(state, &referent);
		break;
	case TYPE_ARRAY:
		if (type->element->kind == TYPE_CHAR && datum->fragment_count == 1 &&
		    datum->fragments[0].kind == FRAGMENT_MEMORY)
			return string_value(state, datum->fragments[0].address,
					    type->length ?: UINT64_MAX);
		break;
	default:
		break;
	}
	return printed_value(state, datum);
}

static uint32_t registers_written_by(const struct itrace_insn *insn)
{
	struct op op;

	if (insn->machine != EM_X86_64 || insn->flags)
		return UINT32_MAX;
	op_translate(&op, insn);
	return PART(ITRACE_X86_RIP) | (op.may_write & ALL_REGISTERS) |
	       (op.may_write & ALL_FLAG_PARTS ? PART(ITRACE_X86_FLAGS) : 0) |
	       (op.stack_change ? PART(ITRACE_X86_RSP) : 0) |
	       (op_changes_vectors(&op) ? FOOTPRINT_VECTORS : 0);
}

static __attribute__((noinline)) struct block_writes *decode_writes(const struct itrace_block *block)
{
	struct block_writes *writes = need(calloc(1 + block->insn_count, sizeof(uint32_t)));

	for (size_t i = 0; i < block->insn_count; i++) {
		writes->by_insn[i] = registers_written_by(block->insns[i]);
		writes->any |= writes->by_insn[i];
	}
	return writes;
}

static const struct block_writes *writes_of(struct state *state, const struct itrace_block *block)
{
	struct block_writes **known = item_at(&state->writes, block->index, struct block_writes *);

	if (!*known)
		*known = decode_writes(block);
	return *known;
}

/* These two return the instruction's index, or @end. */
static size_t first_write(struct state *state, uint32_t registers, size_t first, size_t end)
{
	const struct block_writes *writes = writes_of(state, state->event->block.code);

	if (!(writes->any & registers))
		return end;
	while (first < end && !(writes->by_insn[first] & registers))
		first++;
	return first;
}

static size_t first_overlap(const struct itrace_event *event, const struct footprint *footprint,
			    size_t first, size_t end)
{
	size_t last = accesses_before_insn(event, end);

	for (size_t next = accesses_before_insn(event, first); next < last; next++) {
		const struct itrace_access *access = &event->block.accesses[next];

		if (!access->store && !footprint->lacks_bytes)
			continue;
		for (size_t i = 0; i < footprint->range_count; i++) {
			if (access->address >= footprint->ranges[i].end ||
			    access->address + access->size <= footprint->ranges[i].start)
				continue;
			while (event->block.access_ends[first] <= next)
				first++;
			return first;
		}
	}
	return event->block.accesses_unknown ? first : end;
}

size_t state_find_touch(struct state *state, struct footprint *footprint, size_t first, size_t end)
{
	size_t touch = end;

	if (footprint->registers)
		touch = first_write(state, footprint->registers, first, touch);
	if (footprint->range_count && first < touch)
		touch = first_overlap(state->event, footprint, first, touch);
	if (touch == end)
		return end;
	footprint->is_stale = true;
	return touch + 1;
}
