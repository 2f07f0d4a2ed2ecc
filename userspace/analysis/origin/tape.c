// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "analysis/origin/search.h"
#include "analysis/origin/tape.h"
#include "support/list.h"

/* Most values were set nearby. Each range further back is longer, since a seek is dear. */
#define LENGTH_MIN	(1 << 15)
#define LENGTH_MAX	(1 << 20)
#define SEEK_EFFORT	(1 << 18)

#define BARRIERS (ITRACE_FIND_GAP | ITRACE_FIND_WINDOW | ITRACE_FIND_SKIPPED | ITRACE_FIND_START | \
		  ITRACE_FIND_EXEC)

void tape_open(struct tape *tape, struct itrace_reader *first, struct itrace_history *history)
{
	*tape = (struct tape){ .history = history };
	check(itrace_open_again(&tape->reader, first, ITRACE_READ_BLOCKS | ITRACE_READ_REGISTERS));
}

void tape_close(struct tape *tape)
{
	operations_clear(&tape->operations);
	free(tape->deeds.items);
	free(tape->accesses.items);
	free(tape->values.items);
	free(tape->bytes.items);
	itrace_close(tape->reader);
}

static void keep_values(struct tape *tape, struct deed *deed, const struct itrace_regs *regs)
{
	uint32_t wanted = deed->operation->wanted;

	if (!regs || wanted & ~regs->known)
		return;
	deed->has_values = true;
	deed->first_value = tape->values.count;
	for (; wanted; wanted &= wanted - 1) {
		unsigned int number = __builtin_ctz(wanted);

		/* The flags that are unknown go in the upper half. */
		*append(&tape->values, uint64_t) = regs->values[number] |
			(number == ITRACE_X86_FLAGS ? regs->flags_unknown << 32 : 0);
	}
}

static void keep_access(struct tape *tape, const struct itrace_access *access)
{
	struct kept_access *kept = append(&tape->accesses, struct kept_access);

	*kept = (struct kept_access){
		access->address, access->size, access->value, access->store, !!access->bytes
	};
	if (access->bytes && access->size > sizeof(access->value)) {
		kept->value = tape->bytes.count;
		check(vector_append(&tape->bytes, access->bytes, access->size, 1));
	}
}

static void keep_block(struct tape *tape, const struct itrace_event *event, uint64_t position)
{
	const struct itrace_block *block = event->block.code;
	struct operation *operations = operations_of(&tape->operations, tape->reader, block);
	size_t count = MIN(block->insn_count, tape->to - position);
	unsigned int next = 0;

	for (size_t i = 0; i < count; i++) {
		struct deed *deed = append(&tape->deeds, struct deed);
		unsigned int end = event->block.access_count ? event->block.access_ends[i] : 0;

		deed->position = position + i;
		deed->operation = &operations[i];
		deed->first_access = tape->accesses.count;
		deed->access_count = end - next;
		for (; next < end; next++)
			keep_access(tape, &event->block.accesses[next]);
		if (operations[i].wanted)
			keep_values(tape, deed, itrace_regs_within(tape->reader, i));
	}
}

static void keep_event(struct tape *tape, const struct itrace_event *event, uint64_t place)
{
	if (event->type == ITRACE_EVENT_FAULT)
		append(&tape->deeds, struct deed)->position = place;
	else if (event->type == ITRACE_EVENT_SIGNAL && event->signal.handler > (uintptr_t)SIG_IGN)
		*append(&tape->deeds, struct deed) = (struct deed){
			.position = place, .signal = event->signal.number
		};
}

/* A whole CPU's gap does not count: if the thread ran in it, the thread has one too. */
static void find_barrier(struct tape *tape, uint64_t last, const struct itrace_hit *before)
{
	struct itrace_search search = {
		.size = sizeof(search),
		.what = BARRIERS,
		.backwards = true,
		.from = last,
		.after = before,
		.distance = last - tape->from + 1,
		.tid = tape->tid,
	};
	struct itrace_hit hit = { .size = sizeof(hit) };

	tape->barrier = hit;
	while (check(itrace_search(tape->history, &search, &hit))) {
		if (hit.tid) {
			tape->barrier = hit;
			tape->from = hit.position;
			return;
		}
		search.after = &hit;
	}
}

