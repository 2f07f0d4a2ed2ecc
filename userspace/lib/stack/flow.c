// SPDX-License-Identifier: LGPL-2.1
/*
 * What calls, jumps and returns do to a stack. A trace has no registers, so the
 * evidence is return addresses, symbols, and in a step trace the addresses at
 * which calls and returns store and load. sysfs-docs/reference/symbols.md has the rules.
 */
#include "lib/arch/arch.h"
#include "lib/stack/stack.h"

/* How far under the top longjmp or the unwinder may be when it makes its jump */
#define UNWINDER_DEPTH_MAX	3

/* A thread's arrival at a block */
struct arrival {
	const struct arch *arch;	/* NULL if unknown */
	struct stacks *stacks;
	struct stack *stack;
	const struct transfer *last;
	struct known_block *block;
	const struct itrace_location *location;
	uint64_t ip;
	uint32_t floor;		/* the user's frames while in the kernel, which are out of reach */
};

#define for_each_frame(frame, arrival)						\
	for (struct frame *frame = (arrival)->stack->top;			\
	     frame && frame->public.depth >= (arrival)->floor; frame = frame->caller)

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

static int push_as(struct arrival *at, const struct itrace_frame *start)
{
	const struct function *function = at->block->owner ?:
					  catalog_function(at->stacks->catalog, at->location);

	if (!function || !stack_push(at->stacks, at->stack, function, start))
		return out_of_memory();
	return 0;
}

static void pop(struct arrival *at, const struct frame *frame)
{
	stack_cut(at->stacks, at->stack, frame->public.depth);
}

/* The new frame takes over where @frame came from. */
static int replace(struct arrival *at, const struct frame *frame, bool resumed, uint64_t hidden)
{
	struct itrace_frame start = frame->public;
	int err;

	start.resumed = resumed;
	pop(at, frame);
	err = push_as(at, &start);
	if (!err)
		at->stack->top->hidden = hidden;
	return err;
}

static int push(struct arrival *at, enum itrace_frame_kind kind, bool resumed)
{
	const struct itrace_frame start = {
		.kind = kind,
		.resumed = resumed,
		.site = at->last->site,
		.site_ip = at->last->site_ip,
	};
	const struct frame *top = at->stack->top;

	/* Handlers and system calls nest only so far, and must be found again. */
	if (stack_frames(at->stack) < ITRACE_STACK_MAX || kind == ITRACE_FRAME_SIGNAL ||
	    kind == ITRACE_FRAME_KERNEL)
		return push_as(at, &start);
	return replace(at, top, resumed, top->hidden + (kind != ITRACE_FRAME_TAIL));
}

/* Gives up on the frames within reach. */
static int start_anew(struct arrival *at)
{
	bool in_kernel = at->stack->in_kernel;

	stack_cut(at->stacks, at->stack, at->floor);
	if (!in_kernel)
		at->stack->signals.count = 0;
	return push(at, in_kernel ? ITRACE_FRAME_KERNEL : ITRACE_FRAME_FOUND,
		    !at->block->is_entry);
}

/* Makes @frame the running one. Handlers above it have been jumped out of. */
static void unwind_to(struct arrival *at, struct frame *frame)
{
	struct vector *signals = &at->stack->signals;
	const struct interruption *all = signals->items;

	if (frame != at->stack->top) {
		stack_cut(at->stacks, at->stack, frame->public.depth + 1);
		while (signals->count && all[signals->count - 1].frames > frame->public.depth)
			signals->count--;
	}
	frame->awaited = 0;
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
	return frame->public.depth == at->floor;
}

static struct frame *find_caller(const struct arrival *at, uint64_t return_ip, uint64_t slot)
{
	for_each_frame(frame, at) {
		if (frame->awaited == return_ip && return_ip &&
		    (!slot || !frame->slot || frame->slot == slot))
			return frame;
	}
	return NULL;
}

/* Where a jump into the middle of a function goes on, if that function is on the stack */
static struct frame *find_landing(const struct arrival *at)
{
	struct frame *best = NULL;

	for_each_frame(frame, at) {
		if (frame->landing == at->ip && at->ip)
			return frame;
	}
	for_each_frame(frame, at) {
		uint64_t entry = frame->function->key.offset;

		if (frame->function == at->block->owner)
			return frame;
		/* Without symbols, it is likeliest in the function that begins nearest before. */
		if (!at->block->owner && belongs(at, frame) && entry <= at->location->offset &&
		    (!best || entry > best->function->key.offset))
			best = frame;
	}
	return best;
}

static bool is_unwinding(const struct arrival *at)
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
	if (stub->public.kind != ITRACE_FRAME_TAIL || stub->hidden)
		return replace(at, stub, false, stub->hidden);
	at->stack->last.site = stub->public.site;
	at->stack->last.site_ip = stub->public.site_ip;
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
		return stub->binding || at->block->public.insns[0]->kind == ITRACE_INSN_JUMP;
	if (at->location->symbol)
		return false;
	next = objects_symbol_after(&at->stacks->catalog->decoder->objects, at->location);
	return next && symbol_role(next) == ROLE_STUB;
}

