// SPDX-License-Identifier: LGPL-2.1
/*
 * What calls, jumps and returns do to a stack. Not every trace has registers, so the
 * evidence is return addresses, symbols, and in a step trace the addresses at
 * which calls and returns store and load. sysfs-docs/reference/symbols.md has the rules.
 */
#include "lib/stack/arrival.h"

/* How far under the top longjmp or the unwinder may be when it makes its jump */
#define UNWINDER_DEPTH_MAX	3
/* Addresses that are further apart are taken to be on different stacks. */
#define STACK_SIZE_MAX		(64 * MIB)

/* Code without a symbol begins a function wherever it is first seen to be entered. */
static int make_entry(struct arrival *at)
{
	if (at->location->symbol || at->block->is_entry)
		return 0;
	at->block->owner = catalog_function(at->stacks->catalog, at->location);
	at->block->is_entry = true;
	return at->block->owner ? 0 : out_of_memory();
}

static bool belongs(const struct arrival *at, const struct frame *frame)
{
	const struct function_key *function = &frame->function->key;

	return frame->function == at->block->owner ||
	       (!at->location->symbol && !at->block->is_entry && !function->symbol &&
		function->object == at->location->object);
}

static int push_as(struct arrival *at, const struct origin *start)
{
	const struct function *function = at->block->owner ?:
					  catalog_function(at->stacks->catalog, at->location);

	if (!function || !stack_push(at->stacks, at->stack, function, start))
		return out_of_memory();
	return 0;
}

/* Takes off @frame and its callees. Whatever its caller goes to next, it does from that site. */
static void pop(struct arrival *at, const struct frame *frame)
{
	at->stack->last.site = frame->public.site;
	at->stack->last.site_ip = frame->public.site_ip;
	stack_cut(at->stacks, at->stack, frame->level);
}

/* The new frame takes over where @frame came from. */
static int replace(struct arrival *at, const struct frame *frame, bool resumed, uint64_t hidden)
{
	struct origin start = origin_of(frame, resumed);
	int err;

	pop(at, frame);
	err = push_as(at, &start);
	if (!err)
		at->stack->top->state.hidden = hidden;
	return err;
}

static int push(struct arrival *at, enum itrace_frame_kind kind, bool resumed)
{
	const struct origin start = {
		.kind = kind,
		.resumed = resumed,
		.site = at->last->site,
		.site_ip = at->last->site_ip,
	};
	const struct frame *top = at->stack->top;

	/* Handlers and system calls nest only so far, and must be found again. */
	if (!top || top->tip->public.depth + 1 < ITRACE_STACK_MAX || kind == ITRACE_FRAME_SIGNAL ||
	    kind == ITRACE_FRAME_KERNEL)
		return push_as(at, &start);
	return replace(at, top, resumed, top->state.hidden + (kind != ITRACE_FRAME_TAIL));
}

int start_anew(struct arrival *at)
{
	bool in_kernel = at->stack->in_kernel;

	while (stack_frames(at->stack) > at->floor)
		pop(at, at->stack->top);
	if (!in_kernel)
		at->stack->signals.count = 0;
	return push(at, in_kernel ? ITRACE_FRAME_KERNEL : ITRACE_FRAME_FOUND,
		    !at->block->is_entry);
}

/* Handlers above @frame have been jumped out of. */
void unwind_to(struct arrival *at, struct frame *frame)
{
	struct vector *signals = &at->stack->signals;
	const struct interruption *all = signals->items;

	if (frame != at->stack->top) {
		pop(at, frame->callee);
		while (signals->count && all[signals->count - 1].frames > frame->level)
			signals->count--;
	}
	frame->state.awaited = 0;
}

/* The frame that was called, of which the top may be a tail call */
static struct frame *chain_base(const struct arrival *at)
{
	struct frame *frame = at->stack->top;

	while (frame->public.kind == ITRACE_FRAME_TAIL && frame->caller)
		frame = frame->caller;
	return frame;
}

static bool is_outermost(const struct arrival *at, const struct frame *frame)
{
	return frame->level == at->floor;
}

struct frame *find_caller(const struct arrival *at, uint64_t return_ip, uint64_t slot)
{
	for_each_frame(frame, at) {
		if (frame->state.awaited == return_ip && return_ip &&
		    (!slot || !frame->state.slot || frame->state.slot == slot))
			return frame;
	}
	return NULL;
}