/* With the instruction at @last, and the events before it */
static void fill(struct tape *tape, uint64_t last, const struct itrace_hit *before)
{
	const struct itrace_event *event;
	uint64_t place;

	tape->from = last - MIN(last, tape->length);
	tape->to = last + 1;
	find_barrier(tape, last, before);
	tape->deeds.count = 0;
	tape->accesses.count = 0;
	tape->values.count = 0;
	tape->bytes.count = 0;
	tape->effort += SEEK_EFFORT + tape->to - tape->from;

	check(itrace_seek(tape->reader, tape->from));
	for (place = tape->from; place < tape->to && check(itrace_next(tape->reader, &event));) {
		if (event->type != ITRACE_EVENT_BLOCK) {
			if (event->tid == tape->tid)
				keep_event(tape, event, place);
			continue;
		}
		place = itrace_position(tape->reader);
		if (event->tid == tape->tid && place < tape->to &&
		    !(event->block.code->insns[0]->flags & ITRACE_BLOCK_KERNEL))
			keep_block(tape, event, place);
		place += event->block.code->insn_count;
	}
	tape->at = tape->deeds.count;
}

static void fill_anew(struct tape *tape, uint32_t tid, uint64_t last, const struct itrace_hit *before)
{
	/* A value that went through memory just before the range is in a loop, like as not. */
	bool goes_on = tid == tape->tid && tape->from - last < tape->length;

	tape->tid = tid;
	tape->length = goes_on ? MIN(4 * tape->length, LENGTH_MAX) : LENGTH_MIN;
	fill(tape, last, before);
}

void tape_go(struct tape *tape, uint32_t tid, uint64_t position)
{
	const struct deed *deeds;

	if (tid != tape->tid || position < tape->from || position >= tape->to)
		fill_anew(tape, tid, position, NULL);
	deeds = tape->deeds.items;
	tape->at = count_up_to(&tape->deeds, sizeof(*deeds), position);
	if (tape->at && deeds[tape->at - 1].position == position && deeds[tape->at - 1].operation)
		tape->at--;
}

void tape_look_ahead(struct tape *tape, uint32_t tid, uint64_t position)
{
	uint64_t length;

	check(itrace_length(tape->reader, &length));
	if (tid != tape->tid || position < tape->from || position >= tape->to)
		fill_anew(tape, tid, MIN(position + LENGTH_MIN, length), NULL);
}

void tape_go_to_fault(struct tape *tape, uint32_t tid, uint64_t position)
{
	struct itrace_hit fault = find_latest(tape->history, ITRACE_FIND_FAULT, tid, position);
	const struct deed *deeds;

	if (!fault.what) {
		tape_go(tape, tid, position);
		return;
	}
	fill_anew(tape, tid, fault.position, &fault);
	deeds = tape->deeds.items;
	while (tape->at && (deeds[tape->at - 1].operation || deeds[tape->at - 1].signal))
		tape->at--;
}

/* Passes over the time in which the thread did nothing. */
static bool find_activity(const struct tape *tape, uint64_t *last)
{
	uint32_t kinds = ITRACE_FIND_INSN | ITRACE_FIND_SIGNAL | BARRIERS;
	struct itrace_hit hit = find_latest(tape->history, kinds, tape->tid, tape->from);

	*last = MIN(*last, hit.position);
	return hit.what;
}

const struct deed *tape_back(struct tape *tape)
{
	while (!tape->at) {
		uint64_t last = tape->from - 1;

		if (tape->barrier.what || !tape->from ||
		    (!tape->deeds.count && !find_activity(tape, &last)))
			return NULL;
		fill_anew(tape, tape->tid, last, NULL);
	}
	return (struct deed *)tape->deeds.items + --tape->at;
}

const struct deed *tape_deed_at(struct tape *tape, uint32_t tid, uint64_t position)
{
	const struct deed *deed;

	tape_go(tape, tid, position);
	if (tape->at == tape->deeds.count)
		return NULL;
	deed = (struct deed *)tape->deeds.items + tape->at;
	return deed->position == position ? deed : NULL;
}

void tape_execution(const struct tape *tape, const struct deed *deed, struct execution *execution)
{
	const uint64_t *values = tape->values.items;
	size_t next = deed->first_value;

	execution->operation = deed->operation;
	execution->accesses = (struct kept_access *)tape->accesses.items + deed->first_access;
	execution->access_count = deed->access_count;
	execution->bytes = tape->bytes.items;
	execution->known = deed->has_values ? deed->operation->wanted : 0;
	for (uint32_t left = execution->known; left; left &= left - 1)
		execution->values[__builtin_ctz(left)] = values[next++];
}
