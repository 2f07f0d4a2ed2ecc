// SPDX-License-Identifier: GPL-2.0
/* Finds what last set a register. */
#include "analysis/origin/signal_frame.h"
#include "analysis/origin/trail.h"

/* x86-64's, whichever machine reads the trace */
enum { NR_RT_SIGRETURN = 15, NR_ARCH_PRCTL = 158 };

static uint64_t bit_of(struct slot slot)
{
	return 1ULL << (slot.number + (slot.kind == SLOT_VECTOR ? WRITES_VECTORS : 0));
}

static struct step step_of(const struct trail *trail, const struct deed *deed, enum step_kind kind,
			   int64_t number)
{
	return (struct step){
		.kind = kind,
		.at = instant_at(trail->at, deed->position),
		.to = trail->slot,
		.held = trail->held,
		.number = number,
	};
}

/* A handler gets its arguments, a stack, and vector registers that are clear. */
static bool follow_delivery(struct trail *trail, const struct deed *deed)
{
	struct step step = step_of(trail, deed, STEP_KERNEL, deed->signal);
	struct slot slot = trail->slot;

	if (slot.kind != SLOT_VECTOR && !slot_is(slot, ITRACE_X86_RDI) &&
	    !slot_is(slot, ITRACE_X86_RSI) && !slot_is(slot, ITRACE_X86_RDX) &&
	    !slot_is(slot, ITRACE_X86_RAX) && !slot_is(slot, ITRACE_X86_RSP))
		return false;
	trail_add(trail, &step, NULL);
	return true;
}

/* Goes back over a handler, with those that interrupted it. */
static void pass_handler(struct trail *trail)
{
	struct execution execution;
	const struct deed *deed;

	for (unsigned int depth = 1; depth && (deed = tape_back(&trail->tape));) {
		depth -= !!deed->signal;
		if (!deed->operation || deed->operation->insn->kind != ITRACE_INSN_SYSCALL)
			continue;
		tape_execution(&trail->tape, deed, &execution);
		depth += execution.known && execution.values[ITRACE_X86_RAX] == NR_RT_SIGRETURN;
	}
}

static bool follow_sigreturn(struct trail *trail, const struct deed *deed, uint64_t stack)
{
	struct step step = step_of(trail, deed, STEP_SIGNAL_RESTORE, -1);
	const uint8_t *saved = trail->slot.kind != SLOT_REGISTER ? NULL :
			       memchr(frame_registers, trail->slot.number, sizeof(frame_registers));

	if (!saved) {
		pass_handler(trail);
		return false;
	}
	step.from = memory_slot(stack - FRAME_CONTEXT + FRAME_REGISTERS + trail->slot.start +
				(saved - frame_registers) * sizeof(uint64_t), trail->slot.size);
	trail_add(trail, &step, deed->operation);
	return true;
}

static bool follow_syscall(struct trail *trail, const struct deed *deed)
{
	struct step step = step_of(trail, deed, STEP_SYSCALL, -1);
	struct slot slot = trail->slot;
	struct execution execution;

	tape_execution(&trail->tape, deed, &execution);
	if (execution.known)
		step.number = execution.values[ITRACE_X86_RAX];
	if (step.number == NR_RT_SIGRETURN)
		return follow_sigreturn(trail, deed, execution.values[ITRACE_X86_RSP]);
	if (!slot_is(slot, ITRACE_X86_RAX) && !slot_is(slot, ITRACE_X86_RCX) &&
	    !slot_is(slot, ITRACE_X86_R11) &&
	    (step.number != NR_ARCH_PRCTL || !slot_is(slot, ITRACE_X86_FS_BASE)))
		return false;
	trail_add(trail, &step, deed->operation);
	return true;
}

/* How the allocator came by a block's address is of no interest, and may be a very long story. */
static bool follow_return(struct trail *trail, const struct deed *deed)
{
	const struct itrace_location *place = itrace_locate(trail->tape.reader, deed->operation->insn);
	struct itrace_function function = { .object = place->object, .symbol = place->symbol };
	struct step step = step_of(trail, deed, STEP_ALLOCATED, -1);
	struct heap_role role = {};

	if (place->symbol)
		role = heap_role_find(&trail->roles, &function);
	/* calloc() returns by way of memset(), so what it has called counts too. */
	if (role.op != OP_ALLOCATE && role.op != OP_ALLOCATE_PAGES && role.op != OP_REALLOCATE &&
	    !(role.in_allocator && atlas_is_pointer(&trail->atlas, trail->held.number)))
		return false;
	trail_add(trail, &step, NULL);
	return true;
}

static bool area_of(const struct trail *trail, const struct deed *deed, uint64_t *address)
{
	struct execution execution;

	tape_execution(&trail->tape, deed, &execution);
	return effective_address(&execution, operation_decode(deed->operation)->operands, address);
}

/* Goes back to the xsave that an xrstor undoes, as around the dynamic linker's lazy binding. */
static bool pass_saved_state(struct trail *trail, const struct deed *deed)
{
	uint64_t restored, saved;

	if (!area_of(trail, deed, &restored))
		return false;
	while ((deed = tape_back(&trail->tape))) {
		if (deed->operation && deed->operation->saves_vectors && area_of(trail, deed, &saved) &&
		    saved == restored)
			return true;
	}
	return false;
}

/* Returns whether that has made a step or ended the trail. */
static bool follow_writer(struct trail *trail, const struct deed *deed)
{
	const struct decoded *decoded = operation_decode(deed->operation);

	if (deed->operation->insn->kind == ITRACE_INSN_SYSCALL)
		return follow_syscall(trail, deed);
	if (deed->operation->insn->kind == ITRACE_INSN_RETURN && slot_is(trail->slot, ITRACE_X86_RAX))
		return follow_return(trail, deed);
	if (trail->slot.kind != SLOT_VECTOR || !decoded || !restores_vectors(decoded))
		return trail_add_deed(trail, deed, NULL);
	if (decoded->insn.meta.category == ZYDIS_CATEGORY_SSE && trail->slot.start >= XMM_SIZE)
		return false;
	trail->at.position = deed->position;
	if (!pass_saved_state(trail, deed))
		trail_end(trail, END_UNKNOWN);
	return true;
}

static void reach_barrier(struct trail *trail)
{
	struct itrace_hit barrier = trail->tape.barrier;

	if (barrier.what == ITRACE_FIND_START) {
		trail_go_to_parent(trail, &barrier);
		return;
	}
	trail->at.position = trail->tape.from;
	if (barrier.what == ITRACE_FIND_EXEC) {
		trail_end(trail, END_INITIAL);
	} else if (barrier.what &&
		   find_previous(trail->history, ITRACE_FIND_INSN | ITRACE_FIND_START, &barrier).what) {
		trail->origin->unrecorded = barrier.what;
		trail_end(trail, END_UNRECORDED);
	} else {
		trail_end(trail, END_BEFORE_TRACE);
	}
}

void follow_register(struct trail *trail)
{
	uint64_t bit = bit_of(trail->slot), effort = trail->tape.effort;
	const struct deed *deed;

	while ((deed = tape_back(&trail->tape))) {
		if (deed->operation ? deed->operation->writes & bit && follow_writer(trail, deed) :
				      deed->signal && follow_delivery(trail, deed))
			return;
		/* The caller keeps an eye on the time. */
		if (trail->tape.effort != effort) {
			trail->at.position = trail->tape.to - 1;
			return;
		}
	}
	reach_barrier(trail);
}
