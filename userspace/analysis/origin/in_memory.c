// SPDX-License-Identifier: GPL-2.0
/* Finds what last wrote to memory. */
#include "analysis/origin/signal_frame.h"
#include "analysis/origin/trail.h"

#define WRITERS		(ITRACE_FIND_STORE | ITRACE_FIND_WRITE | ITRACE_FIND_MAPPING)
#define UNRECORDED	(ITRACE_FIND_GAP | ITRACE_FIND_WINDOW | ITRACE_FIND_SKIPPED)
/* How many stores are tried on each side of a load that raced with them, and how far from it */
#define RIVALS_MAX	(1 << 17)
#define RACE_DISTANCE	(1 << 22)

enum { NR_MREMAP = 25 };

static struct slot slot_of(const struct itrace_hit *hit)
{
	return memory_slot(hit->address, hit->length);
}

static struct itrace_hit find_access(const struct trail *trail, uint32_t what, bool backwards,
				     const struct itrace_hit *after)
{
	struct itrace_range range = { .start = trail->slot.start, .length = trail->slot.size };

	return find_hit(trail->history, (struct itrace_search){
		.what = what,
		.backwards = backwards,
		.from = trail->at.position,
		.after = after,
		.distance = backwards ? 0 : RACE_DISTANCE,
		.pid = trail->at.pid,
		.ranges = &range,
		.range_count = 1,
	});
}

static const struct itrace_hit *birth_of(struct trail *trail)
{
	struct instant at = trail->at;

	if (trail->birth_pid != at.pid || trail->birth.position > at.position)
		trail->birth = find_latest(trail->history, ITRACE_FIND_EXEC | ITRACE_FIND_START, at.pid,
					   at.position);
	trail->birth_pid = at.pid;
	return &trail->birth;
}

/* What the kernel writes before a program's first instruction is part of its start. */
static bool is_since_birth(struct trail *trail, const struct itrace_hit *write)
{
	const struct itrace_hit *birth = birth_of(trail);

	if (birth->what == ITRACE_FIND_EXEC && write->cause == ITRACE_MEMORY_KERNEL && !write->by_insn)
		return find_latest(trail->history, ITRACE_FIND_INSN, write->tid, write->position).position >
		       birth->position;
	return write->position >= birth->position;
}

/* What @write left in @part, which it covers */
static struct held left_by(struct trail *trail, const struct itrace_hit *write, struct slot part)
{
	size_t size = MIN(part.size, sizeof(uint64_t));
	const struct deed *deed = NULL;
	struct execution execution;
	struct held held = {};
	uint8_t bytes[sizeof(uint64_t)];

	if (write->by_insn)
		deed = tape_deed_at(&trail->tape, write->tid, write->position);
	if (deed) {
		tape_execution(&trail->tape, deed, &execution);
		held = execution_held(&execution, part, true);
	}
	if (held.known)
		return held;
	held.known = itrace_memory_at(trail->history, write->pid, write->position + write->by_insn,
				      part.start, size, bytes, NULL) > 0;
	while (size--)
		held.number = held.number << 8 | bytes[size];
	return held;
}

enum likeness { UNKNOWN, SAME, DIFFERENT };

static enum likeness compare(struct trail *trail, const struct itrace_hit *write)
{
	struct slot part = slot_within(trail->slot, slot_of(write));
	struct held wanted = held_within(trail->held, trail->slot, part);
	struct held left = wanted.known ? left_by(trail, write, part) : wanted;

	return !left.known ? UNKNOWN : left.number == wanted.number ? SAME : DIFFERENT;
}

static void go_to_insn(struct itrace_reader *reader, uint64_t position)
{
	const struct itrace_event *event;

	check(itrace_seek(reader, position));
	while (check(itrace_next(reader, &event)) && event->type != ITRACE_EVENT_BLOCK)
		;
}

/* Whether the instruction at @first may have run after the one at @second */
static bool are_unordered(const struct trail *trail, uint64_t first, uint64_t second)
{
	struct itrace_reader *reader = trail->tape.reader;
	uint64_t end;

	go_to_insn(reader, first);
	check(itrace_stretch_end(reader, &end));
	go_to_insn(reader, second);
	return end > itrace_stretch_begin(reader);
}

/*
 * Threads that ran at once are not in their true order, so a load may have come before another
 * thread's store that is earlier in the trace, or after one that is later. Its value tells.
 */
static bool find_earlier_rival(struct trail *trail, struct itrace_hit *write)
{
	struct itrace_hit rival = *write;

	for (int i = 0; i < RIVALS_MAX && rival.by_insn && rival.tid != trail->at.tid; i++) {
		uint64_t passed = rival.position;

		rival = find_access(trail, WRITERS, true, &rival);
		if (!rival.what || !has_time(trail) || trail->at.position - passed > RACE_DISTANCE)
			break;
		if (compare(trail, &rival) != SAME)
			continue;
		if (!are_unordered(trail, passed, trail->at.position))
			break;
		*write = rival;
		return true;
	}
	return false;
}

static bool find_later_rival(struct trail *trail, struct itrace_hit *write)
{
	struct itrace_hit rival;

	for (int i = 0; i < RIVALS_MAX; i++) {
		rival = find_access(trail, ITRACE_FIND_STORE, false, i ? &rival : NULL);
		if (!rival.what || !has_time(trail))
			break;
		if (rival.tid == trail->at.tid)
			continue;
		tape_look_ahead(&trail->tape, rival.tid, rival.position);
		if (compare(trail, &rival) != SAME)
			continue;
		if (!are_unordered(trail, trail->at.position, rival.position))
			break;
		*write = rival;
		return true;
	}
	return false;
}

