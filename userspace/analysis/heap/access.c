// SPDX-License-Identifier: GPL-2.0
#include "analysis/heap/access.h"

/* How far from its block a stray store is still taken to belong to it */
#define OVERRUN_MAX	4096
#define UNDERRUN_MAX	64
/* The same, for a store that lands in a freed block */
#define NEIGHBOUR_MAX	16
/* The same, for a string function's load of less than a vector */
#define OVERREAD_MAX	64

/* An access that touches more than a live block */
struct stray {
	const struct itrace_event *event;
	const struct itrace_insn *insn;		/* one that lasts, or NULL */
	struct heap_error error;
};

static bool may_report(const struct heap *heap)
{
	const struct heap_thread *thread = heap->now;

	return !is_blind(thread->process) && (!heap->only_pid || heap->only_pid == thread->thread->pid);
}

/* The innermost line of the program's own, or failing that instruction. Repeats are folded by it. */
static const void *place_of(struct heap *heap, const struct heap_stack *stack)
{
	const struct heap_call *calls = heap_stack_calls(stack);
	const void *place = NULL;

	for (size_t i = 0; i < heap_stack_depth(stack); i++) {
		struct heap_role role = role_of(&heap->roles, calls[i].function);
		const struct itrace_line *line;

		if (role.in_libc || role.may_scan || !calls[i].insn)
			continue;
		line = itrace_line_of(heap->reader, calls[i].insn);
		if (line)
			return line;
		if (!place)
			place = calls[i].insn;
	}
	return place ?: calls->function;
}

static bool is_by_allocator(struct heap *heap, const struct heap_stack *stack)
{
	const struct heap_call *calls = heap_stack_calls(stack);

	for (size_t i = 0; i < heap_stack_depth(stack); i++) {
		if (calls[i].insn && is_nameless_allocator(&heap->roles, calls[i].insn))
			return true;
	}
	return false;
}

static void report(struct heap *heap, struct heap_error *error, const void *place)
{
	const struct heap_block *block = heap_block_get(error->block);

	if (is_by_allocator(heap, error->at.stack)) {
		heap_error_drop(&heap->pool, error);
		return;
	}
	error->at.thread = heap->now->thread;
	error->at.stretch = heap->now->stretch;
	error->count = 1;
	error->last_position = error->at.position;
	if (is_freed(block)) {
		error->unordered |= heap_is_concurrent(heap, &block->freed) ||
				    (error->syscall && block->freed.position > error->at.position);
	}
	heap_suspect(heap, error, place);
}

void heap_bad_free(struct heap *heap, const struct open_call *call, struct heap_block *block)
{
	struct heap_error error = {
		.kind = is_freed(block) ? HEAP_DOUBLE_FREE : HEAP_INVALID_FREE,
		.at = call->at,
		.address = call->args[0],
		.block = block,
	};

	if (!may_report(heap))
		return;
	error.at.stack->users++;
	report(heap, &error, place_of(heap, error.at.stack));
}

/* The call of the string function whose own instruction it is, or NULL */
static const struct open_call *string_call(struct heap *heap, const struct stray *stray)
{
	const struct open_call *call = heap->now->call;
	const struct itrace_frame *frame = itrace_stack(heap->reader);

	while (frame && frame->inlined)
		frame = frame->caller;
	if (stray->error.syscall || !call || call->frame != frame || !call->role.may_scan)
		return NULL;
	return call;
}

/* Its arguments, for a vector or rep instruction */
static const uint64_t *string_args(struct heap *heap, const struct stray *stray, const char **text)
{
	const struct open_call *call = string_call(heap, stray);
	static const uint64_t unknown[ARRAY_SIZE(call->args)];

	if (!call)
		return NULL;
	*text = itrace_disassemble(heap->reader, stray->insn) ?: "";
	if (!strstr(*text, "mm") && !strstr(*text, "rep"))
		return NULL;
	return call->has_args ? call->args : unknown;
}

/* glibc's strncpy() and strncat() copy words from past their source's end, and then clear them. */
static bool is_just_past_source(struct heap *heap, const struct stray *stray)
{
	const struct open_call *call = string_call(heap, stray);
	const struct heap_block *source;

	if (!call || !call->has_args)
		return false;
	source = heap_map_at(&heap->now->process->map, call->args[1]);
	return is_live(source) && stray->error.address - block_end(source) < OVERREAD_MAX;
}

