// SPDX-License-Identifier: GPL-2.0
/* Adds steps to a history, and leaves out those that would make it grow without bounds. */
#include "analysis/origin/trail.h"

#define STEPS_MAX	256
/* Beyond that, this many of the oldest are kept, and the rest are the newest. */
#define OLDEST_KEPT	64
/* Saves of registers are listed among the first few steps only. */
#define STEPS_WITH_SAVES 32
/* How often one instruction is listed. A copy of memory is shared by many callers. */
#define ROUNDS_MAX	4
#define COPIES_MAX	16

void trail_end(struct trail *trail, enum origin_end end)
{
	trail->has_ended = true;
	trail->origin->end = end;
	trail->origin->last_role = trail->role;
	trail->origin->last_seen = trail->at;
	trail->origin->last_slot = trail->slot;
}

static bool is_worth_listing(const struct trail *trail)
{
	const struct step *step = &trail->pending;
	bool is_bulk = step->kind == STEP_COPY || step->to.kind == SLOT_VECTOR ||
		       step->from.kind == SLOT_VECTOR;

	if (step->is_save && trail->origin->steps.count >= STEPS_WITH_SAVES)
		return false;
	return !trail->pending_operation ||
	       trail->pending_operation->times_shown < (is_bulk ? COPIES_MAX : ROUNDS_MAX);
}

static void settle_pending(struct trail *trail, bool is_last)
{
	struct origin *origin = trail->origin;

	if (!trail->has_pending)
		return;
	if (!is_last && !is_worth_listing(trail)) {
		origin_step(origin, origin->steps.count - 1)->omitted++;
		return;
	}
	if (trail->pending_operation)
		trail->pending_operation->times_shown++;
	if (origin->steps.count == STEPS_MAX) {
		struct step *dropped = origin_step(origin, STEPS_MAX - OLDEST_KEPT);

		dropped[-1].omitted += 1 + dropped->omitted;
		memmove(dropped, dropped + 1, (OLDEST_KEPT - 1) * sizeof(*dropped));
		origin->steps.count--;
	}
	*append(&origin->steps, struct step) = trail->pending;
}

static bool is(const struct operation *operation, ZydisMnemonic mnemonic)
{
	return operation && operation->decoded && operation->decoded->insn.mnemonic == mnemonic;
}

static bool is_save(const struct trail *trail, const struct step *step,
		    const struct operation *operation)
{
	const struct operation *later = trail->pending_operation;

	if (step->kind == STEP_SIGNAL_SAVE)
		return trail->pending.kind == STEP_SIGNAL_RESTORE;
	return trail->has_pending && is(operation, ZYDIS_MNEMONIC_PUSH) &&
	       (is(later, ZYDIS_MNEMONIC_POP) || is(later, ZYDIS_MNEMONIC_LEAVE)) &&
	       step->at.tid == trail->pending.at.tid && slots_overlap(step->from, trail->pending.to);
}

void trail_add(struct trail *trail, const struct step *step, struct operation *operation)
{
	bool saves = is_save(trail, step, operation);

	trail->pending.is_save |= saves;
	settle_pending(trail, false);
	trail->has_pending = true;
	trail->pending = *step;
	trail->pending.is_save = saves;
	trail->pending.needed_at = trail->at.position;
	trail->pending_operation = operation;

	trail->at = step->at;
	trail->slot = step->from;
	trail->loaded = step->from;
	trail->held = step->held;
	if (!step->from.kind)
		trail_end(trail, END_MADE);
}

static enum step_kind kind_of(enum flow_kind kind, const struct flow *flow)
{
	static const enum step_kind copies[2][2] = {
		{ STEP_MOVE, STEP_LOAD }, { STEP_STORE, STEP_COPY }
	};
	static const enum step_kind others[] = {
		[FLOW_ARITHMETIC] = STEP_ARITHMETIC,
		[FLOW_COMPARISON] = STEP_COMPARISON,
		[FLOW_CONSTANT] = STEP_CONSTANT,
		[FLOW_ADDRESS] = STEP_ADDRESS,
		[FLOW_RETURN_ADDRESS] = STEP_RETURN_ADDRESS,
		[FLOW_COMPUTED] = STEP_COMPUTED,
		[FLOW_UNKNOWN] = STEP_COMPUTED,
	};