struct frame *find_landing(const struct arrival *at)
{
	struct frame *best = NULL, *innermost = NULL;

	for_each_frame(frame, at) {
		if (frame->state.landing == at->ip && at->ip)
			return frame;
	}
	for_each_frame(frame, at) {
		uint64_t entry = frame->function->key.offset;

		if (frame->function == at->block->owner)
			return frame;
		if (at->block->owner || !belongs(at, frame))
			continue;
		/* Without symbols, it is likeliest in the function that begins nearest before. */
		if (entry <= at->location->offset && (!best || entry > best->function->key.offset))
			best = frame;
		innermost = innermost ?: frame;
	}
	/* A cold part may have been entered beyond its landing pad. */
	return best ?: is_unwinding(at) ? innermost : NULL;
}

bool is_unwinding(const struct arrival *at)
{
	unsigned int left = UNWINDER_DEPTH_MAX;

	for_each_frame(frame, at) {
		if (frame->function->role == ROLE_UNWINDER)
			return true;
		if (!--left)
			break;
	}
	return false;
}

/* Whether an indirect jump may be longjmp or a throw, and not a switch or a tail call */
static bool may_be_long_jump(const struct arrival *at)
{
	const struct itrace_symbol *from = at->stack->top->function->key.symbol;
	const struct itrace_symbol *to = at->location->symbol;
	size_t length = from ? strlen(from->name) : 0;

	if (at->block->is_entry)
		return false;
	if (!to)
		return at->block->returned_to || is_unwinding(at);
	/* A compiler moves a function's rare parts to NAME.cold. */
	return !from || strncmp(to->name, from->name, length) != 0 || to->name[length] != '.';
}

/* A chain of tail calls that comes back to one of its functions goes on in that frame. */
static int tail_call(struct arrival *at)
{
	for_each_frame(frame, at) {
		if (frame->function == at->block->owner) {
			unwind_to(at, frame);
			return 0;
		}
		if (frame->public.kind != ITRACE_FRAME_TAIL)
			break;
	}
	return (at->block->owner ? 0 : make_entry(at)) ?: push(at, ITRACE_FRAME_TAIL, false);
}

/* A stub gives way to the function that it stands for. */
static int replace_stub(struct arrival *at, const struct frame *stub)
{
	int err = make_entry(at);

	if (err)
		return err;
	if (stub->public.kind != ITRACE_FRAME_TAIL || stub->state.hidden)
		return replace(at, stub, false, stub->state.hidden);
	pop(at, stub);
	return tail_call(at);
}

/* The table's own nameless code, which leads to the dynamic linker */
static bool is_lazy_binding(const struct arrival *at, const struct frame *stub)
{
	const struct itrace_symbol *next;

	if (at->location->object != stub->function->key.object)
		return false;
	/* Where stubs are scattered it has a jump for each, to a common part. */
	if (at->arch && at->arch->stubs_in_text)
		return stub->state.binding || at->block->public.insns[0]->kind == ITRACE_INSN_JUMP;
	if (at->location->symbol)
		return false;
	next = objects_symbol_after(&at->stacks->catalog->decoder->objects, at->location);
	return next && symbol_role(next) == ROLE_STUB;
}

static int leave_stub(struct arrival *at, struct frame *stub)
{
	if (is_lazy_binding(at, stub)) {
		stub->state.binding = true;
		return 0;
	}
	if (stub->state.binding)
		return make_entry(at) ?: push(at, ITRACE_FRAME_TAIL, false);
	return replace_stub(at, stub);
}

static bool is_dynamic_linker(const struct frame *frame)
{
	return frame->public.kind == ITRACE_FRAME_TAIL && frame->caller && frame->caller->state.binding;
}

static int follow_jump(struct arrival *at, bool indirect)
{
	struct frame *top = at->stack->top, *landing;

	if (top->function == at->block->owner)
		return 0;
	if (top->function->role == ROLE_STUB)
		return leave_stub(at, top);
	if (indirect && is_dynamic_linker(top))
		return replace_stub(at, top->caller);

	landing = indirect && may_be_long_jump(at) ? find_landing(at) : NULL;
	if (landing)
		unwind_to(at, landing);
	return landing || belongs(at, top) ? 0 : tail_call(at);
}