static bool find_rival(struct trail *trail, struct itrace_hit *write)
{
	return find_earlier_rival(trail, write) || find_later_rival(trail, write);
}

/* With no write since the birth, the value may still be that of a store that is later in the trace. */
static bool find_first_rival(struct trail *trail, struct itrace_hit *write)
{
	struct itrace_hit start = {
		.position = birth_of(trail)->position,
		.pid = trail->at.pid,
		.address = trail->slot.start,
		.length = trail->slot.size,
	};

	return compare(trail, &start) == DIFFERENT && find_later_rival(trail, write);
}

/* Ends the trail at a write that the trace lacks, and that came after @position. */
static void end_unseen(struct trail *trail, uint64_t position, enum origin_end otherwise)
{
	struct itrace_hit hidden = find_access(trail, UNRECORDED, true, NULL);

	if (hidden.what && hidden.position >= position) {
		trail->origin->unrecorded = hidden.what;
		otherwise = END_UNRECORDED;
	}
	trail_end(trail, otherwise);
}

static void follow_unwritten(struct trail *trail)
{
	struct itrace_hit birth = *birth_of(trail);
	struct itrace_hit perhaps = find_access(trail, ITRACE_FIND_PERHAPS, true, NULL);

	if (!birth.what)
		trail_end(trail, END_BEFORE_TRACE);
	else if (birth.what == ITRACE_FIND_START)
		trail_go_to_parent(trail, &birth);
	else if (perhaps.what && perhaps.position > birth.position)
		trail_end(trail, END_UNSEEN_WRITER);
	else
		end_unseen(trail, birth.position, END_INITIAL);
}

/* A frame's registers are in the first of its records, which begins at the handler's stack. */
static void find_saved_register(struct trail *trail, struct step *step)
{
	uint64_t offset = step->to.start - step->write.address - FRAME_REGISTERS;
	struct itrace_hit earlier = find_previous(trail->history, ITRACE_FIND_WRITE | ITRACE_FIND_SIGNAL,
						  &step->write);
	const struct deed *deed;

	if (offset >= sizeof(frame_registers) * sizeof(uint64_t) || earlier.what != ITRACE_FIND_SIGNAL)
		return;
	tape_go(&trail->tape, step->at.tid, step->at.position);
	do {
		deed = tape_back(&trail->tape);
	} while (deed && !deed->signal);
	step->kind = STEP_SIGNAL_SAVE;
	step->from = register_slot(frame_registers[offset / sizeof(uint64_t)]);
	step->from.start = offset % sizeof(uint64_t);
	step->from.size = MIN(step->to.size, sizeof(uint64_t) - step->from.start);
	step->to.size = step->from.size;
	step->held.number = low_bytes(step->held.number, step->to.size);
}

static void find_moved_memory(struct trail *trail, struct step *step)
{
	struct itrace_reader *reader = trail->tape.reader;
	const struct itrace_event *event;

	check(itrace_seek(reader, step->write.position));
	while (check(itrace_next(reader, &event)) && event->type != ITRACE_EVENT_BLOCK) {
		uint64_t offset = step->to.start - event->syscall.result;

		if (event->type != ITRACE_EVENT_SYSRET || event->tid != step->write.tid ||
		    offset >= MIN(event->syscall.args[1], event->syscall.args[2]))
			continue;
		step->kind = STEP_REMAP;
		step->from = memory_slot(event->syscall.args[0] + offset, step->to.size);
	}
}

static void follow_kernel(struct trail *trail, const struct itrace_hit *write)
{
	struct step step = {
		.kind = write->what == ITRACE_FIND_MAPPING ? STEP_MAPPING : STEP_SYSCALL,
		.at = instant_of(write),
		.to = trail->slot,
		.held = trail->held,
		.number = write->number,
		.is_piecemeal = true,
		.write = *write,
	};

	if (write->what == ITRACE_FIND_WRITE && write->cause != ITRACE_MEMORY_SYSCALL) {
		step.kind = STEP_KERNEL;
		if (write->cause == ITRACE_MEMORY_SIGNAL)
			find_saved_register(trail, &step);
	} else {
		step.at.position = trail_call_position(trail, write->tid, write->position);
		if (step.number < 0 && step.at.position < write->position)
			step.number = find_previous(trail->history, ITRACE_FIND_SYSCALL, write).number;
		if (step.kind == STEP_MAPPING && step.number == NR_MREMAP)
			find_moved_memory(trail, &step);
	}
	trail_add(trail, &step, NULL);
}

void follow_memory(struct trail *trail)
{
	struct itrace_hit write = find_access(trail, WRITERS, true, NULL);
	const struct deed *deed = NULL;
	struct slot part;

	if (!write.what || !is_since_birth(trail, &write)) {
		if (!find_first_rival(trail, &write)) {
			follow_unwritten(trail);
			return;
		}
	} else if (compare(trail, &write) == DIFFERENT && !find_rival(trail, &write)) {
		end_unseen(trail, write.position, END_UNSEEN_WRITER);
		return;
	}
	part = slot_within(trail->slot, slot_of(&write));
	trail->held = held_within(trail->held, trail->slot, part);
	trail->slot = part;
	if (!trail->held.known)
		trail->held = left_by(trail, &write, part);

	if (write.by_insn)
		deed = tape_deed_at(&trail->tape, write.tid, write.position);
	if (!deed)
		follow_kernel(trail, &write);
	else if (!trail_add_deed(trail, deed, &write))
		trail->at.position = write.position;
}
