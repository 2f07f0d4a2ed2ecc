// SPDX-License-Identifier: GPL-2.0
/*
 * Reading on is cheap, but going back by one instruction costs a seek. So a seek starts early,
 * and keeps the registers of the instructions just before its goal, for stepping. It also keeps
 * those of earlier runs of the instruction that was last asked for: a breakpoint or watchpoint
 * whose condition is false will ask for them next.
 */
#include "cli/debug/kernel_regs.h"
#include "cli/debug/snapshot.h"

#define KEPT		256
/* How early a seek starts. That grows as long as each goal is before the last. */
#define RUN_UP_MIN	(4 * KEPT)
#define RUN_UP_MAX	(1 << 22)

#define REGISTER(name)	(UINT64_C(1) << ITRACE_X86_##name)
#define SYSCALL_CHANGES	(REGISTER(RAX) | REGISTER(RCX) | REGISTER(R11))

/* The registers before some instructions. The oldest give way. */
struct shelf {
	size_t added;
	uint64_t positions[KEPT];
	struct snapshot snapshots[KEPT];
};

struct snapshots {
	const struct debuggee *debuggee;
	struct itrace_reader *reader;
	uint64_t place;		/* the next instruction that it gives, or NOWHERE */
	uint64_t last_goal;
	uint64_t last_ip;
	uint64_t run_up;
	struct kernel_regs kernel;
	struct shelf near;
	struct shelf alike;
};

static void copy_regs(struct snapshot *snapshot, const struct itrace_regs *regs)
{
	*snapshot = (struct snapshot){};
	if (!regs)
		return;
	snapshot->regs = *regs;
	snapshot->regs.vectors = NULL;
	if (regs->vectors)
		memcpy(snapshot->vectors, regs->vectors, sizeof(snapshot->vectors));
}

static void shelve(struct snapshots *snapshots, struct shelf *shelf, uint64_t position)
{
	size_t slot = shelf->added++ % KEPT;

	shelf->positions[slot] = position;
	copy_regs(&shelf->snapshots[slot], itrace_regs_before(snapshots->reader));
	inferred_add_to(&snapshots->kernel.before, &shelf->snapshots[slot].regs);
}

static const struct snapshot *find_on(const struct shelf *shelf, uint64_t position)
{
	for (size_t i = 0; i < MIN(shelf->added, KEPT); i++) {
		if (shelf->positions[i] == position)
			return &shelf->snapshots[i];
	}
	return NULL;
}

static int seek(struct snapshots *snapshots, uint64_t position)
{
	bool is_there = snapshots->place == position;

	snapshots->place = ITRACE_NOWHERE;
	if (is_there)
		return 0;
	snapshots->kernel = (struct kernel_regs){};
	return itrace_seek(snapshots->reader, position);
}

/* Reads on to the instruction at @goal. Returns 0 if it cannot be decoded. */
static int read_up_to(struct snapshots *snapshots, uint64_t goal)
{
	struct itrace_reader *reader = snapshots->reader;
	const struct itrace_event *event;
	int result;

	while ((result = itrace_next(reader, &event)) > 0) {
		uint64_t position;

		kernel_regs_follow(&snapshots->kernel, event);
		if (event->type != ITRACE_EVENT_INSN)
			continue;
		position = itrace_position(reader);
		if (position + KEPT > goal)
			shelve(snapshots, &snapshots->near, position);
		else if (event->insn.code->ip == snapshots->last_ip)
			shelve(snapshots, &snapshots->alike, position);
		if (position >= goal) {
			snapshots->place = position + 1;
			return position == goal;
		}
	}
	return result;
}

static int replay_to(struct snapshots *snapshots, uint64_t goal)
{
	uint64_t start;

	snapshots->run_up = goal < snapshots->last_goal ? MIN(4 * snapshots->run_up, RUN_UP_MAX) :
							  RUN_UP_MIN;
	snapshots->last_goal = goal;
	start = goal - MIN(goal, snapshots->run_up);
	/* A seek to within the run of instructions that is being read would start from afar. */
	if (snapshots->place <= goal && goal - snapshots->place <= 2 * RUN_UP_MIN)
		start = snapshots->place;
	return seek(snapshots, start) ?: read_up_to(snapshots, goal);
}

static int take_before(struct snapshots *snapshots, uint64_t position, struct snapshot *snapshot)
{
	const struct snapshot *kept = find_on(&snapshots->near, position) ?:
				      find_on(&snapshots->alike, position);
	int result = kept ? 1 : replay_to(snapshots, position);

	if (result <= 0)
		return result;
	*snapshot = *(kept ?: find_on(&snapshots->near, position));
	snapshots->last_ip = snapshot->regs.values[ITRACE_X86_RIP];
	return 0;
}

static int take_after(struct snapshots *snapshots, uint64_t position, struct snapshot *snapshot)
{
	int result = snapshots->place == position + 1 ? 1 : replay_to(snapshots, position);

	if (result <= 0)
		return result;
	copy_regs(snapshot, itrace_regs_after(snapshots->reader));
	inferred_add_to(&snapshots->kernel.after, &snapshot->regs);
	return 0;
}

static enum itrace_event_type type_of(const struct itrace_hit *hit)
{
	switch (hit->what) {
	case ITRACE_FIND_SIGNAL:
		return ITRACE_EVENT_SIGNAL;
	case ITRACE_FIND_FAULT:
		return ITRACE_EVENT_FAULT;
	default:
		return 0;
	}
}