/*
 * String functions read whole vectors, before and beyond their strings. They use a freed
 * block only if they were given it. Not all have a second pointer, so rsi may be stale.
 */
static bool reads_in_passing(struct heap *heap, const struct stray *stray)
{
	struct heap_map *map = &heap->now->process->map;
	const struct heap_error *error = &stray->error;
	uint64_t last = error->address + error->size - 1;
	const struct heap_block *ending;
	const uint64_t *args;
	const char *text;

	args = string_args(heap, stray, &text);
	if (args) {
		return heap_map_at(map, args[0]) != error->block &&
		       !(heap_map_at(map, args[1]) == error->block && strstr(text, "(%rsi"));
	}
	if (is_just_past_source(heap, stray))
		return true;
	/* Other code too may round a vector's address down. */
	ending = heap_map_at(map, last);
	return error->size > GRANULE && error->size <= sizeof(((struct itrace_vector *)0)->bytes) &&
	       !(error->address % error->size) && (!ending || is_live(ending));
}

/* Whether the instructions of the event had the address of @block in a register, or loaded it */
static bool is_in_hand(struct heap *heap, const struct stray *stray, const struct heap_block *block)
{
	const struct itrace_event *event = stray->event;
	const struct itrace_regs *regs;

	if (stray->error.syscall)
		return event->syscall.args[0] == block->start || event->syscall.args[1] == block->start;
	regs = itrace_regs_before(heap->reader);
	for (int i = 0; regs && i <= ITRACE_X86_R15; i++) {
		if (regs->known >> i & 1 && regs->values[i] == block->start)
			return true;
	}
	for (size_t i = 0; i < event->block.access_count; i++) {
		if (!event->block.accesses[i].store && event->block.accesses[i].value == block->start)
			return true;
	}
	return false;
}

/* The first block but @besides on the way from @address to @limit, which may be lower */
static struct heap_block *block_near(struct heap *heap, uint64_t address, uint64_t limit,
				     const struct heap_block *besides)
{
	while (address != limit) {
		struct heap_block *block;

		address = limit < address ? address - GRANULE : address + GRANULE;
		block = heap_map_at(&heap->now->process->map, address);
		if (block != &heap->spare && block != besides)
			return block;
	}
	return NULL;
}

/* Whether a store goes on with the thread's last overflow, as in a loop */
static bool overruns_further(struct heap *heap, uint64_t address, const void *place)
{
	struct heap_thread *thread = heap->now;

	return thread->overrun && thread->overrun_place == place &&
	       address - thread->overrun_address + UNDERRUN_MAX <= OVERRUN_MAX &&
	       heap_map_at(&thread->process->map, thread->overrun->start) == thread->overrun;
}

/* A store into the edge of a freed block may have been meant for its neighbour. */
static struct heap_block *freed_or_neighbour(struct heap *heap, const struct stray *stray)
{
	struct heap_block *hit = stray->error.block;
	uint64_t address = stray->error.address;
	struct heap_block *neighbours[] = {
		block_near(heap, address, address - NEIGHBOUR_MAX, hit),
		block_near(heap, address, address + NEIGHBOUR_MAX, hit),
	};

	for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++) {
		if (is_live(neighbours[i]) && is_in_hand(heap, stray, neighbours[i]) &&
		    !is_in_hand(heap, stray, hit))
			return neighbours[i];
	}
	return hit;
}

static struct heap_block *nearest_block(struct heap *heap, const struct stray *stray)
{
	uint64_t address = stray->error.address;
	struct heap_block *below = block_near(heap, address, address - OVERRUN_MAX, NULL);
	struct heap_block *above = block_near(heap, address, address + UNDERRUN_MAX, NULL);

	if (!below || !above)
		return below ?: above;
	if (is_in_hand(heap, stray, below) != is_in_hand(heap, stray, above))
		return is_in_hand(heap, stray, below) ? below : above;
	if (is_live(below) != is_live(above))
		return is_live(below) ? below : above;
	return address - block_end(below) <= above->start - address ? below : above;
}

/* The block that a store was meant for. It began in the error's, which may be the spare one. */
static struct heap_block *block_meant(struct heap *heap, const struct stray *stray,
				      const void *place)
{
	struct heap_block *hit = stray->error.block, *given;
	uint64_t address = stray->error.address;
	const char *text;
	const uint64_t *args = string_args(heap, stray, &text);

	given = args ? heap_map_at(&heap->now->process->map, args[0]) : NULL;
	if ((is_live(given) || is_freed(given)) && address >= given->start)
		return given;
	if (overruns_further(heap, address, place) &&
	    (hit == &heap->spare || is_in_hand(heap, stray, heap->now->overrun) ||
	     address - heap->now->overrun_address <= stray->error.size))
		return heap->now->overrun;
	if (is_live(hit))
		return hit;
	return is_freed(hit) ? freed_or_neighbour(heap, stray) : nearest_block(heap, stray);
}

