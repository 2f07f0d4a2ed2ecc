// SPDX-License-Identifier: GPL-2.0
/*
 * A block is freed when the call begins, and allocated when the call returns: in between,
 * another thread may have the memory. Calls that the allocator makes of itself are followed
 * like any other, and the outermost has the last word.
 */
#include "analysis/heap/access.h"
#include "analysis/heap/calls.h"

#define PAGE		4096
#define ERRNO_MAX	4095
/* At least so many freed blocks are remembered, and at most about twice as many. */
#define FREED_KEPT	(1 << 17)

/* glibc puts a word before each block, and rounds the two up. */
#define HEADER		8
#define CHUNK_ALIGN	16
#define CHUNK_MIN	32

/* The traced machine's numbers */
enum { NR_MMAP = 9, NR_MUNMAP = 11, NR_BRK = 12, NR_MREMAP = 25 };
enum { FLAG_ANONYMOUS = 0x20, FLAG_STACK = 0x20000 };

static const uint8_t arg_registers[] = { ITRACE_X86_RDI, ITRACE_X86_RSI, ITRACE_X86_RDX };

static struct open_call *first_call(const struct heap_thread *thread)
{
	return thread->calls.items;
}

static bool is_nested(const struct heap_thread *thread, const struct open_call *call)
{
	return call != first_call(thread) && call[-1].in_allocator;
}

void heap_enter(struct heap *heap, const struct itrace_frame *frame)
{
	struct heap_thread *thread = heap->now;
	struct heap_role role = role_of(&heap->roles, frame->function);
	bool is_handler = frame->kind == ITRACE_FRAME_SIGNAL;
	bool inside = runs_allocator(thread) && !is_handler;

	if (!role.op && !is_handler &&
	    (inside || !(role.in_allocator || (role.may_scan && heap->checks))))
		return;
	thread->call = append(&thread->calls, struct open_call);
	thread->call->frame = frame;
	thread->call->role = role;
	thread->call->in_allocator = inside || role.in_allocator;
	thread->call->started = frame->resumed;
}

static void close_call(struct heap *heap, struct heap_thread *thread)
{
	struct open_call *call = thread->call;

	heap_stack_put(&heap->pool, call->at.stack);
	heap_block_put(&heap->pool, call->old);
	heap_block_put(&heap->pool, call->old_freed);
	thread->call = --thread->calls.count ? call - 1 : NULL;
}

/* It has not been seen to return. For operator new that is in order: it has thrown. */
static bool may_hide_block(const struct open_call *call)
{
	if (!call->role.op)
		return call->frame->resumed || call->frame->kind == ITRACE_FRAME_FOUND;
	return !call->has_args || !call->role.is_wrapper;
}

void heap_leave(struct heap *heap, struct heap_thread *thread)
{
	if (thread->process && thread->call->role.in_allocator && may_hide_block(thread->call)) {
		heap->too_deep |= thread->call->frame->depth + 1 >= ITRACE_STACK_MAX;
		heap_forget(heap, thread->process);
	}
	close_call(heap, thread);
}

/* Whatever is left of a live block that another overlaps was freed in a way that did not show. */
static void drop_stale(struct heap *heap, uint64_t address)
{
	struct heap_map *map = &heap->now->process->map;
	struct heap_block *stale = heap_map_at(map, address);

	if (is_live(stale))
		heap_map_replace(map, stale, NULL);
}

/* What the allocator has set aside with a block is no other block's, not even a freed one's. */
static void set_slack(struct heap *heap, const struct open_call *call, uint64_t start, uint64_t size)
{
	struct heap_map *map = &heap->now->process->map;
	struct heap_block *old = heap_map_at(map, start);

	if (call->role.has_headers && call->role.in_allocator) {
		heap_map_set(map, start - HEADER,
			     start + MAX(CHUNK_MIN, roundup(size + HEADER, CHUNK_ALIGN)), &heap->spare);
	} else if (is_freed(old) && old->start == start && old->size > size && old->size / 2 <= size) {
		heap_map_replace(map, old, &heap->spare);
	}
}

