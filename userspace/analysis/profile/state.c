// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "analysis/profile/state.h"
#include "lib/replay/op.h"
#include "support/message.h"

#define GENERAL_REGISTERS	0xffff

struct block_writes {
	uint32_t any;
	uint32_t by_insn[];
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
	foresight_clear(&state->foresight);
	own_stacks_clear(&state->own_stacks);
	itrace_follower_close(state->follower);
	inspector_clear(&state->inspector);
}

static inline void follow_block(struct state *state, const struct itrace_event *block)
{
	check(itrace_follow(state->follower, block));
	if (state->own_stacks.is_needed)
		own_stacks_access(&state->own_stacks, state->reader, block, block->block.accesses,
				  block->block.access_count);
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
	follow_block(state, &part);
	state->followed = end;
}

void state_begin(struct state *state, const struct itrace_event *event)
{
	state->event = event;
	state->followed = 0;
}

void state_end(struct state *state)
{
	const struct itrace_event *event = state->event;

	if (!state->follower)
		return;
	if (event->type != ITRACE_EVENT_BLOCK) {
		check(itrace_follow(state->follower, event));
		own_stacks_follow(&state->own_stacks, event);
		return;
	}
	if (state->followed)
		follow_until(state, event->block.code->insn_count);
	else
		follow_block(state, event);
	if (state->own_stacks.is_needed)
		own_stacks_end_block(&state->own_stacks, event);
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

/* Tells the follower of an access that no instruction made. */
static void feign(struct state *state, const struct itrace_access *access)
{
	static const struct itrace_insn no_insn;
	struct itrace_event event = *state->event;

	event.type = ITRACE_EVENT_INSN;
	event.insn.code = &no_insn;
	event.insn.accesses = access;
	event.insn.access_count = 1;
	event.insn.accesses_unknown = false;
	check(itrace_follow(state->follower, &event));
	if (state->own_stacks.is_needed)
		own_stacks_access(&state->own_stacks, state->reader, state->event, access, 1);
}

/* The follower still judges whether the memory can be relied on from here. */
static bool look_ahead(struct state *state, const struct sought_bytes *sought)
{
	if (!state->footprint->is_global || sought->size > sizeof(uint64_t) ||
	    !foresee(&state->foresight, state->reader, itrace_position(state->reader) + state->index,
		     sought))
		return false;
	feign(state, &(struct itrace_access){
		.address = sought->address, .size = sought->size, .bytes = sought->bytes,
	});
	return true;
}

static bool read_own_stack(struct state *state, uint64_t address, size_t size, uint8_t *bytes,
			   bool *known)
{
	const struct itrace_regs *regs = state->event->type == ITRACE_EVENT_BLOCK ?
					 itrace_regs_within(state->reader, state->index) :
					 itrace_regs_before(state->reader);

	return regs && regs->known & PART(ITRACE_X86_RSP) &&
	       own_stacks_read(&state->own_stacks, state->event->thread,
			       regs->values[ITRACE_X86_RSP], address, size, bytes, known);
}

static void read_memory(void *context, uint64_t address, size_t size, uint8_t *bytes, bool *known)
{
	struct state *state = context;
	uint32_t pid = state->event->pid;
	int result;

	follow_until(state, state->index);
	result = itrace_followed_memory(state->follower, pid, address, size, bytes, known);
	if (!result && look_ahead(state, &(struct sought_bytes){ pid, address, size, bytes }))
		result = itrace_followed_memory(state->follower, pid, address, size, bytes, known);
	if (result < 0)
		memset(known, false, size);
	if (!result && state->own_stacks.is_needed && !state->footprint->is_global)
		result = read_own_stack(state, address, size, bytes, known);
	state->footprint->lacks_bytes |= result <= 0;
	add_range(state->footprint, (struct byte_range){ address, address + size });
}

struct memory_source state_memory(struct state *state)
{
	return (struct memory_source){ read_memory, state };
}

void state_forget(struct state *state, uint64_t address, uint64_t size)
{
	const struct itrace_access *accesses = state->event->block.accesses;

	for (size_t i = 0; i < accesses_before_insn(state->event, state->index); i++) {
		if (accesses[i].store && accesses[i].address - address < size)
			return;
	}
	follow_until(state, state->index);
	feign(state, &(struct itrace_access){ .address = address, .size = size, .store = true });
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