static void report_stray(struct heap *heap, struct stray *stray)
{
	struct heap_thread *thread = heap->now;
	struct heap_error *error = &stray->error;
	const struct itrace_frame *frame = itrace_stack(heap->reader);
	const void *place;

	if (!frame)
		return;
	error->at.stack = heap_stack_take(&heap->pool, frame, stray->insn);
	place = place_of(heap, error->at.stack);
	if (error->store) {
		const struct heap_block *hit = error->block;

		error->block = block_meant(heap, stray, place);
		error->unordered = is_freed(hit) && heap_is_concurrent(heap, &hit->freed);
	}
	error->kind = is_freed(error->block) ? HEAP_USE_AFTER_FREE : HEAP_OVERFLOW;
	if (is_live(error->block)) {
		heap_block_get(error->block);
		heap_block_put(&heap->pool, thread->overrun);
		thread->overrun = error->block;
		thread->overrun_address = error->address;
		thread->overrun_place = place;
	}
	report(heap, error, place);
}

/* Loads beyond a block are let be: much correct code makes them. */
static inline bool is_stray(const struct heap_block *block, uint64_t address, uint64_t size,
			    bool store)
{
	if (!block)
		return false;
	return store ? block->freed.stack || address + size > block->start + block->size :
		       !!block->freed.stack;
}

static __attribute__((noinline)) void judge(struct heap *heap, const struct itrace_event *event,
					    size_t index, struct heap_block *block)
{
	const struct itrace_access *access = &event->block.accesses[index];
	struct stray stray = {
		.event = event,
		.error = { .address = access->address, .size = access->size,
			   .store = access->store, .block = block },
	};
	size_t insn = 0;

	while (event->block.access_ends[insn] <= index)
		insn++;
	stray.insn = itrace_block_at(heap->reader, event->block.code->index)->insns[insn];
	stray.error.at.position = itrace_position(heap->reader) + insn;
	if (!access->size || !may_report(heap) || stray.insn->flags & ITRACE_BLOCK_KERNEL)
		return;
	/* A read-modify-write is one error. */
	if (!access->store && ((index + 1 < event->block.access_ends[insn] &&
				access[1].address == access->address) || reads_in_passing(heap, &stray)))
		return;
	report_stray(heap, &stray);
}

void heap_check_block(struct heap *heap, const struct itrace_event *event)
{
	struct heap_map *map = &heap->now->process->map;
	const struct itrace_access *access = event->block.accesses;

	for (size_t i = 0; i < event->block.access_count; i++, access++) {
		struct heap_block *block = heap_map_at(map, access->address);

		if (is_stray(block, access->address, access->size, access->store))
			judge(heap, event, i, block);
	}
}

void heap_check_sysret(struct heap *heap, const struct itrace_event *event)
{
	for (size_t i = 0; i < event->syscall.write_count && may_report(heap); i++) {
		const struct itrace_write *write = &event->syscall.writes[i];
		struct stray stray = {
			.event = event,
			.insn = itrace_last_insn(heap->reader),
			.error = {
				.at.position = heap->now->syscall_position,
				.address = write->address,
				.size = write->length,
				.store = true,
				.syscall = itrace_syscall_name(event->machine, event->syscall.compat,
							       event->syscall.nr) ?: "?",
				.block = heap_map_at(&heap->now->process->map, write->address),
			},
		};

		if (write->cause == ITRACE_MEMORY_SYSCALL && write->length &&
		    is_stray(stray.error.block, write->address, write->length, true))
			report_stray(heap, &stray);
	}
}

void heap_check_fault(struct heap *heap, const struct itrace_event *event)
{
	struct stray stray = {
		.event = event,
		.insn = itrace_last_insn(heap->reader),
		.error = {
			.at.position = itrace_position(heap->reader),
			.address = event->fault.address,
			.faulted = true,
			.block = heap_map_at(&heap->now->process->map, event->fault.address),
		},
	};

	if (is_freed(stray.error.block) && may_report(heap))
		report_stray(heap, &stray);
}