/* If nothing orders two threads' blocks at one address, neither is known to be the later. */
static bool has_rival(struct heap *heap, const struct open_call *call, uint64_t address)
{
	const struct heap_block *rival = heap_map_at(&heap->now->process->map, address);

	return rival && rival != &heap->spare && rival != call->old_freed &&
	       heap_is_concurrent(heap, &rival->allocated);
}

static void put_block(struct heap *heap, const struct open_call *call, const struct heap_block *model)
{
	struct heap_process *process = heap->now->process;
	uint64_t start = model->start, end = block_end(model);
	struct heap_block *block = NULL;

	if (start % GRANULE || end <= start || end >> ADDRESS_BITS)
		return;
	if (!has_rival(heap, call, start) && !has_rival(heap, call, end - 1))
		block = heap_block_make(&heap->pool, model);
	drop_stale(heap, start);
	drop_stale(heap, end - 1);
	if (heap->checks && block)
		set_slack(heap, call, start, model->size);
	heap_map_set(&process->map, start, end, block);
	heap_block_put(&heap->pool, block);
	heap_excuse(heap, start, end);
	process->changes++;
}

static void free_block(struct heap *heap, struct open_call *call)
{
	struct heap_process *process = heap->now->process;
	struct heap_block *block = heap_map_at(&process->map, call->args[0]), freed;

	if (!is_live(block) && !is_freed(block))
		return;
	if (is_freed(block) || block->start != call->args[0]) {
		if (heap->checks && !is_nested(heap->now, call))
			heap_bad_free(heap, call, block);
		return;
	}
	call->old = heap_block_get(block);
	if (heap->checks) {
		freed = *block;
		freed.freed = call->at;
		call->old_freed = heap_block_make(&heap->pool, &freed);
	}
	heap_map_set(&process->map, block->start, block_end(block), call->old_freed);
	process->changes++;
	if (++heap->frees_since_sweep > MAX(FREED_KEPT, heap->pool.live) && heap->pool.freed > FREED_KEPT)
		heap_sweep(heap);
}

static struct heap_stack *stack_of_call(struct heap *heap, const struct itrace_frame *frame)
{
	const struct itrace_insn *site = NULL;

	for (; frame->caller; site = frame->site, frame = frame->caller) {
		const struct itrace_frame *host = frame;
		struct heap_role role;

		while (host->inlined)
			host = host->caller;
		role = role_of(&heap->roles, host->function);
		if (!role.in_allocator && !role.is_wrapper)
			break;
	}
	return heap_stack_take(&heap->pool, frame, site);
}

static bool get_register(const struct itrace_regs *regs, unsigned int number, uint64_t *value)
{
	*value = regs ? regs->values[number] : 0;
	return regs && regs->known >> number & 1;
}

void heap_start_call(struct heap *heap, struct open_call *call)
{
	const struct itrace_regs *regs;
	unsigned int needed = call->role.size_args | (call->role.op >= OP_REALLOCATE);

	call->started = true;
	if (!call->role.op && !call->role.may_scan)
		return;
	regs = itrace_regs_before(heap->reader);
	call->has_args = get_register(regs, ITRACE_X86_RSP, &call->stack_pointer);
	for (size_t i = 0; i < ARRAY_SIZE(arg_registers); i++) {
		if (!get_register(regs, arg_registers[i], &call->args[i]) && needed >> i & 1)
			call->has_args = false;
	}
	if (!call->role.op || !call->has_args)
		return;
	heap->calls += call->role.in_allocator;
	call->at = (struct heap_moment){
		.thread = heap->now->thread,
		.position = itrace_position(heap->reader),
		.stretch = heap->now->stretch,
	};
	if (call->role.op == OP_MEASURE || call->role.op == OP_NARROW ||
	    (call->role.op == OP_FREE && !call->args[0]))
		return;
	if (heap->checks || call->role.op != OP_FREE)
		call->at.stack = stack_of_call(heap, call->frame);
	if (call->role.op == OP_FREE || call->role.op == OP_REALLOCATE)
		free_block(heap, call);
}