/*
 * Stacks grow down, so a call whose return address goes at or above that of an
 * open call shows that one to be over. The kernel changes stacks too freely.
 */
static void drop_dead_frames(struct arrival *at)
{
	const struct frame *top = at->stack->top;
	struct transfer call = *at->last;
	struct frame *live = NULL;

	if (!at->last->slot || at->stack->in_kernel || at->stack->switching.kind == SP_FROM_MEMORY)
		return;
	for (const struct frame *frame = top; frame->caller; frame = frame->caller) {
		struct frame *caller = frame->caller;

		if (frame->public.kind == ITRACE_FRAME_TAIL)
			continue;
		if (frame->public.kind != ITRACE_FRAME_CALL || !caller->state.slot ||
		    at->last->slot - caller->state.slot > STACK_SIZE_MAX)
			break;
		if (caller->function == top->function || !top->function->key.symbol)
			live = caller;
	}
	if (!live)
		return;
	unwind_to(at, live);
	at->stack->last = call;
}

static void note_call(struct arrival *at)
{
	drop_dead_frames(at);
	at->stack->top->state.awaited = at->last->site_ip + at->last->site->length;
	at->stack->top->state.slot = at->last->slot;
}

int return_to(struct arrival *at, struct frame *caller)
{
	if (caller != at->stack->top && caller->callee->function->role == ROLE_SETJMP)
		caller->state.landing = at->ip;
	unwind_to(at, caller);
	at->block->returned_to = true;
	return follow_jump(at, false);
}

/* A retpoline's return is a jump, made by the frame that called it. */
static int leave_retpoline(struct arrival *at, struct frame *caller)
{
	unwind_to(at, caller);
	/* One that the compiler has put into the calling function stands for the callee too. */
	if (caller->state.is_thunk && at->block->is_entry)
		return replace_stub(at, caller);
	return follow_jump(at, true);
}

static int follow_return(struct arrival *at)
{
	struct frame *top = at->stack->top, *frame, *base;
	struct origin start;
	int result;

	if (top->state.hidden)
		return replace(at, top, true, top->state.hidden - 1);
	frame = find_caller(at, at->ip, at->last->slot);
	if (frame)
		return return_to(at, frame);

	/* With no register to spare, it goes to the function that it has found by a return. */
	if (is_dynamic_linker(top))
		return replace_stub(at, top->caller);
	base = chain_base(at);
	if (base->public.kind == ITRACE_FRAME_SIGNAL)
		return replace(at, base, false, 0);
	result = at->stack->in_kernel ? 0 : follow_stray_return(at, base);
	if (result)
		return MIN(result, 0);
	if (is_outermost(at, base))
		return start_anew(at);
	if (at->block->is_entry || (base->state.is_thunk && base->function->role == ROLE_STUB))
		return leave_retpoline(at, base->caller);
	frame = find_landing(at);
	if (frame) {
		unwind_to(at, frame);
		return 0;
	}
	/* The return address was changed. The callers are taken to be as they were. */
	start = origin_of(base, true);
	start.kind = ITRACE_FRAME_FOUND;
	pop(at, base);
	return push_as(at, &start);
}

/* Takes off what the last branch has ended, though its target is not in the trace. */
static void leave_trace(struct arrival *at)
{
	struct frame *base = chain_base(at), *caller;

	switch (at->last->kind) {
	case TRANSFER_CALL:
		note_call(at);
		break;
	case TRANSFER_RETURN:
		caller = find_caller(at, at->last->target, at->last->slot);
		if (caller)
			unwind_to(at, caller);
		else
			pop(at, base);
		break;
	case TRANSFER_JUMP:
	case TRANSFER_JUMP_INDIRECT:
		/* A tail call. A stub stays, to stand for the function that is left out. */
		if (at->block->is_entry && at->stack->top->function->role != ROLE_STUB)
			pop(at, base);
		break;
	default:
		break;
	}
}