	return kind == FLOW_COPY ?
	       copies[flow->to.kind == SLOT_MEMORY][flow->from.kind == SLOT_MEMORY] : others[kind];
}

bool trail_add_deed(struct trail *trail, const struct deed *deed, const struct itrace_hit *write)
{
	struct flow flow = { .to = trail->slot, .held = trail->held, .role = trail->role };
	struct step step = { .at = { deed->position, trail->at.pid, trail->tape.tid, false }, .number = -1 };
	struct execution execution;
	enum flow_kind kind;

	tape_execution(&trail->tape, deed, &execution);
	kind = flow_back(&flow, &execution, &trail->atlas);
	if (kind == FLOW_NONE)
		return false;
	step.kind = kind_of(kind, &flow);
	step.to = flow.to;
	step.from = flow.from;
	step.held = kind == FLOW_COMPARISON ? flow.was : flow.held;
	if (write) {
		step.write = *write;
		step.is_piecemeal = write->length > sizeof(uint64_t) ||
				    write->length < MIN(trail->loaded.size, trail->origin->slot.size) ||
				    (write->address != trail->loaded.start &&
				     trail->loaded.size <= sizeof(uint64_t));
	}
	trail_add(trail, &step, deed->operation);
	for (size_t i = 0; i < execution.access_count; i++) {
		struct slot load = memory_slot(execution.accesses[i].address, execution.accesses[i].size);

		if (!execution.accesses[i].store && slots_overlap(load, flow.from))
			trail->loaded = load;
	}
	trail->held = flow.was;
	trail->role = flow.role;
	if (kind == FLOW_UNKNOWN)
		trail_end(trail, END_UNKNOWN);
	return true;
}

uint64_t trail_call_position(struct trail *trail, uint32_t tid, uint64_t position)
{
	const struct deed *deed;

	tape_go(&trail->tape, tid, position);
	deed = tape_back(&trail->tape);
	return deed && deed->operation && deed->operation->insn->kind == ITRACE_INSN_SYSCALL ?
	       deed->position : position;
}

/* The parent's FORK may come before the child's START or after it. */
static struct itrace_hit find_fork(struct itrace_history *history, const struct itrace_hit *start)
{
	struct itrace_search search = { .what = ITRACE_FIND_FORK, .from = start->position };
	struct itrace_hit hit;

	for (int backwards = 1; backwards >= 0; backwards--) {
		search.backwards = backwards;
		search.after = NULL;
		do {
			hit = find_hit(history, search);
			search.after = &hit;
		} while (hit.what && hit.number != start->tid);
		if (hit.what)
			break;
	}
	return hit;
}

void trail_go_to_parent(struct trail *trail, const struct itrace_hit *start)
{
	struct itrace_hit fork = find_fork(trail->history, start);
	struct step step = {
		.kind = STEP_FORK,
		.at = instant_of(&fork),
		.to = trail->slot,
		.from = trail->slot,
		.held = trail->held,
		.number = -1,
	};

	if (!fork.what) {
		trail_end(trail, END_BEFORE_TRACE);
		return;
	}
	step.at.position = trail_call_position(trail, fork.tid, fork.position);
	if (slot_is(step.to, ITRACE_X86_RAX) || slot_is(step.to, ITRACE_X86_RCX) ||
	    slot_is(step.to, ITRACE_X86_R11) ||
	    (fork.pid == start->pid &&
	     (slot_is(step.to, ITRACE_X86_RSP) || slot_is(step.to, ITRACE_X86_FS_BASE)))) {
		step.kind = STEP_SYSCALL;
		step.from = (struct slot){};
		step.number = find_previous(trail->history, ITRACE_FIND_SYSCALL, &fork).number;
	}
	trail_add(trail, &step, NULL);
	tape_go(&trail->tape, fork.tid, step.at.position);
}

void trail_finish(struct trail *trail)
{
	const struct origin *origin = trail->origin;

	settle_pending(trail, true);
	for (size_t i = 0; i < origin->steps.count; i++) {
		struct step *step = origin_step(origin, i);
		struct itrace_range range = { .start = step->to.start, .length = step->to.size };

		step->doubts.size = sizeof(step->doubts);
		if (step->write.what && !step->is_save && step->write.position <= step->needed_at)
			step->is_doubted = check(itrace_doubt(trail->history, &step->write, &range,
							      step->needed_at, &step->doubts));
	}
}