/* UINT64_MAX if it overflows */
static uint64_t size_asked(const struct open_call *call)
{
	uint64_t size = 1;

	for (size_t i = 0; i < ARRAY_SIZE(call->args); i++) {
		if (call->role.size_args >> i & 1 && __builtin_mul_overflow(size, call->args[i], &size))
			return UINT64_MAX;
	}
	return call->role.op == OP_ALLOCATE_PAGES ? roundup(size ?: 1, PAGE) : size;
}

static void resize(struct heap *heap, const struct open_call *call, uint64_t start, uint64_t size)
{
	struct heap_map *map = &heap->now->process->map;
	struct heap_block *block = heap_map_at(map, start), resized;

	/* Another thread's stores may have come after this, though they were read before it. */
	heap_excuse(heap, start, start + size);
	if (!is_live(block) || block->start != start || block->size == size || !size ||
	    (call->role.op == OP_NARROW && block->allocated.position < call->at.position))
		return;
	resized = *heap_block_get(block);
	resized.size = size;
	heap_map_replace(map, block, heap->checks && call->role.op == OP_NARROW ? &heap->spare : NULL);
	put_block(heap, call, &resized);
	heap_block_put(&heap->pool, block);
}

static void finish_call(struct heap *heap, struct open_call *call, uint64_t result)
{
	struct heap_block block = { .start = result, .size = size_asked(call), .allocated = call->at };

	block.allocated.stretch = heap->now->stretch;
	switch (call->role.op) {
	case OP_FREE:
		return;
	case OP_MEASURE:
		resize(heap, call, call->args[0], result);
		return;
	case OP_NARROW:
		resize(heap, call, result, block.size);
		return;
	case OP_ALLOCATE_INTO:
		block.start = (uint32_t)result ? 0 : call->stored;
		if (!(uint32_t)result && !call->stored && block.size)
			heap_forget(heap, heap->now->process);
		break;
	case OP_REALLOCATE:
		if (call->old && !result && block.size)
			block = *call->old;
		else if (call->old_freed && result == call->args[0])
			heap_map_replace(&heap->now->process->map, call->old_freed, &heap->spare);
		break;
	}
	if (block.start)
		put_block(heap, call, &block);
}

/* An exception's unwinder may leave by the same slot, but goes elsewhere. */
static bool returns_from(const struct open_call *call, const struct itrace_event *event)
{
	const struct itrace_frame *frame = call->frame;

	if (!call->has_args ||
	    event->block.accesses[event->block.access_count - 1].address != call->stack_pointer)
		return false;
	while (frame->caller && (frame->kind == ITRACE_FRAME_TAIL || frame->inlined))
		frame = frame->caller;
	return frame->kind != ITRACE_FRAME_CALL || !frame->site || frame->resumed ||
	       frame->site_ip + frame->site->length == event->block.target;
}

/* Tail calls return together. Their LEAVE events come too late for a fault or a signal. */
static void follow_return(struct heap *heap, const struct itrace_event *event)
{
	struct heap_thread *thread = heap->now;

	for (size_t i = thread->calls.count; i--;) {
		struct open_call *call = first_call(thread) + i;
		uint64_t result = 0;

		if (!call->role.op)
			continue;
		if (!returns_from(call, event))
			return;
		if (call->role.op == OP_FREE ||
		    get_register(itrace_regs_after(heap->reader), ITRACE_X86_RAX, &result))
			finish_call(heap, call, result);
		else
			heap_forget(heap, thread->process);
		while (thread->calls.count > i)
			close_call(heap, thread);
	}
}