/* Code ran that a filter left out or that could not be stepped, or the kernel moved the thread. */
static int find_place(struct arrival *at)
{
	bool branched = at->last->kind > TRANSFER_FLOW;
	struct frame *frame;

	leave_trace(at);
	if (stack_frames(at->stack) == at->floor)
		return start_anew(at);
	frame = find_caller(at, at->ip, 0);
	if (frame)
		return return_to(at, frame);
	if (branched && (at->block->is_entry || !at->block->owner))
		return make_entry(at) ?: push(at, ITRACE_FRAME_FOUND, false);
	frame = belongs(at, at->stack->top) ? at->stack->top : find_landing(at);
	if (frame) {
		unwind_to(at, frame);
		return 0;
	}
	/* A context switch ends inside a callee, and a library that is left out may switch too. */
	if (at->stack->in_kernel || at->stack->top->function->role == ROLE_STUB)
		return push(at, ITRACE_FRAME_FOUND, true);
	/* A fault in code that is left out */
	if (branched && !at->block->insns[0].public.length)
		return push(at, ITRACE_FRAME_FOUND, true);
	return start_anew(at);
}

static bool enters_handler(const struct arrival *at)
{
	const struct itrace_object *object = at->location->object;

	return at->last->target == at->ip ||
	       (at->arch && at->arch->calls_handlers && object && !strcmp(object->path, "[vdso]"));
}

static int follow_call(struct arrival *at)
{
	const struct frame *top = at->stack->top;
	bool is_thunk = top->function == at->block->owner && !at->block->is_entry &&
			at->location->symbol;
	int err = top->function->role == ROLE_SCHEDULER && top->caller ? enter_scheduler(at) : 0;

	if (err)
		return err;
	note_call(at);
	err = make_entry(at) ?: push(at, ITRACE_FRAME_CALL, false);
	if (!err)
		at->stack->top->state.is_thunk = is_thunk;
	return err;
}

/* A handler has made the interrupted code call a function, as Go's does to preempt or panic. */
static int follow_injected_call(struct arrival *at)
{
	at->stack->top->state.awaited = at->last->target;
	at->stack->top->state.slot = 0;
	return push(at, ITRACE_FRAME_CALL, false);
}

static int follow_transfer(struct arrival *at)
{
	enum transfer_kind kind = at->last->kind;

	if (kind == TRANSFER_SIGNAL && enters_handler(at))
		return make_entry(at) ?: push(at, ITRACE_FRAME_SIGNAL, false);
	if (stack_frames(at->stack) == at->floor)
		return start_anew(at);
	if (at->last->target != at->ip)
		return at->stack->left_handler && kind == TRANSFER_FLOW && at->block->is_entry ?
		       follow_injected_call(at) : find_place(at);
	if (at->stack->switching.kind && !at->stack->in_kernel &&
	    (kind == TRANSFER_RETURN || kind == TRANSFER_JUMP_INDIRECT)) {
		int result = follow_switch(at);

		if (result)
			return MIN(result, 0);
	}

	switch (kind) {
	case TRANSFER_CALL:
		return follow_call(at);
	case TRANSFER_RETURN:
		return follow_return(at);
	default:
		return follow_jump(at, kind == TRANSFER_JUMP_INDIRECT);
	}
}

int stack_change(struct stacks *stacks, struct stack *stack, struct known_block *block, uint64_t ip)
{
	const struct itrace_insn *insn = &block->insns[0].public;
	bool leaves_switching = stack->last.kind > TRANSFER_JUMP || stack->last.target != ip;
	struct arrival at = {
		.arch = arch_of(insn->machine),
		.stacks = stacks,
		.stack = stack,
		.last = &stack->last,
		.block = block,
		.location = location_of(block),
		.ip = ip,
	};
	int err;

	if (!block->owner && at.location->symbol) {
		block->owner = catalog_function(stacks->catalog, at.location);
		if (!block->owner)
			return out_of_memory();
	}
	if (!(insn->flags & ITRACE_BLOCK_KERNEL)) {
		stack_return_to_user(at.stacks, stack);
	} else if (!stack->in_kernel) {
		stack->in_kernel = true;
		stack->syscall = (struct interruption){ stack->last, stack_frames(stack) };
		stack->last.kind = TRANSFER_NONE;
	}
	at.floor = stack->in_kernel ? stack->syscall.frames : 0;

	err = follow_transfer(&at);
	stack->left_handler = false;
	if (leaves_switching)
		stack->switching.kind = SP_KEPT;
	if (!err && !block->owner && !stack->top->function->key.symbol)
		block->owner = stack->top->function;
	return err;
}
