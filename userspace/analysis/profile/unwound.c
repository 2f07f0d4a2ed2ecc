// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/unwound.h"
#include "analysis/values/frame_rules.h"
#include "analysis/values/whereabouts.h"

#define GO_RUNTIME	"runtime."

/* Go's calls preserve no register, which its call frame information does not say. */
static bool is_goroutine(const struct itrace_frame *frame)
{
	while (frame && strncmp(frame->function->name, GO_RUNTIME, strlen(GO_RUNTIME)) != 0)
		frame = frame->caller;
	return frame;
}

/* Whether the stack pointer is just above a return address that follows @site_ip */
static bool returns_to(struct state *state, const struct itrace_regs *regs, uint64_t site_ip)
{
	static const struct type word = { .kind = TYPE_INTEGER, .size = sizeof(uint64_t) };
	struct datum slot;
	uint64_t ip;

	datum_in_memory(&slot, &word, state_memory(state), regs->values[ITRACE_X86_RSP] - word.size);
	return datum_number(&slot, &ip) && ip - site_ip < sizeof(((struct itrace_insn *)0)->bytes);
}

/* Turns @regs, which are those at @insn, into its caller's. */
static void step_out(struct state *state, const struct itrace_insn *insn, struct itrace_regs *regs)
{
	const struct itrace_location *at = itrace_locate(state->reader, insn);
	struct itrace_regs callee = *regs;
	struct moment moment = { .regs = &callee, .memory = state_memory(state) };
	const struct debug_object *object = at->object && at->address ?
					    debug_object_of(&state->inspector, at->object) : NULL;

	regs->known = 0;
	if (object)
		frame_rules_unwind(frame_rules_at(&state->inspector, object, at->address), &moment,
				   regs);
}

struct vector unwind_callers(struct state *state, uint32_t depth)
{
	const struct itrace_frame *callee = whole_frame(itrace_stack(state->reader));
	const struct itrace_insn *insn = state->event->block.code->insns[0];
	const struct itrace_regs *now = state_registers(state, 0);
	uint64_t preserved = is_goroutine(callee) ? 1 << ITRACE_X86_RSP : UINT64_MAX;
	struct itrace_regs regs = now ? *now : (struct itrace_regs){};
	struct vector callers = {};

	for (; callee->depth > depth; callee = whole_frame(callee->caller)) {
		struct unwound_caller *caller = append(&callers, struct unwound_caller);

		caller->frame = whole_frame(callee->caller);
		caller->site = callee->site;
		if (caller->site)
			caller->bias = callee->site_ip - itrace_locate(state->reader, caller->site)->address;
		/* Nothing is left of a frame that has made a tail call. */
		if (callee->kind == ITRACE_FRAME_TAIL)
			continue;
		if (regs.known)
			step_out(state, insn, &regs);
		if (!regs.known || !caller->site || callee->kind == ITRACE_FRAME_SIGNAL ||
		    !returns_to(state, &regs, callee->site_ip))
			regs.known = 0;
		regs.known &= preserved;
		caller->regs = regs;
		insn = caller->site;
	}
	return callers;
}