void heap_follow_call(struct heap *heap, const struct itrace_event *event)
{
	const struct itrace_block *code = event->block.code;
	struct open_call *call = heap->now->call;

	for (size_t i = 0; call->role.op == OP_ALLOCATE_INTO && i < event->block.access_count; i++) {
		if (event->block.accesses[i].store && event->block.accesses[i].address == call->args[0])
			call->stored = event->block.accesses[i].value;
	}
	if (code->insns[code->insn_count - 1]->kind == ITRACE_INSN_RETURN && event->block.access_count)
		follow_return(heap, event);
}

/* The innermost open call that changes the heap, or NULL */
static const struct open_call *working_call(const struct heap_thread *thread)
{
	for (size_t i = thread->calls.count; i-- && first_call(thread)[i].in_allocator;) {
		if (first_call(thread)[i].role.op && first_call(thread)[i].has_args)
			return first_call(thread) + i;
	}
	return NULL;
}

/* Not all that an allocator maps is heap: it may start a thread, or call a new-handler. */
static bool maps_heap(struct heap *heap, const struct itrace_event *event)
{
	const struct itrace_frame *frame = itrace_stack(heap->reader);
	const struct open_call *call = working_call(heap->now);

	if (!heap->checks || !call)
		return false;
	if (event->syscall.nr != NR_MMAP)
		return true;
	if ((event->syscall.args[3] & (FLAG_ANONYMOUS | FLAG_STACK)) != FLAG_ANONYMOUS)
		return false;
	while (frame && frame->inlined)
		frame = frame->caller;
	return frame && frame->caller &&
	       frame->caller->function->object == call->frame->function->object;
}

static void map_anew(struct heap *heap, uint64_t start, uint64_t length, bool is_heap)
{
	heap_map_set(&heap->now->process->map, start, start + length, is_heap ? &heap->spare : NULL);
	heap_excuse(heap, start, start + length);
}

/* The block that the allocator is giving back stays, to explain a fault. */
static void unmap(struct heap *heap, uint64_t start, uint64_t length)
{
	const struct open_call *call = working_call(heap->now);
	struct heap_block *freed = call ? call->old_freed : NULL;
	struct heap_map *map = &heap->now->process->map;
	uint64_t end = start + roundup(length, PAGE);

	heap_map_set(map, start, end, NULL);
	if (freed)
		heap_map_set(map, MAX(start, freed->start), MIN(end, block_end(freed)), freed);
}

void heap_follow_mapping(struct heap *heap, const struct itrace_event *event)
{
	struct heap_process *process = heap->now->process;
	const uint64_t *args = event->syscall.args;
	uint64_t result = event->syscall.result;

	if (event->type == ITRACE_EVENT_REGION) {
		if (event->region.cause == ITRACE_REGION_MAPPED)
			map_anew(heap, event->region.mapping.start, event->region.mapping.length, false);
		return;
	}
	if (event->syscall.compat)
		return;
	/* Before the call returns, another thread may have been given the same addresses. */
	if (event->type == ITRACE_EVENT_SYSCALL) {
		if (event->syscall.nr == NR_MUNMAP || event->syscall.nr == NR_MREMAP)
			unmap(heap, args[0], args[1]);
	} else if (result >= (uint64_t)-ERRNO_MAX) {
		return;
	} else if (event->syscall.nr == NR_MMAP || event->syscall.nr == NR_MREMAP) {
		map_anew(heap, result, roundup(args[event->syscall.nr == NR_MMAP ? 1 : 2], PAGE),
			 maps_heap(heap, event));
	} else if (event->syscall.nr == NR_BRK) {
		if (process->brk && result > process->brk)
			map_anew(heap, roundup(process->brk, GRANULE), (result - process->brk) & -GRANULE,
				 maps_heap(heap, event));
		process->brk = result;
	}
}