static int leave_stub(struct arrival *at, struct frame *stub)
{
	if (is_lazy_binding(at, stub)) {
		stub->binding = true;
		return 0;
	}
	if (stub->binding)
		return make_entry(at) ?: push(at, ITRACE_FRAME_TAIL, false);
	return replace_stub(at, stub);
}

static bool is_dynamic_linker(const struct frame *frame)
{
	return frame->public.kind == ITRACE_FRAME_TAIL && frame->caller && frame->caller->binding;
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
	struct frame *live = NULL;

	if (!at->last->slot || at->stack->in_kernel)
		return;
	for (const struct frame *frame = top; frame->caller; frame = frame->caller) {
		struct frame *caller = frame->caller;

		if (frame->public.kind == ITRACE_FRAME_TAIL)
			continue;
		if (frame->public.kind != ITRACE_FRAME_CALL || !caller->slot ||
		    caller->slot > at->last->slot)
			break;
		if (caller->function == top->function || !top->function->key.symbol)
			live = caller;
	}
	if (live)
		unwind_to(at, live);
}

static void note_call(struct arrival *at)
{
	drop_dead_frames(at);
	at->stack->top->awaited = at->last->site_ip + at->last->site->length;
	at->stack->top->slot = at->last->slot;
}

static int return_to(struct arrival *at, struct frame *caller)
{
	if (caller != at->stack->top && caller->callee->function->role == ROLE_SETJMP)
		caller->landing = at->ip;
	unwind_to(at, caller);
	at->block->returned_to = true;
	return follow_jump(at, false);
}

static int follow_return(struct arrival *at)
{
	struct frame *top = at->stack->top, *frame, *base;
	struct itrace_frame start;

	if (top->hidden)
		return replace(at, top, true, top->hidden - 1);
	frame = find_caller(at, at->ip, at->last->slot);
	if (frame)
		return return_to(at, frame);

	/* With no register to spare, it goes to the function that it has found by a return. */
	if (is_dynamic_linker(top))
		return replace_stub(at, top->caller);
	base = chain_base(at);
	if (base->public.kind == ITRACE_FRAME_SIGNAL)
		return replace(at, base, false, 0);
	if (is_outermost(at, base))
		return start_anew(at);
	/* A retpoline's return is a jump, made by the frame that called it. */
	if (at->block->is_entry) {
		unwind_to(at, base->caller);
		return follow_jump(at, false);
	}
	frame = find_landing(at);
	if (frame) {
		unwind_to(at, frame);
		return 0;
	}
	/* Another stack, as of a coroutine. It goes under the function that switched to it. */
	start = base->public;
	start.kind = ITRACE_FRAME_FOUND;
	start.resumed = true;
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
	return start_anew(at);
}

static bool enters_handler(const struct arrival *at)
{
	const struct itrace_object *object = at->location->object;

	return at->last->target == at->ip ||
	       (at->arch && at->arch->calls_handlers && object && !strcmp(object->path, "[vdso]"));
}

static int follow_transfer(struct arrival *at)
{
	if (at->last->kind == TRANSFER_SIGNAL && enters_handler(at))
		return make_entry(at) ?: push(at, ITRACE_FRAME_SIGNAL, false);
	if (stack_frames(at->stack) == at->floor)
		return start_anew(at);
	if (at->last->target != at->ip)
		return find_place(at);

	switch (at->last->kind) {
	case TRANSFER_CALL:
		note_call(at);
		return make_entry(at) ?: push(at, ITRACE_FRAME_CALL, false);
	case TRANSFER_RETURN:
		return follow_return(at);
	default:
		return follow_jump(at, at->last->kind == TRANSFER_JUMP_INDIRECT);
	}
}

int stack_change(struct stacks *stacks, struct stack *stack, const struct piece *piece)
{
	struct known_block *block = piece->known;
	struct arrival at = {
		.arch = arch_of(piece->insns[0]->machine),
		.stacks = stacks,
		.stack = stack,
		.last = &stack->last,
		.block = block,
		.location = location_of(block),
		.ip = piece->insns[0]->ip,
	};
	int err;

	if (!block->owner && at.location->symbol) {
		block->owner = catalog_function(stacks->catalog, at.location);
		if (!block->owner)
			return out_of_memory();
	}
	if (!(piece->insns[0]->flags & ITRACE_BLOCK_KERNEL)) {
		stack_return_to_user(at.stacks, stack);
	} else if (!stack->in_kernel) {
		stack->in_kernel = true;
		stack->syscall = (struct interruption){ stack->last, stack_frames(stack) };
		stack->last.kind = TRANSFER_NONE;
	}
	at.floor = stack->in_kernel ? stack->syscall.frames : 0;

	err = follow_transfer(&at);
	if (!err && !block->owner && !stack->top->function->key.symbol)
		block->owner = stack->top->function;
	return err;
}