static int take_at_event(struct snapshots *snapshots, const struct itrace_hit *hit,
			 struct snapshot *snapshot)
{
	const struct itrace_event *event;
	bool has_faulted = false;
	uint64_t address = 0;
	/* Reading on from the instruction before keeps the registers that a step back needs. */
	int result = !hit->position ? seek(snapshots, 0) :
		     snapshots->place == hit->position ? 0 : replay_to(snapshots, hit->position - 1);

	snapshots->place = ITRACE_NOWHERE;
	while (result >= 0 && (result = itrace_next(snapshots->reader, &event)) > 0 &&
	       event->type != ITRACE_EVENT_INSN) {
		if (event->tid != hit->tid)
			continue;
		if (event->type == ITRACE_EVENT_FAULT) {
			has_faulted = true;
			address = event->fault.address;
		}
		if (event->type != type_of(hit) ||
		    (event->type == ITRACE_EVENT_SIGNAL && event->signal.number != hit->number))
			continue;
		copy_regs(snapshot, itrace_regs_before(snapshots->reader));
		snapshot->signal_code = event->type == ITRACE_EVENT_SIGNAL ? event->signal.code : 0;
		snapshot->has_faulted = has_faulted;
		snapshot->fault_address = address;
		break;
	}
	return MIN(result, 0);
}

/* Of a thread whose past is not in the trace. Returns 0 if its future is not either. */
static int take_from_future(struct snapshots *snapshots, uint64_t position, uint32_t tid,
			    struct snapshot *snapshot)
{
	const struct debuggee *debuggee = snapshots->debuggee;
	struct itrace_hit next, change;
	int result = debuggee_find(debuggee, ITRACE_FIND_INSN, tid, position, false, &next);

	if (result <= 0)
		return result;
	result = debuggee_find(debuggee, ITRACE_FIND_INSN | ITRACE_FIND_SIGNAL | ITRACE_FIND_EXEC |
			      FIND_UNRECORDED, tid, position, false, &change);
	if (result > 0 && change.by_insn)
		result = take_before(snapshots, next.position, snapshot);
	/* It may be waiting in a system call. */
	snapshot->regs.known &= ~SYSCALL_CHANGES;
	return MIN(result, 0) ?: 1;
}

static int runs_at(const struct debuggee *debuggee, uint64_t position, uint32_t tid)
{
	struct itrace_search search = {
		.size = sizeof(search),
		.what = ITRACE_FIND_INSN,
		.from = position,
		.distance = 1,
		.tid = tid,
	};
	struct itrace_hit hit = { .size = sizeof(hit) };

	return itrace_search(debuggee->history, &search, &hit);
}

/* A signal that is the last of a thread before @position shows where it was interrupted. */
static int take_signalled(struct snapshots *snapshots, uint64_t position, uint32_t tid,
			  struct snapshot *snapshot)
{
	struct itrace_hit last;
	int result = debuggee_find(snapshots->debuggee, ITRACE_FIND_INSN | ITRACE_FIND_SIGNAL |
				   FIND_UNRECORDED, tid, position, true, &last);

	if (result <= 0 || last.what != ITRACE_FIND_SIGNAL)
		return MIN(result, 0);
	return take_at_event(snapshots, &last, snapshot);
}

/* Of a thread that does not run the instruction at @position */
static int take_waiting(struct snapshots *snapshots, uint64_t position, uint32_t tid,
			struct snapshot *snapshot)
{
	const struct debuggee *debuggee = snapshots->debuggee;
	const struct core_thread *dumped = debuggee->core ? core_thread(debuggee->core, tid) : NULL;
	struct itrace_hit last;
	int past = debuggee_find(debuggee, ITRACE_FIND_INSN | FIND_UNRECORDED, tid, position, true, &last);
	int future;

	/* Unrecorded code that begins here has not run yet. */
	if (past > 0 && !last.by_insn && last.position == position && position)
		past = runs_at(debuggee, position - 1, tid) > 0 ?
		       debuggee_find(debuggee, ITRACE_FIND_INSN, tid, position, true, &last) : past;
	if (past < 0)
		return past;
	if (past && last.by_insn)
		return take_after(snapshots, last.position, snapshot);
	future = take_from_future(snapshots, position, tid, snapshot);
	if (!future && dumped && (!past || position > debuggee->last.position))
		copy_regs(snapshot, &dumped->regs);
	return MIN(future, 0);
}

int snapshot_take(struct snapshots *snapshots, const struct spot *spot, uint32_t tid,
		  struct snapshot *snapshot)
{
	int result = 0;

	*snapshot = (struct snapshot){};
	if (tid == spot->tid && spot->footing == AT_EVENT && type_of(&spot->event)) {
		result = take_at_event(snapshots, &spot->event, snapshot);
	} else if (tid != spot->tid || spot->footing != AFTER_INSN) {
		result = runs_at(snapshots->debuggee, spot->position, tid);
		if (result > 0)
			return take_before(snapshots, spot->position, snapshot);
		result = result ?: take_signalled(snapshots, spot->position, tid, snapshot);
	}
	if (result || snapshot->regs.known & REGISTER(RIP))
		return result;
	return take_waiting(snapshots, spot->position, tid, snapshot);
}

struct snapshots *snapshots_open(const struct debuggee *debuggee, uint64_t position)
{
	struct snapshots *snapshots = new_items(struct snapshots, 1);

	snapshots->debuggee = debuggee;
	snapshots->place = ITRACE_NOWHERE;
	check(itrace_open_again(&snapshots->reader, debuggee->reader, ITRACE_READ_REGISTERS));
	check(replay_to(snapshots, MIN(position, debuggee->last.position)));
	check(itrace_check_regs(snapshots->reader));
	return snapshots;
}

void snapshots_close(struct snapshots *snapshots)
{
	itrace_close(snapshots->reader);
	free(snapshots);
}
